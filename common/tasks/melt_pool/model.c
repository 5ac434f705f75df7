#include "common/tasks/melt_pool/model.h"

#include "common/models/classifiers.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/melt_pool/saddle.h"

static const char saddle_prefix[] = SADDLE_TASK ".";
static const char segmenter_prefix[] = SEGMENTER_TASK ".";

static Classifier *const classifiers[] = {
    [NETWORK_LSTM_MLP] = lstm_mlp,
    [NETWORK_GRU_MLP] = gru_mlp,
    [NETWORK_RNN_MLP] = rnn_mlp,
    [NETWORK_LSTM] = plain_lstm,
};

Model *model_new(const Config *config, const Scaling *scaling) {
    Model *model = g_new0(Model, 1);
    model->config = config_copy(config);
    model->scaling = *scaling;
    model->lineage = json_object();

    ClassifierSizes sizes = {config->hidden_units, config->layers, config->mlp_units,
                             schema_class_count(&config->schema)};
    Graph *g = model->graph = graph_new();
    Value window = graph_input(g, "window", SHAPE(config->window_frames, features_width(config)));
    Value logits = classifiers[config->network](g, window, &sizes);
    model->probabilities = graph_softmax(g, logits);
    model->loss = graph_cross_entropy(g, logits, graph_input(g, "target", SHAPE(sizes.classes)));

    Random random = random_seeded(config->seed);
    model->weights = graph_initial_weights(g, &random);
    return model;
}

Model *model_copy(const Model *model) {
    Model *copy = model_new(model->config, &model->scaling);
    tensors_free(copy->weights);
    copy->weights = tensors_copy(model->weights);
    json_object_update(copy->lineage, model->lineage);
    return copy;
}

void model_free(Model *model) {
    if (!model)
        return;
    config_free(model->config);
    graph_free(model->graph);
    tensors_free(model->weights);
    json_decref(model->lineage);
    g_free(model);
}

static void add_copy(Tensors *tensors, const char *name, const Tensor *tensor) {
    memcpy(tensors_add(tensors, name, tensor->shape)->data, tensor->data,
           shape_count(tensor->shape) * sizeof(float));
}

static void add_part(Tensors *weights, const char *prefix, const Tensors *part) {
    for (size_t i = 0; i < tensors_count(part); i++) {
        g_autofree char *name = g_strconcat(prefix, tensors_at(part, i)->name, nullptr);
        add_copy(weights, name, tensors_at(part, i));
    }
}

Tensors *model_all_weights(const Model *model) {
    Tensors *weights = tensors_copy(model->weights);
    if (model->config->xray_estimator)
        add_part(weights, saddle_prefix, model->config->xray_estimator->weights);
    if (model->config->segmenter)
        add_part(weights, segmenter_prefix, model->config->segmenter->weights);
    return weights;
}

static bool set_segmenter_weights(Config *config, const Tensors *weights, GError **error) {
    g_autoptr(Segmenter) segmenter =
        segmenter_new(config->segmenter->design, weights, config->segmenter->lineage, error);
    return segmenter ? gauge_attach(segmenter, config, error) : FAIL_WITHIN(error, "segmenter: ");
}

static bool set_saddle_weights(Config *config, const Tensors *weights, GError **error) {
    g_autoptr(Saddle) saddle = saddle_with_weights(config->xray_estimator, weights, error);
    return saddle ? saddle_attach(saddle, config, error) : FAIL_WITHIN(error, "saddle model: ");
}

bool model_set_weights(Model *model, const Tensors *weights, GError **error) {
    const bool has_saddle = model->config->xray_estimator != nullptr;
    const bool has_segmenter = model->config->segmenter != nullptr;
    g_autoptr(Tensors) of_segmenter = tensors_new();
    g_autoptr(Tensors) own = tensors_new();
    g_autoptr(Tensors) of_saddle = tensors_new();
    for (size_t i = 0; i < tensors_count(weights); i++) {
        const Tensor *tensor = tensors_at(weights, i);
        if (has_saddle && g_str_has_prefix(tensor->name, saddle_prefix))
            add_copy(of_saddle, tensor->name + strlen(saddle_prefix), tensor);
        else if (has_segmenter && g_str_has_prefix(tensor->name, segmenter_prefix))
            add_copy(of_segmenter, tensor->name + strlen(segmenter_prefix), tensor);
        else
            add_copy(own, tensor->name, tensor);
    }
    if (!graph_check_weights(model->graph, own, error) ||
        (has_saddle && !set_saddle_weights(model->config, of_saddle, error)) ||
        (has_segmenter && !set_segmenter_weights(model->config, of_segmenter, error)))
        return false;
    tensors_free(model->weights);
    model->weights = g_steal_pointer(&own);
    return true;
}

Network model_network(const Model *model) {
    return (Network){model->graph, model->weights, kernels_chosen(), model->probabilities};
}

/* Their names end in _l0, _l1 and so on. */
GStrv model_lowest_parameters(const Model *model, size_t layers) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t layer = 0; layer < layers; layer++) {
        g_autofree char *ending = g_strdup_printf("_l%zu", layer);
        for (size_t i = 0; i < tensors_count(model->weights); i++)
            if (g_str_has_suffix(tensors_at(model->weights, i)->name, ending))
                g_strv_builder_add(names, tensors_at(model->weights, i)->name);
    }
    return g_strv_builder_end(names);
}
