#include "common/models/classifiers.h"

Value mlp_head(Graph *g, Value sequence, const ClassifierSizes *sizes) {
    Value mixed =
        graph_relu(g, graph_linear(g, "fc1", graph_name(g, "sequence", sequence), sizes->mlp_units));
    return graph_linear(g, "fc2", graph_name(g, "mixed", mixed), sizes->classes);
}

Value lstm_mlp(Graph *g, Value window, const ClassifierSizes *sizes) {
    Value hidden = graph_lstm(g, "lstm", window, sizes->hidden_units, sizes->layers);
    return mlp_head(g, graph_last_step(g, hidden), sizes);
}
