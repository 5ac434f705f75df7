#include "common/models/cbn_bpnn.h"

static const float dropout_share = 0.2f;

static Value linear(Graph *g, const char *prefix, const char *layer, Value x, size_t outputs) {
    g_autofree char *name = g_strconcat(prefix, layer, nullptr);
    return graph_linear(g, name, x, outputs);
}

static Value hidden(Graph *g, const char *prefix, const char *layer, Value x, size_t units) {
    return graph_dropout(g, graph_silu(g, linear(g, prefix, layer, x, units)), dropout_share);
}

Value cbn_bpnn(Graph *g, const char *prefix, Value features, Value conditions, size_t outputs) {
    Value x = hidden(g, prefix, "backbone.0", features, 128);
    x = hidden(g, prefix, "backbone.3", x, 64);
    x = hidden(g, prefix, "backbone.6", x, 32);
    Value plain = linear(g, prefix, CBN_OUTPUT_LAYER, x, outputs);
    Value gain = graph_sigmoid(g, linear(g, prefix, CBN_GAIN_LAYER, conditions, outputs));
    return graph_multiply(g, plain, graph_affine(g, gain, 1, 1));
}
