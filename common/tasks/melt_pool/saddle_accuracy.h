/* Estimates against measured values. A figure with no evidence behind it is NaN. */
#pragma once

#include "common/tasks/melt_pool/saddle.h"

/* Of one output. Start from {0}. */
typedef struct {
    double count;
    double mean; /* of the measured values */
    double squares;
    double absolute_error;
    double squared_error;
} Residuals;

void residuals_add(Residuals *residuals, double measured, double estimate);
double residuals_r2(const Residuals *residuals);
double residuals_mae(const Residuals *residuals);
double residuals_rmse(const Residuals *residuals);

/* Over the outputs that have one. */
double residuals_mean_r2(const Residuals *outputs, size_t count);

typedef struct {
    Residuals model[MAX_FEATURES];  /* by output */
    Residuals median[MAX_FEATURES]; /* of always answering with the training median */
    size_t frames;
} SaddleAccuracy;

/* On the frames that have both camera and X-ray features. */
SaddleAccuracy saddle_accuracy(Saddle *saddle, const GPtrArray *welds);
