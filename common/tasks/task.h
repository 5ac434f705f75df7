/* The table of tasks. The channel (spool, wire, store, jobs, rollout) knows a task only through it. */
#pragma once

#include "common/bundle/bundle.h"

typedef struct {
    const char *name;
    /* Loads the bundle on the edge runtime, and reproduces its test vectors. */
    bool (*check)(const Bundle *bundle, GError **error);
} Task;

const Task *task_find(const char *name, GError **error);

/* What must hold before a bundle is signed. */
bool task_check_bundle(const Bundle *bundle, GError **error) MUST_USE;
