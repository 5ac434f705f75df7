/* Walks through a stored weld tick by tick, as the predictor would meet it. */
#pragma once

#include "common/tasks/melt_pool/resampler.h"

typedef struct {
    float inputs[MAX_FEATURES];
    size_t frame;    /* that completed the tick */
    size_t unbroken; /* ticks since the weld's start or its last gap, with this one */
    int target;      /* the forecast that the frame should have got, or STATE_NONE */

    const Weld *weld;
    Resampler resampler;
    int8_t *targets;
    size_t frames_pushed;
} Ticks;

Ticks ticks_start(const Config *config, const Weld *weld);
void ticks_clear(Ticks *ticks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ticks, ticks_clear)

/* False at the end of the weld. */
bool ticks_next(Ticks *ticks);
