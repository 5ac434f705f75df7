/* APIDL with its settings and weights, and its forecasts on the edge runtime. */
#pragma once

#include "common/crypto/digest.h"
#include "common/tasks/history/steps.h"

typedef struct {
    HistoryConfig *config;
    HeatSteps steps;
    Graph *graph; /* its input is heat_steps_sources() */
    Value temperature_k;
    Tensors *weights;
    json_t *lineage;
    Hex hash; /* empty until it has been read from a bundle */
} HistoryModel;

/* Copies both. Without `weights`, every layer is its plain equation. */
HistoryModel *history_model_new(const HistoryConfig *config, const Tensors *weights, GError **error);
void history_model_free(HistoryModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HistoryModel, history_model_free)

/* The network alone, on another graph. */
Value history_model_build(const HistoryModel *model, Graph *g);

/* In the middle of the trained ranges. */
Scan history_central_scan(const HistoryModel *model);

/* Gives [count][points], in kelvin. The times may be spaced in any way. */
float *history_predict(const HistoryModel *model, const Scan *scan, const double *times_ms, size_t count);

static inline float *history_predict_track(const HistoryModel *model, const Track *track) {
    return history_predict(model, &track->scan, track_times_ms(track), track_samples(track));
}

/* At the track's times, or if it has none at those trained on. Fails rather than give an impossible
 * temperature. */
Track *history_forecast(const HistoryModel *model, const Track *track, GError **error);

/* What lies outside the range that the model was trained on, as a sentence; NULL if nothing does. */
char *history_outside_range(const HistoryModel *model, const Track *track);
