#include "common/tasks/melt_pool/samples.h"

#include "common/tasks/melt_pool/resampler.h"
#include "common/tasks/melt_pool/targets.h"

static void add_weld(Samples *samples, const Model *model, const Weld *weld, size_t weld_index) {
    g_autofree int8_t *targets = forecast_targets(weld, model->config);
    Resampler resampler = resampler_new(model->config);
    Features features = features_start(model->config, &model->scaling);
    size_t unbroken = 0;
    for (size_t i = 0; i < weld->frame_count; i++) {
        Frame frame = weld_frame(weld, i);
        if (resampler_push(&resampler, &frame) == FRAME_AFTER_GAP)
            unbroken = 0;
        size_t before = unbroken;
        float inputs[MAX_FEATURES];
        float row[MAX_ROW_WIDTH];
        for (int64_t tick_us = 0; resampler_next(&resampler, inputs, &tick_us); unbroken++) {
            features_step(&features, inputs, row);
            g_array_append_vals(samples->rows, row, samples->width);
        }
        if (unbroken > before && unbroken >= samples->window_frames && targets[i] != STATE_NONE) {
            Sample sample = {weld_index, i, samples->rows->len / samples->width - 1, targets[i]};
            g_array_append_val(samples->list, sample);
        }
    }
}

Samples *samples_new(const Model *model, const GPtrArray *welds) {
    Samples *samples = g_new(Samples, 1);
    *samples = (Samples){
        .window_frames = model->config->window_frames,
        .width = features_width(model->config),
        .classes = schema_class_count(&model->config->schema),
        .rows = g_array_new(FALSE, FALSE, sizeof(float)),
        .list = g_array_new(FALSE, FALSE, sizeof(Sample)),
    };
    for (size_t i = 0; i < welds->len; i++)
        add_weld(samples, model, welds->pdata[i], i);
    return samples;
}

void samples_free(Samples *samples) {
    if (!samples)
        return;
    g_array_unref(samples->rows);
    g_array_unref(samples->list);
    g_free(samples);
}

const float *samples_window(const Samples *samples, size_t index) {
    size_t first = samples_at(samples, index)->row + 1 - samples->window_frames;
    return &g_array_index(samples->rows, float, first * samples->width);
}

void samples_draw(const Samples *samples, size_t index, Random *random, float *window, float *target) {
    const double noise = 0.1;
    const float *clean = samples_window(samples, index);
    for (size_t i = 0; i < samples->window_frames * samples->width; i++)
        window[i] = clean[i] + (float)random_between(random, -noise, noise);
    for (size_t state = 0; state < samples->classes; state++)
        target[state] = (int)state == samples_at(samples, index)->state ? 1 : 0;
}
