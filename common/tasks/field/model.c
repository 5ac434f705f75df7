#include "common/tasks/field/model.h"

static void add_frames(Graph *g, const char *kind, Shape shape, Value *frames, size_t count) {
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("%s.%zu", kind, i);
        frames[i] = graph_input(g, name, shape);
    }
}

FieldNetwork field_network(Graph *g, const FieldConfig *config, size_t rows, size_t columns) {
    FieldNetwork network = {config->known_frames, config->known_frames + config->horizon_frames};
    Value *deposit = network.inputs + field_deposit_input(&network, 0);
    Value *source = network.inputs + field_source_input(&network, 0);
    add_frames(g, "temperature", SHAPE(rows, columns, 1), network.inputs, network.known);
    add_frames(g, "deposit", SHAPE(rows, columns, 1), deposit, network.window);
    add_frames(g, "source", SHAPE(rows, columns, 1), source, network.window);
    Value filmed = network.inputs[field_filmed_input(&network)] =
        graph_input(g, "filmed", SHAPE(rows, columns, 1));
    Value observed = network.inputs[field_observed_input(&network)] =
        graph_input(g, "observed", SHAPE(rows, columns, 1));
    PigeornnFrames frames = {config->known_frames,
                             config->horizon_frames,
                             network.inputs,
                             field_reads_geometry(config) ? deposit : nullptr,
                             field_knows_physics(config) ? source : nullptr,
                             filmed,
                             observed};
    network.forecasts = pigeornn(g, &frames, &config->sizes);
    return network;
}

static Tensors *untrained_weights(const Graph *g, uint64_t seed) {
    Random random = random_seeded(seed);
    Tensors *weights = graph_initial_weights(g, &random);
    for (size_t i = 0; i < tensors_count(weights); i++) {
        Tensor *tensor = tensors_at(weights, i);
        if (g_str_has_prefix(tensor->name, PIGEORNN_OUTPUT_LAYER) ||
            g_str_has_prefix(tensor->name, PIGEORNN_ORIGIN_LAYERS))
            memset(tensor->data, 0, shape_count(tensor->shape) * sizeof(float));
    }
    return weights;
}

FieldModel *field_model_new(const FieldConfig *config, const Tensors *weights, GError **error) {
    if (config->sizes.kernel % 2 == 0)
        return FAIL_NULL(error, ERROR_INVALID, "[model] kernel must be odd");
    if (!(config->interval_s > 0 && config->row_spacing_mm > 0 && config->column_spacing_mm > 0))
        return FAIL_NULL(error, ERROR_INVALID,
                         "[schema] the frame interval and the spacings must be above 0");
    g_autoptr(Graph) g = graph_new();
    field_network(g, config, 1, 1);
    g_autoptr(FieldModel) model = g_new(FieldModel, 1);
    *model = (FieldModel){field_config_copy(config), .lineage = json_object(),
                          .weights = weights ? tensors_copy(weights) : untrained_weights(g, config->seed)};
    return material_from_settings(&config->material, &model->material, error) &&
                   graph_check_weights(g, model->weights, error)
               ? g_steal_pointer(&model)
               : nullptr;
}

void field_model_free(FieldModel *model) {
    if (!model)
        return;
    field_config_free(model->config);
    tensors_free(model->weights);
    json_decref(model->lineage);
    g_free(model);
}

GStrv field_lowest_parameters(const FieldModel *model, size_t layers) {
    static const char *const prefixes[1 + PIGEORNN_CELLS] = {"encoder.", "cells.0.", "cells.1."};
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t layer = 0; layer < MIN(layers, G_N_ELEMENTS(prefixes)); layer++)
        for (size_t i = 0; i < tensors_count(model->weights); i++)
            if (g_str_has_prefix(tensors_at(model->weights, i)->name, prefixes[layer]))
                g_strv_builder_add(names, tensors_at(model->weights, i)->name);
    return g_strv_builder_end(names);
}
