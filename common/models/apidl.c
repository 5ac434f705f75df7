#include "common/models/apidl.h"

typedef struct {
    Graph *g;
    size_t index;
    size_t points;
} Layer;

static Value parameter(const Layer *layer, char letter, int number) {
    g_autofree char *name = g_strdup_printf("layers.%zu.%c%d", layer->index, letter, number);
    return graph_parameter(layer->g, name,
                           letter == 'w' ? SHAPE(layer->points, layer->points) : SHAPE(layer->points), 0);
}

/* W diag(d) */
static Value scale_columns(const Layer *layer, Value weight, Value d) {
    g_autofree int32_t *each_row = g_new0(int32_t, layer->points);
    Value rows = graph_gather(layer->g, d, SHAPE(layer->points, layer->points), layer->points, each_row);
    return graph_multiply(layer->g, graph_repeat(layer->g, weight), rows);
}

/* diag(d) */
static Value diagonal(const Layer *layer, Value d) {
    const size_t points = layer->points;
    g_autofree int32_t *sources = g_new(int32_t, points *points);
    for (size_t i = 0; i < points * points; i++)
        sources[i] = (int32_t)(i % (points + 1) ? points : i / points);
    Value with_zeros = graph_concat(layer->g, d, graph_affine(layer->g, d, 0, 0));
    return graph_gather(layer->g, with_zeros, SHAPE(points, points), 1, sources);
}

static Value property(Graph *g, Value u, const float *table) {
    return graph_lookup(g, u, 0, APIDL_TABLE_END, table, APIDL_TABLE_SIZE);
}

Value apidl_layer(Graph *g, size_t index, Value u, Value s, const ApidlStep *step, float relaxation) {
    const Layer layer = {g, index, shape_width(graph_shape(g, u))};
    Value w[6];
    Value b[5];
    for (int i = 1; i <= 5; i++)
        w[i] = parameter(&layer, 'w', i);
    for (int i = 1; i <= 4; i++)
        b[i] = parameter(&layer, 'b', i);

    Value conduction = scale_columns(&layer, w[1], property(g, u, step->conduction));
    Value loss = graph_add(g, property(g, u, step->surface_loss), graph_affine(g, s, APIDL_SOURCE_LOSS, 0));
    Value surface = scale_columns(&layer, w[2], loss);
    Value storage = diagonal(&layer, graph_affine(g, graph_repeat(g, b[1]), 1, 1));
    Value f = graph_add(g, storage, graph_add(g, conduction, surface));

    Value heating = graph_linear_with(g, graph_add(g, s, graph_repeat(g, b[2])), w[4], NO_VALUE);
    Value load = graph_add(g, graph_linear_with(g, u, w[3], b[3]), heating);

    Value stepped = graph_linear_with(g, graph_solve(g, f, load), w[5], b[4]);
    return graph_add(g, graph_affine(g, stepped, relaxation, 0), graph_affine(g, u, 1 - relaxation, 0));
}

Value apidl(Graph *g, Value sources, const ApidlStep *steps, float relaxation) {
    Value u = graph_affine(g, graph_step(g, sources, 0), 0, 0);
    for (size_t index = 0; index < graph_shape(g, sources).sizes[0]; index++)
        u = apidl_layer(g, index, u, graph_step(g, sources, index), &steps[index], relaxation);
    return u;
}

Tensors *apidl_initial_weights(const Graph *g, double deviation, Random *random) {
    Tensors *weights = graph_initial_weights(g, random);
    for (size_t i = 0; i < tensors_count(weights); i++) {
        Tensor *tensor = tensors_at(weights, i);
        for (size_t at = 0; at < shape_count(tensor->shape); at++) {
            bool on_diagonal = tensor->shape.rank == 2 && at % (shape_width(tensor->shape) + 1) == 0;
            tensor->data[at] = (float)(on_diagonal + deviation * random_normal(random));
        }
    }
    return weights;
}
