#include "common/tasks/field/evaluation.h"

#include "common/tasks/field/physics.h"

const ForecastMethod forecast_methods[FORECAST_KINDS] = {
    [FORECAST_BY_MODEL] = {"model", "the model", field_network_forecaster},
    [FORECAST_BY_PHYSICS] = {"physics", "2-D physics step", field_physics_forecaster},
    [FORECAST_NO_CHANGE] = {"no_change", "nothing changes", field_still_forecaster},
};

FieldEvaluation field_evaluate(ForecastKind kind, const FieldModel *model, const GPtrArray *sequences,
                               size_t steps, size_t most_windows) {
    const size_t horizon = model->config->horizon_frames;
    FieldForecasterNew *make = forecast_methods[kind].make;
    FieldEvaluation evaluation = {};
    field_score_horizon(&evaluation.arc_on, make, model, sequences,
                        (FieldTrial){WINDOWS_ARC_ON, horizon, most_windows});
    field_score_horizon(&evaluation.arc_off, make, model, sequences,
                        (FieldTrial){WINDOWS_ARC_OFF, horizon, 1 + most_windows / 4});
    field_score_add(&evaluation.rolled, make, model, sequences,
                    (FieldTrial){WINDOWS_ARC_ON, steps, 1 + most_windows * horizon / MAX(steps, horizon)});
    return evaluation;
}

json_t *field_evaluation_to_json(const FieldEvaluation *evaluation, size_t steps) {
    json_t *json = field_step_to_json(&evaluation->arc_on);
    json_t *rolled = json_array();
    for (size_t step = 0; step < steps; step++)
        json_array_append_new(rolled, field_step_to_json(&evaluation->rolled.steps[step]));
    json_object_update_new(
        json, json_pack("{so so}", "arc_off", field_step_to_json(&evaluation->arc_off), "by_step", rolled));
    return json;
}
