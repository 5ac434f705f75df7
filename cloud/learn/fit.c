#include "cloud/learn/fit.h"

#include <math.h>

static const double warm_up_share = 0.05;
static const double most_gradient_norm = 1;

bool progress_report(const Progress *progress, const char *stage, double fraction, GError **error) {
    return !progress || progress->report(progress->context, stage, fraction) ||
           FAIL(error, ERROR_CONFLICT, "stopped while %s", stage);
}

static double rate_at(const Fit *fit, size_t step) {
    double done = ((double)step + 0.5) / (double)fit->steps;
    return fit->learning_rate * fmin(done / warm_up_share, (1 + cos(G_PI * done)) / 2);
}

static GPtrArray *make_inputs(const Fit *fit) {
    GPtrArray *inputs = g_ptr_array_new_with_free_func(g_free);
    for (Value value = 0; value < graph_size(fit->graph); value++)
        if (graph_node(fit->graph, value)->op == OP_INPUT)
            g_ptr_array_add(inputs,
                            g_new0(float, fit->batch_size *shape_count(graph_shape(fit->graph, value))));
    return inputs;
}

bool fit_run(const Fit *fit, Tensors *weights, GError **error) {
    TorchPlan plan = {fit->graph, weights, fit->loss, fit->frozen, fit->seed, .optimiser = fit->optimiser};
    g_autoptr(TorchSession) session = torch_session_new(&plan, error);
    if (!session)
        return false;
    g_autoptr(GPtrArray) inputs = make_inputs(fit);
    for (size_t step = 0; step < fit->steps; step++) {
        float loss = 0;
        fit->fill_batch(fit->context, (float *const *)inputs->pdata);
        if (!progress_report(fit->progress, "training", (double)step / (double)fit->steps, error) ||
            !torch_differentiate(session, (const float *const *)inputs->pdata, fit->batch_size, &loss, error))
            return false;
        if (fit->losses)
            fit->losses[step] = loss;
        if (!isfinite(loss))
            return FAIL(error, ERROR_INVALID, "training diverged at step %zu; lower the learning rate", step);
        if (!torch_step(session, rate_at(fit, step), most_gradient_norm, error))
            return false;
    }
    return torch_read_weights(session, weights, error) &&
           (tensors_check_finite(weights, error) || FAIL_WITHIN(error, "training diverged: "));
}
