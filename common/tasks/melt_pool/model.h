/* A melt-pool model in memory. */
#pragma once

#include "common/crypto/digest.h"
#include "common/runtime/runtime.h"
#include "common/tasks/melt_pool/features.h"

typedef struct {
    Config *config;
    Scaling scaling;
    Graph *graph; /* inputs: the window, then the target */
    Value probabilities;
    Value loss;
    Tensors *weights;
    json_t *lineage; /* where it came from, for people to read */
    Hex hash;        /* of the bundle that it was loaded from; else empty */
} Model;

/* With fresh weights, drawn from the config's seed. */
Model *model_new(const Config *config, const Scaling *scaling);

Model *model_copy(const Model *model);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* The network's weights, and any of the config's saddle model and segmenter, under "saddle." and
 * "segmenter.". */
Tensors *model_all_weights(const Model *model);

/* Copies such weights, if they fit. */
[[nodiscard]] bool model_set_weights(Model *model, const Tensors *weights, GError **error);

/* From a window of rows to probabilities, on the chosen kernels. */
Network model_network(const Model *model);

/* The names of the parameters in the lowest recurrent layers. */
GStrv model_lowest_parameters(const Model *model, size_t layers);
