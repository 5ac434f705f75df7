/* How near forecasts are to measured temperatures, in kelvin. */
#pragma once

#include "common/base/json.h"
#include "common/tasks/history/model.h"

/* Sums, which start as zeros. */
typedef struct {
    double count;
    double relative_errors;
    double within_tenth;
    double squared_errors;
    double sum_k;
    double sum_of_squares;
} HistoryScore;

/* A missing measurement adds nothing. */
void history_score_add(HistoryScore *score, double forecast_k, double measured_k);

/* All of a track's points. `by_point`, unless NULL, has a score for each. */
void history_score_track(HistoryScore *score, HistoryScore *by_point, const Track *track,
                         const float *forecast_k);
void history_score_model(HistoryScore *score, const HistoryModel *model, const GPtrArray *tracks);

/* The trivial forecast: the ambient temperature plus, once the beam has passed, the mean rise. It is given
 * that mean from the very track that it is scored on. */
void history_score_trivial(HistoryScore *score, const GPtrArray *tracks, double ambient_k);

typedef struct {
    HistoryScore all;
    size_t points;
    HistoryScore by_point[TRACK_MOST_POINTS];
    HistoryScore equation; /* with the fitted constants, and no learned weights */
    HistoryScore trivial;
} HistoryEvaluation;

HistoryEvaluation history_evaluate(const HistoryModel *model, const GPtrArray *tracks);

double history_mape(const HistoryScore *score);
double history_r2(const HistoryScore *score);
double history_within_tenth(const HistoryScore *score);
json_t *history_score_to_json(const HistoryScore *score);
