/* Welds as training samples: windows of the very rows that the predictor would compute, with their targets.
 */
#pragma once

#include "common/base/random.h"
#include "common/tasks/melt_pool/model.h"

typedef struct {
    size_t weld;  /* index among those given */
    size_t frame; /* that completed the window */
    size_t row;   /* the window's last */
    int state;
    bool at_onset; /* the pool is still stable, but only for a few more frames */
} Sample;

typedef struct {
    size_t first_sample;
    size_t first_calm_row; /* of a long healthy weld, spliced from its stable ticks */
    size_t calm_rows;      /* none unless the welds are few */
} SampledWeld;

typedef struct {
    const Scaling *scaling;
    bool causal;    /* rows have the layout of features.h */
    bool few_welds; /* and, on other welds than these, will hold only the trend */
    size_t window_frames;
    size_t width;
    size_t classes;
    GArray *rows;  /* of float: [row][width] */
    GArray *list;  /* of Sample, in order of weld and time */
    GArray *welds; /* of SampledWeld */
} Samples;

/* Every window that has a target. The model and the welds must outlive the samples. */
Samples *samples_new(const Model *model, const GPtrArray *welds);
void samples_free(Samples *samples);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Samples, samples_free)

static inline const Sample *samples_at(const Samples *samples, size_t index) {
    return &g_array_index(samples->list, Sample, index);
}

static inline const SampledWeld *samples_weld(const Samples *samples, size_t index) {
    return &g_array_index(samples->welds, SampledWeld, samples_at(samples, index)->weld);
}

/* [window_frames][width] */
const float *samples_window(const Samples *samples, size_t index);

/* One sample for a training batch: its window, varied at random, and its target as probabilities. */
void samples_draw(const Samples *samples, size_t index, Random *random, float *window, float *target);
