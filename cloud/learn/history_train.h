/* Training APIDL on laser tracks. */
#pragma once

#include "cloud/learn/method.h"
#include "common/tasks/history/model.h"

/* Sets the points, the times, the trained ranges and, unless it is given, the ambient temperature. */
void history_take_schema(HistoryConfig *config, const GPtrArray *tracks);

/* Fits the equation's constants that the config leaves open, and then the weights. */
HistoryModel *history_train(const HistoryConfig *config, const GPtrArray *tracks, const Progress *progress,
                            GError **error);

HistoryModel *history_fine_tune(const HistoryModel *parent, const Course *course, GError **error);

/* About the mean relative error of temperatures, and smooth near zero. It adds two inputs, which
 * history_fill_targets() fills. */
Value history_loss(Graph *g, Value temperature_k);
void history_fill_targets(const float *measured_k, size_t count, float *weights, float *targets);
