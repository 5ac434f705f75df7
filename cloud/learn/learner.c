#include "cloud/learn/learner.h"

const Learner *learner_find(const char *task, GError **error) {
    for (const Learner *const *learner = learners; *learner; learner++)
        if (g_strcmp0((*learner)->task, task) == 0)
            return *learner;
    return FAIL_NULL(error, ERROR_INVALID, "this trainer cannot learn the task \"%s\"", task);
}
