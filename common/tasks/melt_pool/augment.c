#include "common/tasks/melt_pool/augment.h"

#include <math.h>

/* Deviations, in the row's units, of a shift that lasts the whole window. */
static const double part_shifts[PART_COUNT] = {
    [PART_GROWTH] = 0.1, [PART_LEVEL] = 0.15, [PART_ROUGHNESS] = 0.1};
static const double trend_shift = 0.15;
static const double lone_trend_shift = 0.2;

/* Deviations of a gain around 1. */
static const double growth_stretch = 0.05;
static const double lone_trend_stretch = 0.1;

/* The most that is added to a single value. The trend's hides its fine wiggles, which would name the weld. */
static const double value_noise = 0.05;
static const double trend_noise = 0.4;

/* The deviation of a glare, in a feature's usual steps. */
static const double glare_steps = 2.5;

static const double glare_chance = 0.6; /* and again of each further one */
static const double late_start_chance = 0.3;
/* With few welds, in this order. */
static const double lone_trend_chance = 0.3;
static const double calm_chance = 0.6;

/* Each column of the source becomes gain * value + shift. */
typedef struct {
    const float *source;
    int state;
    float gain[MAX_ROW_WIDTH];
    float shift[MAX_ROW_WIDTH];
} Variant;

static size_t input_count(const Samples *samples) {
    return samples->width / PART_COUNT;
}

static size_t trend_column(const Samples *samples) {
    return samples->width - 1;
}

static float column_mean(const Samples *samples, const float *window, size_t column) {
    float sum = 0;
    for (size_t tick = 0; tick < samples->window_frames; tick++)
        sum += window[tick * samples->width + column];
    return sum / (float)samples->window_frames;
}

/* As if the weld had begun at some earlier sample, and so perhaps already bad. */
static void start_late(const Samples *samples, size_t index, Random *random, Variant *variant) {
    size_t first = samples_weld(samples, index)->first_sample;
    const float *start = samples_window(samples, first + random_below(random, index - first + 1));
    for (size_t i = 0; i < input_count(samples); i++) {
        size_t column = PART_GROWTH * input_count(samples) + i;
        variant->shift[column] -= column_mean(samples, start, column);
    }
    variant->shift[trend_column(samples)] -= column_mean(samples, start, trend_column(samples));
}

/* As another weld of the same condition: a little larger here, a little livelier there. */
static void vary_particulars(const Samples *samples, Random *random, Variant *variant) {
    variant->shift[trend_column(samples)] += (float)(trend_shift * random_normal(random));
    const size_t count = input_count(samples);
    for (size_t i = 0; i < count; i++) {
        variant->gain[PART_GROWTH * count + i] += (float)(growth_stretch * random_normal(random));
        for (RowPart part = 0; part < PART_COUNT; part++)
            variant->shift[part * count + i] += (float)(part_shifts[part] * random_normal(random));
    }
}

/* As a weld unlike these few, of which the network will see only the trend. */
static void keep_only_trend(const Samples *samples, Random *random, Variant *variant) {
    memset(variant->gain, 0, trend_column(samples) * sizeof(float));
    variant->gain[trend_column(samples)] = (float)exp(lone_trend_stretch * random_normal(random));
    variant->shift[trend_column(samples)] = (float)(lone_trend_shift * random_normal(random));
}

/* A line is nearly always healthy, and a short recording hardly shows that. */
static void stay_calm(const Samples *samples, const SampledWeld *weld, Random *random, Variant *variant) {
    size_t row = weld->first_calm_row + random_below(random, weld->calm_rows - samples->window_frames);
    variant->source = &g_array_index(samples->rows, float, row * samples->width);
    variant->state = STATE_STABLE;
}

static void vary_one_of_few(const Samples *samples, size_t index, Random *random, Variant *variant) {
    if (random_chance(random, lone_trend_chance)) {
        keep_only_trend(samples, random, variant);
        return;
    }
    /* One onset in each of a few welds cannot tell a precursor from a healthy pool's passing swell. */
    if (samples_at(samples, index)->at_onset)
        variant->state = STATE_STABLE;
    const SampledWeld *weld = samples_weld(samples, index);
    if (weld->calm_rows > samples->window_frames && random_chance(random, calm_chance))
        stay_calm(samples, weld, random, variant);
    else if (random_chance(random, late_start_chance))
        start_late(samples, index, random, variant);
}

/* Glare or spatter misleads the camera about one feature for a while. */
static void add_glare(const Samples *samples, Random *random, float *window) {
    size_t input = random_below(random, input_count(samples));
    float change = (float)(glare_steps * random_normal(random)) * samples->scaling->usual_step[input];
    size_t first = random_below(random, samples->window_frames);
    size_t last = first + random_below(random, samples->window_frames);
    for (size_t tick = first; tick <= last && tick < samples->window_frames; tick++)
        features_nudge(samples->scaling, input_count(samples), input, change, window + tick * samples->width);
}

int augment_sample(const Samples *samples, size_t index, Random *random, float *window) {
    Variant variant = {.source = samples_window(samples, index), .state = samples_at(samples, index)->state};
    for (size_t column = 0; column < samples->width; column++)
        variant.gain[column] = 1;
    if (samples->few_welds) {
        vary_one_of_few(samples, index, random, &variant);
    } else if (samples->causal) {
        vary_particulars(samples, random, &variant);
        if (random_chance(random, late_start_chance))
            start_late(samples, index, random, &variant);
    }
    for (size_t tick = 0; tick < samples->window_frames; tick++) {
        for (size_t column = 0; column < samples->width; column++) {
            double noise = column == trend_column(samples) ? trend_noise : value_noise;
            size_t i = tick * samples->width + column;
            window[i] = variant.gain[column] * variant.source[i] + variant.shift[column] +
                        (float)random_between(random, -noise, noise);
        }
    }
    while (samples->causal && !samples->few_welds && random_chance(random, glare_chance))
        add_glare(samples, random, window);
    return variant.state;
}
