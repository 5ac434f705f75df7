/* Runs a graph on our kernels. All memory is planned up front. One thread uses a Runtime at a time. */
#pragma once

#include "common/graph/graph.h"
#include "common/runtime/lstm.h"

typedef struct Runtime Runtime;

typedef struct {
    const Graph *graph;     /* must outlive the runtime */
    const Tensors *weights; /* likewise; they have passed graph_check_weights() */
    const Kernels *kernels;
    Value output;
} Network;

/* `given` is NO_VALUE, or a value that the caller supplies in place of the graph's inputs. */
Runtime *runtime_new(const Network *network, Value given, size_t most_samples);
void runtime_free(Runtime *runtime);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runtime, runtime_free)

/* Each input is [sample][its shape]. The result is valid until the next run. Never allocates. */
const float *runtime_run(Runtime *runtime, const float *const *inputs, size_t samples);

/* The weights of an OP_LSTM node. */
LstmWeights network_lstm_weights(const Network *network, const Node *node);
