/* Brings frames to the model's rate by their timestamps, using only the past. Missing X-ray features
 * are estimated first, if the config says how. The predictor and the trainer both see frames through it. */
#pragma once

#include "common/tasks/melt_pool/config.h"
#include "common/tasks/melt_pool/weld.h"

typedef struct {
    Inputs inputs;
    Saddle *xray_estimator; /* the config's, which must outlive the resampler */
    int64_t period_us;
    int64_t longest_gap_us;
    bool started;
    int64_t tick_us;
    int64_t times_us[2]; /* of the frame before, and of this one */
    float values[2][MAX_FEATURES];
} Resampler;

/* Also how a new weld starts. */
Resampler resampler_new(const Config *config);

typedef enum {
    FRAME_FOLLOWS,    /* closely enough on the one before */
    FRAME_AFTER_GAP,  /* too late to bridge, or earlier than the one before: windows start again */
    FRAME_NOT_FINITE, /* left out, as if it had not come */
} FrameFit;

FrameFit resampler_push(Resampler *resampler, const Frame *frame);

/* The model's inputs at each tick that the frame has completed: none, one, or several across a gap. */
bool resampler_next(Resampler *resampler, float *inputs, int64_t *time_us);
