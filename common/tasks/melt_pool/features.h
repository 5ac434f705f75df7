/* From the inputs of one tick to the network's input row, using only the past. */
#pragma once

#include "common/tasks/melt_pool/config.h"
#include "common/tasks/melt_pool/weld.h"

/* What is fitted on the training welds. It travels in the bundle. */
typedef struct {
    float mean[MAX_FEATURES]; /* by input */
    float deviation[MAX_FEATURES];
} Scaling;

Scaling scaling_fit(const Config *config, const GPtrArray *welds);
json_t *scaling_to_json(const Config *config, const Scaling *scaling);
bool scaling_from_json(const Config *config, const json_t *json, Scaling *scaling, GError **error) MUST_USE;

enum { MAX_ROW_WIDTH = 2 * MAX_FEATURES };

/* The number of values in a row. */
size_t features_width(const Config *config);

/* The state of one weld. A gap does not end it. */
typedef struct {
    ScalingKind kind;
    const Scaling *scaling;
    size_t count;
    size_t ticks;
    double mean[MAX_FEATURES];
    double squares[MAX_FEATURES];
} Features;

Features features_start(const Config *config, const Scaling *scaling);

/* Writes the row. True if the inputs are unlike those that the model has learned from. */
bool features_step(Features *features, const float *inputs, float *row);
