/* A field model's scores on recordings, beside those of two rules that learn nothing. */
#pragma once

#include "common/tasks/field/score.h"

typedef enum { FORECAST_BY_MODEL, FORECAST_BY_PHYSICS, FORECAST_NO_CHANGE, FORECAST_KINDS } ForecastKind;

typedef struct {
    const char *key;
    const char *name;
    FieldForecasterNew *make;
} ForecastMethod;

extern const ForecastMethod forecast_methods[FORECAST_KINDS];

typedef struct {
    FieldStepScore arc_on; /* both at the model's horizon */
    FieldStepScore arc_off;
    FieldScore rolled; /* from arc-on windows, as far as was asked */
} FieldEvaluation;

/* Takes evenly spread windows of the FieldSequences: up to `most_windows` with the arc on, and fewer for the
 * other two, so that each of the three costs about the same. */
FieldEvaluation field_evaluate(ForecastKind kind, const FieldModel *model, const GPtrArray *sequences,
                               size_t steps, size_t most_windows);

json_t *field_evaluation_to_json(const FieldEvaluation *evaluation, size_t steps);
