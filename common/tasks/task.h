/* The table of tasks. The channel (spool, wire, store, jobs, rollout) knows a task only through it. */
#pragma once

#include "common/bundle/bundle.h"

/* Of a weld whose input names none. */
#define DEFAULT_CONDITION "default"

typedef struct {
    const char *name;
    /* Loads the bundle on the edge runtime, and reproduces its test vectors. */
    bool (*check)(const Bundle *bundle, GError **error);
    /* Its agents: the one that runs its models, and the one that labels. NULL where it has none. */
    const char *model_role;
    const char *label_role;
    /* Whether an engineer's corrections can be applied to a weld with this summary. */
    bool (*check_corrections)(const json_t *manifest, const json_t *summary, const json_t *stretches,
                              GError **error);
    /* Whether a round can take these settings, a list of "section.key=value". */
    bool (*check_job)(const json_t *settings, GError **error);
} Task;

/* Ended by an empty entry. It has a file to itself, so that a program can be linked with another. */
extern const Task tasks[];

const Task *task_find(const char *name, GError **error);

/* For commands that name no task: the first that has this role, else the first of all. `role` may be NULL. */
const Task *task_default(const char *role);

/* What must hold before a bundle is signed. */
[[nodiscard]] bool task_check_bundle(const Bundle *bundle, GError **error);
