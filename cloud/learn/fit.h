/* The training loop, for any graph. */
#pragma once

#include "cloud/torch/session.h"

/* Told how far long work has come. Returning false cancels the work. A round may call it from several
 * threads. */
typedef struct {
    bool (*report)(void *context, const char *stage, double fraction);
    void *context;
} Progress;

/* Fails if the work was cancelled. `progress` may be NULL. */
[[nodiscard]] bool progress_report(const Progress *progress, const char *stage, double fraction,
                                   GError **error);

typedef struct {
    const Graph *graph;
    Value loss;
    const char *const *frozen; /* parameter names, NULL-terminated; or NULL */
    size_t steps;
    size_t batch_size;
    double learning_rate; /* at its peak: it warms up, then falls to zero along a cosine */
    uint64_t seed;
    /* Fills each of the graph's inputs with `batch_size` samples. It runs on another thread, ahead of the
     * steps. */
    void (*fill_batch)(void *context, float *const *inputs);
    void *context;
    const Progress *progress;
    float *losses; /* takes each step's loss; may be NULL */
    Optimiser optimiser;
} Fit;

/* Trains the weights in place, with the gradients' norm cut to 1. Frozen ones keep their bits.
 * Fails if training diverges. */
[[nodiscard]] bool fit_run(const Fit *fit, Tensors *weights, GError **error);
