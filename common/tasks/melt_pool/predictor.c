#include "common/tasks/melt_pool/predictor.h"

#include "common/base/clock.h"
#include "common/runtime/stream.h"
#include "common/tasks/melt_pool/resampler.h"

/* All that starts afresh with a weld. */
typedef struct {
    Resampler resampler;
    Features features;
    Verdict forecast; /* from the latest tick */
    Reason waiting;   /* why the window is not full */
    size_t unbroken_ticks;
    size_t contrary_ticks; /* in a row, that speak against the alarm's present value */
    bool moving;
    int64_t time_us;
    double position_mm;
} WeldState;

struct Predictor {
    Network network;
    Stream *stream;
    size_t window_ticks;
    size_t row_width;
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
        .network = network,
        .stream = stream_new(&network),
        .window_ticks = config->window_frames,
        .row_width = features_width(config),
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
}

static void debounce(Predictor *predictor, bool danger) {
    WeldState *weld = &predictor->weld;
    weld->contrary_ticks = danger == weld->forecast.alarm ? 0 : weld->contrary_ticks + 1;
    if (weld->contrary_ticks >= predictor->ticks_to_change[weld->forecast.alarm]) {
        weld->forecast.alarm = danger;
        weld->contrary_ticks = 0;
    }
}

/* The stream runs on through gaps and welds, so a window that reaches back over one is passed over here. */
static void take_tick(Predictor *predictor, const float *probabilities, bool unfamiliar) {
    Verdict *forecast = &predictor->weld.forecast;
    forecast->unfamiliar = unfamiliar;
    bool full = ++predictor->weld.unbroken_ticks >= predictor->window_ticks;
    if (!full || !isfinite(probabilities[0])) {
        verdict_invalidate(forecast, full ? REASON_MODEL_FAILED : predictor->weld.waiting);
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

static void start_frame(WeldState *weld, FrameFit fit) {
    if (fit != FRAME_AFTER_GAP)
        return;
    weld->unbroken_ticks = 0;
    weld->waiting = REASON_GAP;
}

/* False once the frame that the resampler was given holds no further tick. */
static bool next_row(WeldState *weld, float *row, bool *unfamiliar) {
    float inputs[MAX_FEATURES];
    if (!resampler_next(&weld->resampler, inputs, &(int64_t){}))
        return false;
    *unfamiliar = features_step(&weld->features, inputs, row);
    return true;
}

static const Verdict *finish_frame(Predictor *predictor, const Frame *frame, FrameFit fit) {
    predictor->verdict = predictor->weld.forecast;
    predictor->verdict.position_mm = travel(&predictor->weld, frame);
    if (fit == FRAME_NOT_FINITE)
        verdict_invalidate(&predictor->verdict, REASON_NOT_FINITE);
    return &predictor->verdict;
}

const Verdict *predictor_push(Predictor *predictor, const Frame *frame) {
    FrameFit fit = resampler_push(&predictor->weld.resampler, frame);
    start_frame(&predictor->weld, fit);
    float row[MAX_ROW_WIDTH];
    for (bool unfamiliar = false; next_row(&predictor->weld, row, &unfamiliar);)
        take_tick(predictor, stream_push(predictor->stream, row), unfamiliar);
    return finish_frame(predictor, frame, fit);
}

void predictor_prepare(Predictor *predictor) {
    stream_advance(predictor->stream);
}

typedef struct {
    FrameFit fit;
    size_t end_tick;
} FrameTicks;

/* The steps of predictor_push(), each for the whole weld in turn, so that the network can use all cores. */
Verdict *predictor_run(Predictor *predictor, const Weld *weld) {
    g_autofree FrameTicks *frames = g_new(FrameTicks, weld->frame_count);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, predictor->row_width * sizeof(float));
    g_autoptr(GArray) unfamiliar = g_array_new(FALSE, FALSE, sizeof(bool));
    predictor_start_weld(predictor);
    for (size_t i = 0; i < weld->frame_count; i++) {
        Frame frame = weld_frame(weld, i);
        frames[i].fit = resampler_push(&predictor->weld.resampler, &frame);
        float row[MAX_ROW_WIDTH];
        for (bool flag = false; next_row(&predictor->weld, row, &flag);) {
            g_array_append_vals(rows, row, 1);
            g_array_append_val(unfamiliar, flag);
        }
        frames[i].end_tick = rows->len;
    }

    g_autofree float *probabilities = g_new(float, rows->len * predictor->classes);
    stream_run_all(&predictor->network, (const float *)rows->data, rows->len, probabilities);

    Verdict *verdicts = g_new(Verdict, weld->frame_count);
    for (size_t i = 0, tick = 0; i < weld->frame_count; i++) {
        Frame frame = weld_frame(weld, i);
        start_frame(&predictor->weld, frames[i].fit);
        for (; tick < frames[i].end_tick; tick++)
            take_tick(predictor, probabilities + tick * predictor->classes,
                      g_array_index(unfamiliar, bool, tick));
        verdicts[i] = *finish_frame(predictor, &frame, frames[i].fit);
    }
    predictor_start_weld(predictor);
    return verdicts;
}
