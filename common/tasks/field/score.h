/* How forecasts compare with what came, for each step ahead. Errors are shares of the model's range. */
#pragma once

#include "common/tasks/field/forecast.h"

enum { FIELD_MOST_STEPS = 240 };

/* Sums over windows. */
typedef struct {
    double windows;
    double max_errors;
    double worst_error;
    double squared_errors_k2; /* over metal */
    double metal_nodes;
    double divergences;
} FieldStepScore;

typedef struct {
    FieldStepScore steps[FIELD_MOST_STEPS]; /* 0 is the first frame ahead */
} FieldScore;

typedef enum { WINDOWS_ARC_ON, WINDOWS_ARC_OFF } FieldWindows;

typedef struct {
    FieldWindows windows; /* arc-on ones are those with the arc on anywhere from now to the model's horizon */
    size_t steps;         /* how far each forecast goes, unless its sequence ends first */
    size_t most_windows;  /* if there are more, an even spread of them is taken */
} FieldTrial;

bool field_arc_is_on(const FieldSequence *sequence, size_t frame);

/* Whether each frame from `now` to a horizon later has the arc off. */
bool field_is_cooling(const FieldConfig *config, const FieldSequence *sequence, size_t now);

/* Of the worst node. Infinite if a forecast is not a number. */
double field_max_error(const FieldConfig *config, const float *forecast_k, const float *truth_k,
                       size_t nodes);

/* Adds the windows of these FieldSequences. */
void field_score_add(FieldScore *score, FieldForecasterNew *method, const FieldModel *model,
                     const GPtrArray *sequences, FieldTrial trial);

/* The same, for the trial's last step alone. */
void field_score_horizon(FieldStepScore *last, FieldForecasterNew *method, const FieldModel *model,
                         const GPtrArray *sequences, FieldTrial trial);

/* Means over the windows; NaN without any. */
double field_mean_max_error(const FieldStepScore *step);
double field_rmse_k(const FieldStepScore *step);

/* Kullback-Leibler, of the forecast from the truth, each scaled to sum to 1 over the nodes. */
double field_divergence(const FieldStepScore *step);

json_t *field_step_to_json(const FieldStepScore *step);
