/* What the tests and benchmarks of the predictor's quality share. */
#pragma once

#include "common/tasks/melt_pool/score.h"

/* The four PHOENIX welds, prior ones first, or NULL without the data. */
GPtrArray *real_welds(void);

typedef enum { ORDER_LOOPED, ORDER_BACK_AND_FORTH, ORDER_SHUFFLED, ORDER_COUNT } FrameOrder;

/* A minute at 100 Hz, made only from the stable frames that the weld begins with. */
Weld *healthy_minute(const Weld *weld, FrameOrder order);

/* The frames from `first` up to `end`, as a weld of their own. */
Weld *weld_part(const Weld *weld, size_t first, size_t end);

Score score_one_weld(const Model *model, const Weld *weld);

enum { CALIBRATION_BINS = 10 };

/* Start from {0}. */
typedef struct {
    double verdicts;
    double
        excess[CALIBRATION_BINS]; /* the likeliest state's probability less its truth, by that probability */
} Calibration;

void calibration_add(Calibration *calibration, const Model *model, const Weld *weld);

/* The expected calibration error: how far confidence is from accuracy, on average. */
double calibration_error(const Calibration *calibration);
