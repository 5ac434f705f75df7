#include "tests/support/quality.h"

#include "common/base/random.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/targets.h"
#include "tests/support/testing.h"

#include <math.h>

GPtrArray *real_welds(void) {
    const char *folders[] = {test_data("phoenix/welds/prior"), test_data("phoenix/welds/new"), nullptr};
    if (!folders[0] || !folders[1])
        return nullptr;
    g_autoptr(Config) config = config_new();
    GPtrArray *welds = nullptr;
    assert_succeeds(welds =
                        recording_read((char *const *)folders, config, NEED_FEATURES | NEED_LABELS, &error));
    return welds;
}

Weld *healthy_minute(const Weld *weld, FrameOrder order) {
    enum { FRAMES = 6000, PERIOD_US = 10000 };
    size_t stable = 1;
    while (stable < weld->frame_count && weld->labels[stable] == STATE_STABLE)
        stable++;
    Weld *minute = weld_new(weld->name, weld->condition, weld->feature_count);
    Random random = random_seeded(1);
    for (size_t i = 0; i < FRAMES; i++) {
        size_t index = order == ORDER_SHUFFLED ? random_below(&random, stable) : i % stable;
        if (order == ORDER_BACK_AND_FORTH && i / stable % 2)
            index = stable - 1 - index;
        Frame frame = weld_frame(weld, index);
        frame.time_us = (int64_t)i * PERIOD_US;
        weld_append(minute, &frame, weld->labels[index]);
    }
    return minute;
}

Weld *weld_part(const Weld *weld, size_t first, size_t end) {
    Weld *part = weld_new(weld->name, weld->condition, weld->feature_count);
    for (size_t i = first; i < end; i++) {
        Frame frame = weld_frame(weld, i);
        weld_append(part, &frame, weld->labels[i]);
    }
    return part;
}

Score score_one_weld(const Model *model, const Weld *weld) {
    g_autoptr(GPtrArray) welds = g_ptr_array_new();
    g_ptr_array_add(welds, (Weld *)weld);
    return score_model(model, welds);
}

void calibration_add(Calibration *calibration, const Model *model, const Weld *weld) {
    g_autoptr(Predictor) predictor = predictor_new(model, &model->config->alarm);
    g_autofree Verdict *verdicts = predictor_run(predictor, weld);
    g_autofree int8_t *targets = forecast_targets(weld, model->config);
    for (size_t i = 0; i < weld->frame_count; i++) {
        if (verdicts[i].state == STATE_NONE || targets[i] == STATE_NONE)
            continue;
        double confidence = verdicts[i].probabilities[verdicts[i].state];
        size_t bin = MIN((size_t)(confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1);
        calibration->excess[bin] += confidence - (verdicts[i].state == targets[i]);
        calibration->verdicts++;
    }
}

double calibration_error(const Calibration *calibration) {
    double total = 0;
    for (size_t bin = 0; bin < CALIBRATION_BINS; bin++)
        total += fabs(calibration->excess[bin]);
    return total / calibration->verdicts;
}
