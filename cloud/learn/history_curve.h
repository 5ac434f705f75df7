/* How the error on unseen tracks falls as tracks are added. */
#pragma once

#include "cloud/learn/fit.h"
#include "common/tasks/history/score.h"

typedef enum { BY_APIDL, BY_EQUATION, BY_DENSE_NET, BY_LSTM, HISTORY_METHODS } HistoryMethod;
extern const char *const history_method_names[HISTORY_METHODS];

/* Trains each method, and adds its forecasts of the held-out tracks to its score. */
[[nodiscard]] bool history_compare(const HistoryConfig *config, const GPtrArray *training,
                                   const GPtrArray *held_out, HistoryScore scores[HISTORY_METHODS],
                                   GError **error);

/* Holds the last fifth of the tracks out, and trains on up to eight growing parts of the rest. Gives
 * "tracks", and under "mape" a list for each method. */
json_t *history_learning_curve(const HistoryConfig *config, const GPtrArray *tracks, const Progress *progress,
                               GError **error);
