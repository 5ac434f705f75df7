#include "common/graph/graph.h"

Tensors *graph_initial_weights(const Graph *g, Random *random) {
    Tensors *weights = tensors_new();
    for (Value value = 0; value < graph_size(g); value++) {
        const Node *node = graph_node(g, value);
        if (node->op != OP_PARAMETER)
            continue;
        float *data = tensors_add(weights, node->name, node->shape)->data;
        for (size_t i = 0, count = shape_count(node->shape); i < count; i++)
            data[i] = (float)random_between(random, -node->scale, node->scale);
    }
    return weights;
}

bool graph_check_weights(const Graph *g, const Tensors *weights, GError **error) {
    if (!graph_check(g, error))
        return false;
    for (Value value = 0; value < graph_size(g); value++) {
        const Node *node = graph_node(g, value);
        if (node->op != OP_PARAMETER)
            continue;
        const Tensor *tensor = tensors_find(weights, node->name);
        if (!tensor)
            return FAIL(error, ERROR_INVALID, "the weights lack %s", node->name);
        if (!shape_equal(tensor->shape, node->shape)) {
            g_autofree char *found = shape_text(tensor->shape);
            g_autofree char *expected = shape_text(node->shape);
            return FAIL(error, ERROR_INVALID, "%s is %s, and the model needs %s", node->name, found,
                        expected);
        }
    }
    for (size_t i = 0; i < tensors_count(weights); i++) {
        const char *name = tensors_at(weights, i)->name;
        if (graph_find(g, name) == NO_VALUE)
            return FAIL(error, ERROR_INVALID, "the weights hold %s, which the model has no place for", name);
    }
    return tensors_check_finite(weights, error);
}
