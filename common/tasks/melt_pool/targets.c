#include "common/tasks/melt_pool/targets.h"

#include "common/base/clock.h"
#include "common/tasks/melt_pool/resampler.h"

/* Covers the verdicts that led to the alarm, and the controller's reaction time. */
static const int64_t before_intervention_us = 500 * US_PER_MS;

int8_t *trusted_labels(const Weld *weld) {
    int8_t *labels = g_memdup2(weld->labels, weld->frame_count);
    int64_t doubted_from_us = INT64_MAX;
    for (size_t i = weld->frame_count; i-- > 0;) {
        if (weld_frame(weld, i).signals[SIGNAL_INTERVENED] > 0)
            doubted_from_us = weld->times_us[i] - before_intervention_us;
        if (labels[i] == STATE_STABLE && weld->times_us[i] >= doubted_from_us)
            labels[i] = STATE_NONE;
    }
    return labels;
}

int8_t *forecast_targets(const Weld *weld, const Config *config) {
    g_autofree int8_t *labels = trusted_labels(weld);
    int8_t *targets = g_new(int8_t, weld->frame_count);
    const int64_t *times_us = weld->times_us;
    const Resampler pace = resampler_new(config);
    size_t later = 0;
    for (size_t i = 0; i < weld->frame_count; i++) {
        int64_t wanted_us = times_us[i] + config_horizon_us(config);
        later = MAX(later, i);
        while (later + 1 < weld->frame_count && times_us[later + 1] >= times_us[later] &&
               times_us[later + 1] - wanted_us <= wanted_us - times_us[later])
            later++;
        bool last = later + 1 == weld->frame_count;
        int64_t allowed_us = (last ? pace.period_us : pace.longest_gap_us) / 2;
        targets[i] = (int8_t)(llabs(times_us[later] - wanted_us) <= allowed_us ? labels[later] : STATE_NONE);
    }
    return targets;
}
