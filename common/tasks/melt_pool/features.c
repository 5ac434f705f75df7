#include "common/tasks/melt_pool/features.h"

#include <math.h>

enum { REFERENCE_TICKS = 20 };
static const float row_limit = 20;
static const float unfamiliar_distance = 3;

Scaling scaling_fit(const Config *config, const GPtrArray *welds) {
    Scaling scaling = {0};
    Inputs inputs = config_inputs(config);
    for (size_t i = 0; i < inputs.count; i++) {
        double count = 0;
        double mean = 0;
        double squares = 0;
        for (size_t w = 0; w < welds->len; w++) {
            const Weld *weld = welds->pdata[w];
            for (size_t frame = 0; frame < weld->frame_count; frame++) {
                double value = weld_frame(weld, frame).features[inputs.features[i]];
                if (!isfinite(value))
                    continue;
                double change = value - mean;
                mean += change / ++count;
                squares += change * (value - mean);
            }
        }
        scaling.mean[i] = (float)mean;
        scaling.deviation[i] = squares > 0 ? (float)sqrt(squares / count) : 1;
    }
    return scaling;
}

json_t *scaling_to_json(const Config *config, const Scaling *scaling) {
    size_t count = config_inputs(config).count;
    return json_pack("{so so}", "mean", json_floats(scaling->mean, count), "deviation",
                     json_floats(scaling->deviation, count));
}

bool scaling_from_json(const Config *config, const json_t *json, Scaling *scaling, GError **error) {
    size_t count = config_inputs(config).count;
    return json_read_floats(json_object_get(json, "mean"), scaling->mean, count, error) &&
           json_read_floats(json_object_get(json, "deviation"), scaling->deviation, count, error);
}

size_t features_width(const Config *config) {
    return config_inputs(config).count * (config->scaling == SCALING_CAUSAL ? 2 : 1);
}

Features features_start(const Config *config, const Scaling *scaling) {
    return (Features){.kind = config->scaling, .scaling = scaling, .count = config_inputs(config).count};
}

static float bounded(double value) {
    return (float)fmax(-row_limit, fmin(value, row_limit));
}

bool features_step(Features *features, const float *inputs, float *row) {
    const Scaling *scaling = features->scaling;
    bool learning = features->kind == SCALING_RUNNING || features->ticks < REFERENCE_TICKS;
    features->ticks += learning;
    double distance = 0;
    for (size_t i = 0; i < features->count; i++) {
        if (learning) {
            double change = inputs[i] - features->mean[i];
            features->mean[i] += change / (double)features->ticks;
            features->squares[i] += change * (inputs[i] - features->mean[i]);
        }
        if (features->kind == SCALING_RUNNING) {
            double deviation = sqrt(features->squares[i] / (double)features->ticks);
            row[i] = deviation > 0 ? bounded((inputs[i] - features->mean[i]) / deviation) : 0;
            continue;
        }
        row[i] = bounded(((double)inputs[i] - scaling->mean[i]) / scaling->deviation[i]);
        if (features->kind == SCALING_CAUSAL)
            row[features->count + i] = bounded((inputs[i] - features->mean[i]) / scaling->deviation[i]);
        distance += row[i] * row[i];
    }
    return sqrt(distance / (double)features->count) > unfamiliar_distance;
}
