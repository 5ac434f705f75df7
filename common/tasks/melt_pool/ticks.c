#include "common/tasks/melt_pool/ticks.h"

#include "common/tasks/melt_pool/targets.h"

Ticks ticks_start(const Config *config, const Weld *weld) {
    return (Ticks){
        .weld = weld, .resampler = resampler_new(config), .targets = forecast_targets(weld, config)};
}

void ticks_clear(Ticks *ticks) {
    g_free(ticks->targets);
}

bool ticks_next(Ticks *ticks) {
    int64_t time_us = 0;
    while (ticks->frames_pushed == 0 || !resampler_next(&ticks->resampler, ticks->inputs, &time_us)) {
        if (ticks->frames_pushed == ticks->weld->frame_count)
            return false;
        ticks->frame = ticks->frames_pushed++;
        Frame frame = weld_frame(ticks->weld, ticks->frame);
        if (resampler_push(&ticks->resampler, &frame) == FRAME_AFTER_GAP)
            ticks->unbroken = 0;
    }
    ticks->unbroken++;
    ticks->target = (int)ticks->targets[ticks->frame];
    return true;
}
