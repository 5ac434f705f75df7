#include "cloud/learn/folds.h"

void folds_add_side(GPtrArray *copies, const GPtrArray *welds, const Config *config, size_t fold,
                    FoldSide side) {
    const int64_t period_us = schema_period_us(&config->schema);
    const int64_t reach_us = (int64_t)(config->window_frames - 1) * period_us + config_horizon_us(config);
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        size_t stretch = (fold + w * FOLDS / 2 + w / 2) % FOLDS;
        size_t first = stretch * weld->frame_count / FOLDS;
        size_t end = (stretch + 1) * weld->frame_count / FOLDS;
        Weld *copy = weld_new(weld->name, weld->condition, weld->feature_count);
        for (size_t i = 0; i < weld->frame_count; i++) {
            Frame frame = weld_frame(weld, i);
            bool tested = i >= first && i < end;
            bool near = first < end && frame.time_us >= weld->times_us[first] - reach_us &&
                        frame.time_us <= weld->times_us[end - 1] + reach_us;
            weld_append(copy, &frame,
                        (side == FOLD_TEST ? tested : !near && !tested) ? weld->labels[i] : STATE_NONE);
        }
        g_ptr_array_add(copies, copy);
    }
}
