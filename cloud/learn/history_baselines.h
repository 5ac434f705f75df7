/* Networks that know no physics, to set beside APIDL. One network serves all points. */
#pragma once

#include "cloud/learn/fit.h"
#include "common/tasks/history/score.h"

enum { HISTORY_FEATURES = 8 };

/* Power, speed, spot size, position and time, and the time since the beam passed, on three scales. `config`
 * is that of a model trained on the same tracks, for its ranges. */
void history_features(const HistoryConfig *config, const Scan *scan, size_t point, double time_ms,
                      float *features);

typedef struct {
    size_t window; /* of times, for an LSTM; 0 for a dense net */
    size_t layers;
    size_t units;
    HistoryRecipe recipe;
} HistoryBaseline;

/* The best of the grid that `./run bench apidl tune` tries. */
extern const HistoryBaseline history_dense_net, history_lstm;

/* Trains it with APIDL's loss, and adds its forecasts of the held-out tracks to the score. */
[[nodiscard]] bool history_baseline_try(const HistoryBaseline *baseline, const HistoryConfig *config,
                                        const GPtrArray *training, const GPtrArray *held_out,
                                        HistoryScore *score, GError **error);
