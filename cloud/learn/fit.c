#include "cloud/learn/fit.h"

#include <math.h>

/* Ordered several at a time, since waking the feeder costs a small model much of a step. */
enum { BATCHES_AN_ORDER = 4 };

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

/* Draws batches and takes them through the frozen layers, in order, on a thread of its own. */
typedef struct {
    const Fit *fit;
    const TorchSession *session;
    GPtrArray *inputs;
    GThreadPool *thread;
    GAsyncQueue *ready; /* of Prepared */
} Feeder;

typedef struct {
    TorchBatch *batch;
    GError *error;
} Prepared;

static void prepared_free(Prepared *prepared) {
    torch_batch_free(prepared->batch);
    g_clear_error(&prepared->error);
    g_free(prepared);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prepared, prepared_free)

static void prepare(void *item, void *context) {
    Prepared *prepared = item;
    const Feeder *feeder = context;
    const Fit *fit = feeder->fit;
    fit->fill_batch(fit->context, (float *const *)feeder->inputs->pdata);
    prepared->batch = torch_batch_new(feeder->session, (const float *const *)feeder->inputs->pdata,
                                      fit->batch_size, &prepared->error);
    g_async_queue_push(feeder->ready, prepared);
}

static bool take_steps(const Fit *fit, TorchSession *session, const Feeder *feeder, GError **error) {
    for (size_t step = 0, ordered = 0; step < fit->steps; step++) {
        for (; ordered < MIN((step / BATCHES_AN_ORDER + 2) * BATCHES_AN_ORDER, fit->steps); ordered++)
            g_thread_pool_push(feeder->thread, g_new0(Prepared, 1), nullptr);
        g_autoptr(Prepared) prepared = g_async_queue_pop(feeder->ready);
        if (!prepared->batch)
            return FAIL(error, prepared->error->code, "%s", prepared->error->message);
        float loss = 0;
        if (!progress_report(fit->progress, "training", (double)step / (double)fit->steps, error) ||
            !torch_differentiate(session, prepared->batch, &loss, error))
            return false;
        if (fit->losses)
            fit->losses[step] = loss;
        if (!isfinite(loss))
            return FAIL(error, ERROR_INVALID, "training diverged at step %zu; lower the learning rate", step);
        if (!torch_step(session, rate_at(fit, step), most_gradient_norm, error))
            return false;
    }
    return true;
}

bool fit_run(const Fit *fit, Tensors *weights, GError **error) {
    TorchPlan plan = {fit->graph, weights, fit->loss, fit->frozen, fit->seed, .optimiser = fit->optimiser};
    g_autoptr(TorchSession) session = torch_session_new(&plan, error);
    if (!session)
        return false;
    g_autoptr(GPtrArray) inputs = make_inputs(fit);
    g_autoptr(GAsyncQueue) ready = g_async_queue_new_full((GDestroyNotify)prepared_free);
    Feeder feeder = {fit, session, inputs, .ready = ready};
    feeder.thread = g_thread_pool_new(prepare, &feeder, 1, TRUE, nullptr);
    bool trained = take_steps(fit, session, &feeder, error);
    g_thread_pool_free(feeder.thread, FALSE, TRUE);
    return trained && torch_read_weights(session, weights, error) &&
           (tensors_check_finite(weights, error) || FAIL_WITHIN(error, "training diverged: "));
}
