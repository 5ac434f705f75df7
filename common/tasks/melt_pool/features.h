/* From the inputs of one tick to the network's input row, using only the past. See docs/features.md. */
#pragma once

#include "common/tasks/melt_pool/scaling.h"

/* A causal row holds these parts in turn, each with a value for every input, and then the trend. */
typedef enum { PART_GROWTH, PART_LEVEL, PART_ROUGHNESS, PART_COUNT } RowPart;

enum { MAX_ROW_WIDTH = PART_COUNT * MAX_FEATURES + 1 };

/* The number of values in a row. */
size_t features_width(const Config *config);

/* The state of one weld. A gap does not end it. */
typedef struct {
    ScalingKind kind;
    const Scaling *scaling;
    size_t count;
    size_t condition_hint; /* see familiar_holds() */
    size_t stretch_hint;
    Trace traces[MAX_FEATURES];
    double mean[MAX_FEATURES]; /* of the weld so far, for running scaling */
    double squares[MAX_FEATURES];
} Features;

Features features_start(const Config *config, const Scaling *scaling);

/* Writes the row. True if the inputs are unlike those that the model has learned from. */
bool features_step(Features *features, const float *inputs, float *row);

/* Changes a causal row of `count` inputs as if one input's trace had been higher by `change`. */
void features_nudge(const Scaling *scaling, size_t count, size_t input, float change, float *row);
