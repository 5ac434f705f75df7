/* A field model: settings and weights, from which a network is built for any grid. */
#pragma once

#include "common/crypto/digest.h"
#include "common/tasks/field/config.h"

typedef struct {
    FieldConfig *config;
    Material material;
    Tensors *weights;
    json_t *lineage;
    Hex hash; /* of the bundle that it came from; else empty */
} FieldModel;

/* Copies both. Without `weights` it is untrained, and forecasts no change. */
FieldModel *field_model_new(const FieldConfig *config, const Tensors *weights, GError **error);
void field_model_free(FieldModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldModel, field_model_free)

/* A window is the known frames and those ahead. The network's inputs are one scaled frame each: the known
 * temperatures, then the window's deposits, then its sources, then whether it was filmed, and whether
 * observed. */
typedef struct {
    size_t known;
    size_t window;
    Value inputs[5 * FIELD_MOST_WINDOW_FRAMES + 2];
    Value forecasts; /* [rows, columns, horizon] */
} FieldNetwork;

FieldNetwork field_network(Graph *g, const FieldConfig *config, size_t rows, size_t columns);

static inline size_t field_deposit_input(const FieldNetwork *network, size_t frame) {
    return network->known + frame;
}

static inline size_t field_source_input(const FieldNetwork *network, size_t frame) {
    return network->known + network->window + frame;
}

static inline size_t field_filmed_input(const FieldNetwork *network) {
    return field_source_input(network, network->window);
}

static inline size_t field_observed_input(const FieldNetwork *network) {
    return field_filmed_input(network) + 1;
}

static inline size_t field_input_count(const FieldNetwork *network) {
    return field_observed_input(network) + 1;
}

/* The names of the parameters in the lowest layers: the encoder, then each cell. */
GStrv field_lowest_parameters(const FieldModel *model, size_t layers);
