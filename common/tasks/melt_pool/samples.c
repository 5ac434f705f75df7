#include "common/tasks/melt_pool/samples.h"

#include "common/tasks/melt_pool/augment.h"
#include "common/tasks/melt_pool/ticks.h"

#include <math.h>

enum { CALM_TICKS = 2000, ONSET_FRAMES = 5 };

static size_t row_count(const Samples *samples) {
    return samples->rows->len / samples->width;
}

static void add_row(Samples *samples, Features *features, const float *inputs) {
    float row[MAX_ROW_WIDTH];
    features_step(features, inputs, row);
    g_array_append_vals(samples->rows, row, samples->width);
}

/* Plays the stable ticks forwards and backwards, and jumps: never at first, then ever more often. */
static void add_calm_rows(Samples *samples, const Model *model, const GArray *stable) {
    Features features = features_start(model->config, &model->scaling);
    Random random = random_seeded(stable->len);
    const size_t count = stable->len / features.count;
    for (size_t added = 0, phase = 0; count > 0 && added < CALM_TICKS; added++) {
        size_t tick = phase < count ? phase : 2 * count - 1 - phase;
        add_row(samples, &features, &g_array_index(stable, float, tick *features.count));
        bool jumps = random_chance(&random, pow((double)added / CALM_TICKS, 16));
        bool rewinds = phase + 1 == 2 * count || (phase + 1 == count && random_chance(&random, 0.3));
        phase = jumps ? random_below(&random, 2 * count) : rewinds ? 0 : phase + 1;
    }
}

static void add_weld(Samples *samples, const Model *model, const Weld *weld) {
    SampledWeld sampled = {.first_sample = samples->list->len};
    Features features = features_start(model->config, &model->scaling);
    g_autoptr(GArray) stable = g_array_new(FALSE, FALSE, sizeof(float));
    g_auto(Ticks) ticks = ticks_start(model->config, weld);
    while (ticks_next(&ticks)) {
        bool is_stable = weld->labels[ticks.frame] == STATE_STABLE;
        Sample sample = {samples->welds->len, ticks.frame, row_count(samples), ticks.target, false};
        size_t soon = MIN(ticks.frame + ONSET_FRAMES, weld->frame_count - 1);
        sample.at_onset = is_stable && weld->labels[soon] > STATE_STABLE;
        add_row(samples, &features, ticks.inputs);
        if (ticks.unbroken >= samples->window_frames && ticks.target != STATE_NONE)
            g_array_append_val(samples->list, sample);
        if (is_stable && samples->few_welds)
            g_array_append_vals(stable, ticks.inputs, features.count);
    }
    sampled.first_calm_row = row_count(samples);
    add_calm_rows(samples, model, stable);
    sampled.calm_rows = row_count(samples) - sampled.first_calm_row;
    g_array_append_val(samples->welds, sampled);
}

Samples *samples_new(const Model *model, const GPtrArray *welds) {
    Samples *samples = g_new(Samples, 1);
    *samples = (Samples){
        .scaling = &model->scaling,
        .causal = model->config->scaling == SCALING_CAUSAL,
        .few_welds = model->scaling.stretches.count > 0,
        .window_frames = model->config->window_frames,
        .width = features_width(model->config),
        .classes = schema_class_count(&model->config->schema),
        .rows = g_array_new(FALSE, FALSE, sizeof(float)),
        .list = g_array_new(FALSE, FALSE, sizeof(Sample)),
        .welds = g_array_new(FALSE, FALSE, sizeof(SampledWeld)),
    };
    for (size_t i = 0; i < welds->len; i++)
        add_weld(samples, model, welds->pdata[i]);
    return samples;
}

void samples_free(Samples *samples) {
    if (!samples)
        return;
    g_array_unref(samples->rows);
    g_array_unref(samples->list);
    g_array_unref(samples->welds);
    g_free(samples);
}

const float *samples_window(const Samples *samples, size_t index) {
    size_t first = samples_at(samples, index)->row + 1 - samples->window_frames;
    return &g_array_index(samples->rows, float, first * samples->width);
}

void samples_draw(const Samples *samples, size_t index, Random *random, float *window, float *target) {
    int state = augment_sample(samples, index, random, window);
    for (size_t i = 0; i < samples->classes; i++)
        target[i] = (int)i == state ? 1 : 0;
}
