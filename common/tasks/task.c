#include "common/tasks/task.h"

const Task *task_find(const char *name, GError **error) {
    for (const Task *task = tasks; task->name; task++)
        if (g_str_equal(task->name, name))
            return task;
    return FAIL_NULL(error, ERROR_INVALID, "this release has no task \"%s\"", name);
}

const Task *task_default(const char *role) {
    for (const Task *task = tasks; role && task->name; task++)
        if (g_strcmp0(task->model_role, role) == 0 || g_strcmp0(task->label_role, role) == 0)
            return task;
    return tasks;
}

bool task_check_bundle(const Bundle *bundle, GError **error) {
    const Task *task = task_find(bundle_task(bundle), error);
    return task && task->check(bundle, error);
}
