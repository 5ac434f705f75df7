#include "common/tasks/field/score.h"

#include <math.h>

bool field_arc_is_on(const FieldSequence *sequence, size_t frame) {
    const size_t nodes = field_grid_nodes(&sequence->grid);
    int heated = 0;
    for (size_t node = frame * nodes; node < (frame + 1) * nodes; node++)
        heated |= sequence->source_w_m3[node] > 0;
    return heated;
}

bool field_is_cooling(const FieldConfig *config, const FieldSequence *sequence, size_t now) {
    for (size_t frame = now; frame <= now + config->horizon_frames && frame < sequence->frames; frame++)
        if (field_arc_is_on(sequence, frame))
            return false;
    return true;
}

double field_max_error(const FieldConfig *config, const float *forecast_k, const float *truth_k,
                       size_t nodes) {
    float largest_k = 0;
    for (size_t node = 0; node < nodes; node++) {
        float error_k = fabsf(forecast_k[node] - truth_k[node]);
        if (!(error_k <= largest_k))
            largest_k = isnan(error_k) ? INFINITY : error_k;
    }
    return largest_k / field_range_k(config);
}

static double divergence(const float *forecast_k, const float *truth_k, size_t nodes) {
    const float least_k = 1; /* keeps a wild forecast from making the logarithm undefined */
    double forecast_sum = 0;
    double truth_sum = 0;
    double weighted = 0;
    for (size_t node = 0; node < nodes; node++) {
        float forecast = MAX(forecast_k[node], least_k);
        float truth = MAX(truth_k[node], least_k);
        forecast_sum += forecast;
        truth_sum += truth;
        weighted += truth == forecast ? 0 : truth * log((double)truth / forecast);
    }
    return weighted / truth_sum + log(forecast_sum / truth_sum);
}

static void add_frame(FieldStepScore *step, const FieldConfig *config, const FieldSequence *sequence,
                      size_t frame, const float *forecast_k) {
    const size_t nodes = field_grid_nodes(&sequence->grid);
    const float *truth_k = sequence->temperature_k + frame * nodes;
    const float *deposit = sequence->deposit + frame * nodes;
    double max_error = field_max_error(config, forecast_k, truth_k, nodes);
    step->windows++;
    step->max_errors += max_error;
    step->worst_error = fmax(step->worst_error, max_error);
    step->divergences += divergence(forecast_k, truth_k, nodes);
    for (size_t node = 0; node < nodes; node++) {
        step->squared_errors_k2 +=
            deposit[node] * (forecast_k[node] - truth_k[node]) * (forecast_k[node] - truth_k[node]);
        step->metal_nodes += deposit[node];
    }
}

/* The last known frame of each window that the trial wants. */
static GArray *find_windows(const FieldConfig *config, const FieldSequence *sequence, FieldWindows wanted) {
    GArray *nows = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t now = config->known_frames - 1; now + config->horizon_frames < sequence->frames; now++)
        if (field_is_cooling(config, sequence, now) == (wanted == WINDOWS_ARC_OFF))
            g_array_append_val(nows, now);
    return nows;
}

void field_score_add(FieldScore *score, FieldForecasterNew *method, const FieldModel *model,
                     const GPtrArray *sequences, FieldTrial trial) {
    g_autoptr(GPtrArray) windows = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    size_t total = 0;
    for (size_t i = 0; i < sequences->len; i++) {
        g_ptr_array_add(windows, find_windows(model->config, sequences->pdata[i], trial.windows));
        total += ((const GArray *)windows->pdata[i])->len;
    }
    size_t due = total / 2;
    for (size_t i = 0; i < sequences->len; i++) {
        const FieldSequence *sequence = sequences->pdata[i];
        const GArray *nows = windows->pdata[i];
        const size_t nodes = field_grid_nodes(&sequence->grid);
        g_autoptr(FieldForecaster) forecaster = method(model, sequence);
        g_autofree float *forecast_k = g_new(float, trial.steps *nodes);
        for (size_t w = 0; w < nows->len; w++) {
            if ((due += MIN(trial.most_windows, total)) < total)
                continue;
            due -= total;
            size_t now = g_array_index(nows, size_t, w);
            size_t steps = MIN(trial.steps, sequence->frames - 1 - now);
            forecaster->forecast(forecaster, sequence, now, steps, forecast_k);
            for (size_t step = 0; step < steps; step++)
                add_frame(&score->steps[step], model->config, sequence, now + 1 + step,
                          forecast_k + step * nodes);
        }
    }
}

void field_score_horizon(FieldStepScore *last, FieldForecasterNew *method, const FieldModel *model,
                         const GPtrArray *sequences, FieldTrial trial) {
    FieldScore score = {};
    score.steps[trial.steps - 1] = *last;
    field_score_add(&score, method, model, sequences, trial);
    *last = score.steps[trial.steps - 1];
}

double field_mean_max_error(const FieldStepScore *step) {
    return step->max_errors / step->windows;
}

double field_rmse_k(const FieldStepScore *step) {
    return sqrt(step->squared_errors_k2 / step->metal_nodes);
}

double field_divergence(const FieldStepScore *step) {
    return step->divergences / step->windows;
}

json_t *field_step_to_json(const FieldStepScore *step) {
    return json_pack("{sI so so so so}", "windows", (json_int_t)step->windows, "max_error",
                     json_number(field_mean_max_error(step)), "worst_error",
                     json_number(step->windows ? step->worst_error : NAN), "rmse_k",
                     json_number(field_rmse_k(step)), "kl_divergence", json_number(field_divergence(step)));
}
