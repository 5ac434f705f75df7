#include "common/tasks/task.h"

#include "common/tasks/melt_pool/corrections.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/records.h"
#include "common/tasks/saddle/saddle_file.h"

static const Task tasks[] = {
    {MELT_POOL_TASK, model_check_bundle, PREDICTOR_ROLE, LABELER_ROLE, corrections_check, config_check_job},
    {SADDLE_TASK, saddle_check_bundle},
};

const Task *task_find(const char *name, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(tasks); i++)
        if (g_str_equal(tasks[i].name, name))
            return &tasks[i];
    return FAIL_NULL(error, ERROR_INVALID, "this release has no task \"%s\"", name);
}

const Task *task_default(void) {
    return &tasks[0];
}

bool task_check_bundle(const Bundle *bundle, GError **error) {
    const Task *task = task_find(bundle_task(bundle), error);
    return task && task->check(bundle, error);
}
