#include "common/tasks/melt_pool/predictor.h"

#include "common/base/clock.h"
#include "common/runtime/stream.h"
#include "common/tasks/melt_pool/resampler.h"

/* All that starts afresh with a weld. */
typedef struct {
    Resampler resampler;
    Features features;
    Verdict forecast;      /* from the latest tick */
    Reason waiting;        /* why the window is not full */
    size_t contrary_ticks; /* in a row, that speak against the alarm's present value */
    bool moving;
    int64_t time_us;
    double position_mm;
} WeldState;

struct Predictor {
    Stream *stream;
    size_t classes;
    double threshold;
    size_t ticks_to_change[2]; /* by the alarm's present value */
    WeldState fresh;
    WeldState weld;
    Verdict verdict;
};

static size_t ticks_in(double duration_ms, const Schema *schema) {
    return MAX(1, (size_t)llround(duration_ms * schema->rate_hz / 1000));
}

Predictor *predictor_new(const Model *model, const AlarmRule *alarm) {
    const Config *config = model->config;
    Network network = model_network(model);
    Predictor *predictor = g_new(Predictor, 1);
    *predictor = (Predictor){
        .stream = stream_new(&network),
        .classes = schema_class_count(&config->schema),
        .threshold = alarm->threshold,
        .ticks_to_change = {ticks_in(alarm->raise_ms, &config->schema),
                            ticks_in(alarm->release_ms, &config->schema)},
        .fresh = {.resampler = resampler_new(config),
                  .features = features_start(config, &model->scaling),
                  .waiting = REASON_WARMING_UP},
    };
    verdict_invalidate(&predictor->fresh.forecast, REASON_WARMING_UP);
    predictor_start_weld(predictor);
    return predictor;
}

void predictor_free(Predictor *predictor) {
    if (predictor)
        stream_free(predictor->stream);
    g_free(predictor);
}

void predictor_start_weld(Predictor *predictor) {
    predictor->weld = predictor->fresh;
    stream_restart(predictor->stream);
}

static void debounce(Predictor *predictor, bool danger) {
    WeldState *weld = &predictor->weld;
    weld->contrary_ticks = danger == weld->forecast.alarm ? 0 : weld->contrary_ticks + 1;
    if (weld->contrary_ticks >= predictor->ticks_to_change[weld->forecast.alarm]) {
        weld->forecast.alarm = danger;
        weld->contrary_ticks = 0;
    }
}

static void take_tick(Predictor *predictor, const float *inputs) {
    Verdict *forecast = &predictor->weld.forecast;
    float row[MAX_ROW_WIDTH];
    forecast->unfamiliar = features_step(&predictor->weld.features, inputs, row);
    const float *probabilities = stream_push(predictor->stream, row);
    if (!probabilities || !isfinite(probabilities[0])) {
        verdict_invalidate(forecast, probabilities ? REASON_MODEL_FAILED : predictor->weld.waiting);
        return;
    }
    forecast->reason = REASON_NONE;
    forecast->state = 0;
    for (size_t i = 0; i < predictor->classes; i++) {
        forecast->probabilities[i] = probabilities[i];
        if (probabilities[i] > probabilities[forecast->state])
            forecast->state = (int)i;
    }
    debounce(predictor, 1 - probabilities[STATE_STABLE] >= predictor->threshold);
}

/* One frame with no speed leaves the position unknown for the rest of the weld. */
static float travel(WeldState *weld, const Frame *frame) {
    int64_t step_us = weld->moving ? MAX(frame->time_us - weld->time_us, 0) : 0;
    weld->position_mm += fabsf(frame->signals[SIGNAL_SPEED_MM_S]) * seconds_from_us(step_us);
    weld->moving = true;
    weld->time_us = frame->time_us;
    return (float)weld->position_mm;
}

const Verdict *predictor_push(Predictor *predictor, const Frame *frame) {
    WeldState *weld = &predictor->weld;
    FrameFit fit = resampler_push(&weld->resampler, frame);
    if (fit == FRAME_AFTER_GAP) {
        stream_restart(predictor->stream);
        weld->waiting = REASON_GAP;
    }
    float inputs[MAX_FEATURES];
    for (int64_t tick_us = 0; resampler_next(&weld->resampler, inputs, &tick_us);)
        take_tick(predictor, inputs);
    predictor->verdict = weld->forecast;
    predictor->verdict.position_mm = travel(weld, frame);
    if (fit == FRAME_NOT_FINITE)
        verdict_invalidate(&predictor->verdict, REASON_NOT_FINITE);
    return &predictor->verdict;
}

void predictor_prepare(Predictor *predictor) {
    stream_advance(predictor->stream);
}

Verdict *predictor_run(Predictor *predictor, const Weld *weld) {
    Verdict *verdicts = g_new(Verdict, weld->frame_count);
    predictor_start_weld(predictor);
    for (size_t i = 0; i < weld->frame_count; i++) {
        Frame frame = weld_frame(weld, i);
        verdicts[i] = *predictor_push(predictor, &frame);
    }
    return verdicts;
}
