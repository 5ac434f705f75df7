#include "common/tasks/melt_pool/features.h"

#include <math.h>

static const float row_limit = 20;

/* The trend is the loudest, so that training leans on it before it leans on any one feature. */
static const float growth_gain = 0.5f;
static const float level_gain = 0.5f;
static const float roughness_gain = 2;
static const float trend_gain = 2;

size_t features_width(const Config *config) {
    size_t count = config_inputs(config).count;
    return config->scaling == SCALING_CAUSAL ? PART_COUNT * count + 1 : count;
}

Features features_start(const Config *config, const Scaling *scaling) {
    return (Features){.kind = config->scaling, .scaling = scaling, .count = config_inputs(config).count};
}

static float bounded(double value) {
    return (float)CLAMP(value, -row_limit, row_limit);
}

static void write_causal(Features *features, const float *levels, float *row) {
    const Scaling *scaling = features->scaling;
    const size_t count = features->count;
    double trend = 0;
    for (size_t i = 0; i < count; i++) {
        const Trace *trace = &features->traces[i];
        row[PART_GROWTH * count + i] = bounded(growth_gain * trace_growth(trace) / scaling->growth_unit[i]);
        row[PART_LEVEL * count + i] = bounded(level_gain * levels[i]);
        row[PART_ROUGHNESS * count + i] = roughness_gain * (trace->roughness - 1);
        trend += scaling->trend_weight[i] * trace_growth(trace);
    }
    row[PART_COUNT * count] = bounded(trend_gain * trend);
    /* A few welds cannot show which particulars carry over to the next, so there the trend stands alone. */
    if (!familiar_holds(&scaling->stretches, levels, count, &features->stretch_hint))
        memset(row, 0, PART_COUNT * count * sizeof *row);
}

static void write_fixed(const Features *features, const float *inputs, float *row) {
    for (size_t i = 0; i < features->count; i++)
        row[i] = bounded(((double)inputs[i] - features->scaling->mean[i]) / features->scaling->deviation[i]);
}

static void write_running(Features *features, const float *inputs, float *row) {
    double ticks = (double)features->traces[0].ticks;
    for (size_t i = 0; i < features->count; i++) {
        double change = inputs[i] - features->mean[i];
        features->mean[i] += change / ticks;
        features->squares[i] += change * (inputs[i] - features->mean[i]);
        double deviation = sqrt(features->squares[i] / ticks);
        row[i] = deviation > 0 ? bounded((inputs[i] - features->mean[i]) / deviation) : 0;
    }
}

bool features_step(Features *features, const float *inputs, float *row) {
    float levels[MAX_FEATURES];
    for (size_t i = 0; i < features->count; i++)
        levels[i] = scaling_follow(features->scaling, i, &features->traces[i], inputs[i]);
    switch (features->kind) {
    case SCALING_CAUSAL:
        write_causal(features, levels, row);
        break;
    case SCALING_FIXED:
        write_fixed(features, inputs, row);
        break;
    case SCALING_RUNNING:
        write_running(features, inputs, row);
        break;
    }
    return !familiar_holds(&features->scaling->conditions, levels, features->count,
                           &features->condition_hint);
}

void features_nudge(const Scaling *scaling, size_t count, size_t input, float change, float *row) {
    row[PART_GROWTH * count + input] += growth_gain * change / scaling->growth_unit[input];
    row[PART_LEVEL * count + input] += level_gain * change / scaling->level_unit[input];
    row[PART_COUNT * count] += trend_gain * change * scaling->trend_weight[input];
}
