/* What a labelled weld says about the model that watched it, and whether to learn from it. Pure functions. */
#pragma once

#include "common/tasks/melt_pool/config.h"
#include "common/wire/chunk.h"

typedef struct {
    const Config *config;
    const Chunk *records;
    const json_t *seam_labels; /* spans; may be NULL */
    const char *join_problem;  /* why there are none, or NULL */
    const json_t *corrections; /* may be NULL */
    const json_t *kept;        /* the line's kept welds: announced_condition, condition, purpose, signature */
    double accuracy_floor;
    bool shadow_is_incumbent; /* the model that drove is a candidate, and cannot vouch for itself */
    bool labeler_in_doubt;    /* one of the cell's last few welds was doubted */
} WeldCase;

/* The assessment that weld_save_assessment() takes. */
json_t *assess_weld(const WeldCase *weld_case, GError **error);
