/* The demo: one cell meets a new working condition, and the loop closes by itself. */
#pragma once

#include "common/base/json.h"

typedef struct {
    const char *programs;
    const char *prior_folder; /* both NULL for simulated welds */
    const char *new_folder;
    int seed;
    bool filmed; /* the simulated welds reach both agents as images */
} StoryPlan;

/* Tells it on standard output, and returns the figures. No process or file is left behind. */
json_t *story_tell(const StoryPlan *plan, GError **error);
