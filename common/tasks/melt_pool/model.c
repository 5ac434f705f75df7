#include "common/tasks/melt_pool/model.h"

#include "common/models/classifiers.h"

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

bool model_set_weights(Model *model, const Tensors *weights, GError **error) {
    if (!graph_check_weights(model->graph, weights, error))
        return false;
    tensors_free(model->weights);
    model->weights = tensors_copy(weights);
    return true;
}

Network model_network(const Model *model) {
    return (Network){model->graph, model->weights, kernels_chosen(), model->probabilities};
}
