/* Runs and differentiates a graph on libtorch. No exception leaves this folder. */
#pragma once

#include "common/graph/graph.h"

typedef struct TorchSession TorchSession;

typedef enum {
    OPTIMISER_ADAM,
    /* Adam in the eigenbasis of each weight's gradients (Vyas et al., arXiv:2409.11321). A step costs more,
     * and a precise regression needs far fewer. */
    OPTIMISER_SOAP,
    OPTIMISER_ADAGRAD,
} Optimiser;

typedef struct {
    const Graph *graph;     /* must outlive the session */
    const Tensors *weights; /* copied */
    Value output;
    const char *const *frozen; /* names of parameters that never change; NULL-terminated, or NULL */
    uint64_t seed;             /* for dropout */
    bool stock_layers;         /* libtorch's own LSTM and convolution on the CPU too, in place of ours */
    Optimiser optimiser;
} TorchPlan;

/* "cpu", the default, or a libtorch device such as "cuda". For all later sessions. */
[[nodiscard]] bool torch_choose_device(const char *name, GError **error);

TorchSession *torch_session_new(const TorchPlan *plan, GError **error);
void torch_session_free(TorchSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TorchSession, torch_session_free)

/* Inputs and the output are [sample][their shape]. Dropout is off. */
[[nodiscard]] bool torch_run(TorchSession *session, const float *const *inputs, size_t samples, float *output,
                             GError **error);

/* A copy of the inputs, with all that follows from them and from frozen parameters. Another thread may make
 * it while the session trains. */
typedef struct TorchBatch TorchBatch;

TorchBatch *torch_batch_new(const TorchSession *session, const float *const *inputs, size_t samples,
                            GError **error);
void torch_batch_free(TorchBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TorchBatch, torch_batch_free)

/* Computes the output's mean, which is the loss, and its gradients. Dropout is on. */
[[nodiscard]] bool torch_differentiate(TorchSession *session, const TorchBatch *batch, float *loss,
                                       GError **error);

/* One step along those gradients, with their joint norm first cut to `most_norm`. It uses them up. */
[[nodiscard]] bool torch_step(TorchSession *session, double rate, double most_norm, GError **error);

/* Each overwrites the tensors of the parameters that are not frozen, and leaves the others untouched. */
[[nodiscard]] bool torch_read_weights(TorchSession *session, Tensors *weights, GError **error);
[[nodiscard]] bool torch_read_gradients(TorchSession *session, Tensors *gradients, GError **error);
