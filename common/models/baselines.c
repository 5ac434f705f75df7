#include "common/models/classifiers.h"

#include <math.h>

/* From the projected input and the projected state, the next state. */
typedef Value Cell(Graph *g, Value from_input, Value from_state, Value state);

static Value rnn_cell(Graph *g, Value from_input, Value from_state, [[maybe_unused]] Value state) {
    return graph_tanh(g, graph_add(g, from_input, from_state));
}

static Value gru_cell(Graph *g, Value from_input, Value from_state, Value state) {
    size_t n = shape_width(graph_shape(g, state));
    Value gates = graph_add(g, graph_slice(g, from_input, 0, 2 * n), graph_slice(g, from_state, 0, 2 * n));
    gates = graph_sigmoid(g, gates);
    Value keep = graph_slice(g, gates, n, n);
    Value recalled = graph_multiply(g, graph_slice(g, gates, 0, n), graph_slice(g, from_state, 2 * n, n));
    Value fresh = graph_tanh(g, graph_add(g, graph_slice(g, from_input, 2 * n, n), recalled));
    return graph_add(g, graph_multiply(g, keep, state),
                     graph_multiply(g, graph_affine(g, keep, -1, 1), fresh));
}

typedef struct {
    const char *name;
    Cell *cell;
    size_t gates;
} Recurrence;

static Value project(Graph *g, const Recurrence *kind, const char *side, size_t layer, Value x,
                     size_t hidden) {
    g_autofree char *weight_name = g_strdup_printf("%s.weight_%s_l%zu", kind->name, side, layer);
    g_autofree char *bias_name = g_strdup_printf("%s.bias_%s_l%zu", kind->name, side, layer);
    float bound = 1 / sqrtf((float)hidden);
    size_t width = kind->gates * hidden;
    Value weight = graph_parameter(g, weight_name, SHAPE(width, shape_width(graph_shape(g, x))), bound);
    return graph_linear_with(g, x, weight, graph_parameter(g, bias_name, SHAPE(width), bound));
}

static Value unroll(Graph *g, const Recurrence *kind, Value window, const ClassifierSizes *sizes) {
    const size_t hidden = sizes->hidden_units;
    const size_t steps = graph_shape(g, window).sizes[0];
    g_autofree Value *below = g_new(Value, steps);
    for (size_t t = 0; t < steps; t++)
        below[t] = graph_step(g, window, t);
    Value state = NO_VALUE;
    for (size_t layer = 0; layer < sizes->layers; layer++)
        for (size_t t = 0; t < steps; t++) {
            Value from_input = project(g, kind, "ih", layer, below[t], hidden);
            if (t == 0)
                state = graph_affine(g, graph_slice(g, from_input, 0, hidden), 0, 0);
            state = kind->cell(g, from_input, project(g, kind, "hh", layer, state, hidden), state);
            below[t] = state;
        }
    return state;
}

Value gru_mlp(Graph *g, Value window, const ClassifierSizes *sizes) {
    return mlp_head(g, unroll(g, &(Recurrence){"gru", gru_cell, 3}, window, sizes), sizes);
}

Value rnn_mlp(Graph *g, Value window, const ClassifierSizes *sizes) {
    return mlp_head(g, unroll(g, &(Recurrence){"rnn", rnn_cell, 1}, window, sizes), sizes);
}

Value plain_lstm(Graph *g, Value window, const ClassifierSizes *sizes) {
    Value hidden = graph_lstm(g, "lstm", window, sizes->hidden_units, sizes->layers);
    return graph_linear(g, "fc", graph_name(g, "sequence", graph_last_step(g, hidden)), sizes->classes);
}
