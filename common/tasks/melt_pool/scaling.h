/* What the features take from the training welds. It travels in the bundle. */
#pragma once

#include "common/tasks/melt_pool/familiar.h"
#include "common/tasks/melt_pool/trace.h"
#include "common/tasks/melt_pool/weld.h"

/* Each array has a value for each input. */
typedef struct {
    float mean[MAX_FEATURES]; /* of the raw values */
    float deviation[MAX_FEATURES];

    float knee[MAX_FEATURES]; /* see trace.h */
    float usual_step[MAX_FEATURES];
    float level_centre[MAX_FEATURES];
    float level_unit[MAX_FEATURES];
    float growth_unit[MAX_FEATURES];
    float trend_weight[MAX_FEATURES]; /* the weighted sum of growths rises by about 1 from state to state */

    Familiar conditions; /* a wide cloud around each learned condition */
    Familiar stretches;  /* if the welds were few, a tight one around each stretch of each; else none */
} Scaling;

/* Without welds, a scaling that is neutral and finds nothing unfamiliar. */
Scaling scaling_fit(const Config *config, const GPtrArray *welds);

/* For a round. The conditions of these welds become the familiar ones, and the stretches are dropped, since
 * a round exists to learn a condition's particulars. The units stay, as the weights depend on them. */
void scaling_update(Scaling *scaling, const Config *config, const GPtrArray *welds);

/* Takes a raw value into the trace of its input, and returns the scaled level. */
float scaling_follow(const Scaling *scaling, size_t input, Trace *trace, float value);

json_t *scaling_to_json(const Config *config, const Scaling *scaling);
[[nodiscard]] bool scaling_from_json(const Config *config, const json_t *json, Scaling *scaling,
                                     GError **error);
