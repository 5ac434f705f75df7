#include "common/tasks/melt_pool/resampler.h"

#include "common/base/clock.h"
#include "common/tasks/melt_pool/saddle.h"

Resampler resampler_new(const Config *config) {
    int64_t period_us = schema_period_us(&config->schema);
    return (Resampler){
        .inputs = config_inputs(config),
        .xray_estimator = config->xray_estimator,
        .period_us = period_us,
        .longest_gap_us = MAX(llround(config->longest_gap_ms * US_PER_MS), 2 * period_us),
    };
}

FrameFit resampler_push(Resampler *resampler, const Frame *frame) {
    const Inputs *inputs = &resampler->inputs;
    float completed[MAX_FEATURES];
    if (resampler->xray_estimator)
        saddle_complete(resampler->xray_estimator, frame, completed);
    const float *features = resampler->xray_estimator ? completed : frame->features;
    for (size_t i = 0; i < inputs->count; i++)
        if (!isfinite(features[inputs->features[i]]))
            return FRAME_NOT_FINITE;
    int64_t step_us = frame->time_us - resampler->times_us[1];
    bool gap = resampler->started && (step_us < -resampler->period_us || step_us > resampler->longest_gap_us);
    if (gap || !resampler->started)
        resampler->tick_us = frame->time_us;
    resampler->started = true;
    resampler->times_us[0] = resampler->times_us[1];
    resampler->times_us[1] = frame->time_us;
    for (size_t i = 0; i < inputs->count; i++) {
        resampler->values[0][i] = resampler->values[1][i];
        resampler->values[1][i] = features[inputs->features[i]];
    }
    return gap ? FRAME_AFTER_GAP : FRAME_FOLLOWS;
}

bool resampler_next(Resampler *resampler, float *inputs, int64_t *time_us) {
    /* A frame this near to a tick stands for it, so that jitter neither delays verdicts nor blurs values. */
    const int64_t near_us = resampler->period_us / 4;
    const int64_t late_us = resampler->times_us[1] - resampler->tick_us;
    if (!resampler->started || late_us < -near_us)
        return false;
    int64_t step_us = resampler->times_us[1] - resampler->times_us[0];
    float back = late_us <= near_us ? 0 : (float)late_us / (float)MAX(step_us, late_us);
    for (size_t i = 0; i < resampler->inputs.count; i++)
        inputs[i] = back * resampler->values[0][i] + (1 - back) * resampler->values[1][i];
    *time_us = resampler->tick_us;
    resampler->tick_us += resampler->period_us;
    return true;
}
