#include "cloud/trainer/learner.h"

const Learner *learner_find(const char *task, GError **error) {
    static const Learner *const learners[] = {&melt_pool_learner};
    for (size_t i = 0; i < G_N_ELEMENTS(learners); i++)
        if (g_strcmp0(learners[i]->task, task) == 0)
            return learners[i];
    return FAIL_NULL(error, ERROR_INVALID, "this trainer cannot learn the task \"%s\"", task);
}
