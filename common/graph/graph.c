#include "common/graph/graph.h"

#include <math.h>

struct Graph {
    GArray *nodes;
    GError *error;
};

static void node_clear(void *node) {
    g_free(((Node *)node)->name);
    g_bytes_unref(((Node *)node)->table);
}

Graph *graph_new(void) {
    Graph *g = g_new0(Graph, 1);
    g->nodes = g_array_new(FALSE, FALSE, sizeof(Node));
    g_array_set_clear_func(g->nodes, node_clear);
    return g;
}

void graph_free(Graph *g) {
    if (!g)
        return;
    g_array_unref(g->nodes);
    g_clear_error(&g->error);
    g_free(g);
}

bool graph_check(const Graph *g, GError **error) {
    return !g->error || FAIL(error, ERROR_INVALID, "%s", g->error->message);
}

int graph_size(const Graph *g) {
    return (int)g->nodes->len;
}

const Node *graph_node(const Graph *g, Value value) {
    return &g_array_index(g->nodes, Node, value);
}

Shape graph_shape(const Graph *g, Value value) {
    return value == NO_VALUE ? (Shape){} : graph_node(g, value)->shape;
}

Value graph_name(Graph *g, const char *name, Value value) {
    if (value != NO_VALUE) {
        Node *node = &g_array_index(g->nodes, Node, value);
        g_free(node->name);
        node->name = g_strdup(name);
    }
    return value;
}

Value graph_find(const Graph *g, const char *name) {
    for (Value value = 0; value < graph_size(g); value++)
        if (g_strcmp0(graph_node(g, value)->name, name) == 0)
            return value;
    return NO_VALUE;
}

bool *graph_needed(const Graph *g, Value output, Value given) {
    bool *needed = g_new0(bool, g->nodes->len);
    needed[output] = true;
    for (Value value = output; value >= 0; value--) {
        const Node *node = graph_node(g, value);
        for (size_t i = 0; needed[value] && value != given && i < node->operand_count; i++)
            needed[node->operands[i]] = true;
    }
    return needed;
}

/* Adds the node, if its operands exist and `rule` holds. */
static Value add(Graph *g, Node node, bool holds, const char *rule) {
    for (size_t i = 0; i < node.operand_count; i++)
        holds = holds && node.operands[i] != NO_VALUE;
    if (!g->error && !(holds && shape_count(node.shape) > 0))
        g_set_error(&g->error, WELDLOOP_ERROR, ERROR_INVALID, "graph node %d: %s", graph_size(g),
                    holds ? "a size is zero" : rule);
    if (g->error) {
        node_clear(&node);
        return NO_VALUE;
    }
    g_array_append_val(g->nodes, node);
    return graph_size(g) - 1;
}

#define OPERANDS(...)                                                                                        \
    .operands = {__VA_ARGS__}, .operand_count = sizeof((Value[]){__VA_ARGS__}) / sizeof(Value)

static Shape with_width(Shape shape, size_t width) {
    if (shape.rank)
        shape.sizes[shape.rank - 1] = width;
    return shape;
}

Value graph_input(Graph *g, const char *name, Shape shape) {
    Node node = {.op = OP_INPUT, .shape = shape};
    for (Value value = 0; value < graph_size(g); value++)
        node.index += graph_node(g, value)->op == OP_INPUT;
    return graph_name(g, name, add(g, node, graph_find(g, name) == NO_VALUE, "the name is taken"));
}

Value graph_parameter(Graph *g, const char *name, Shape shape, float initial_bound) {
    Value existing = graph_find(g, name);
    if (existing != NO_VALUE && shape_equal(graph_shape(g, existing), shape))
        return existing;
    Node node = {.op = OP_PARAMETER, .shape = shape, .scale = initial_bound};
    return graph_name(g, name, add(g, node, existing == NO_VALUE, "a shared parameter has one shape"));
}

static Value member(Graph *g, const char *owner, const char *name, Shape shape, size_t fan) {
    g_autofree char *whole = g_strconcat(owner, ".", name, nullptr);
    return graph_parameter(g, whole, shape, 1 / sqrtf((float)fan));
}

static bool is_parameter(const Graph *g, Value value, Shape shape) {
    return value != NO_VALUE && graph_node(g, value)->op == OP_PARAMETER &&
           shape_equal(graph_shape(g, value), shape);
}

Value graph_linear_with(Graph *g, Value x, Value weight, Value bias) {
    Shape shape = graph_shape(g, x);
    size_t outputs = graph_shape(g, weight).sizes[0];
    bool fits = is_parameter(g, weight, SHAPE(outputs, shape_width(shape))) &&
                (bias == NO_VALUE || is_parameter(g, bias, SHAPE(outputs)));
    Node node = {.op = OP_LINEAR, .shape = with_width(shape, outputs), OPERANDS(x, weight, bias)};
    node.operand_count -= bias == NO_VALUE;
    return add(g, node, fits, "linear takes parameters [out, in] and [out]");
}

Value graph_repeat(Graph *g, Value parameter) {
    Node node = {.op = OP_REPEAT, .shape = graph_shape(g, parameter), OPERANDS(parameter)};
    return add(g, node, is_parameter(g, parameter, node.shape), "only a parameter is repeated");
}

Value graph_solve(Graph *g, Value a, Value b) {
    size_t size = shape_count(graph_shape(g, b));
    bool fits = shape_equal(graph_shape(g, a), SHAPE(size, size)) && graph_shape(g, b).rank == 1 &&
                size <= GRAPH_MOST_SOLVED;
    return add(g, (Node){.op = OP_SOLVE, .shape = SHAPE(size), OPERANDS(a, b)}, fits,
               "solving takes a small square matrix and a vector");
}

Value graph_linear(Graph *g, const char *name, Value x, size_t outputs) {
    size_t inputs = shape_width(graph_shape(g, x));
    Value weight = member(g, name, "weight", SHAPE(outputs, inputs), inputs);
    return graph_linear_with(g, x, weight, member(g, name, "bias", SHAPE(outputs), inputs));
}

Value graph_lstm(Graph *g, const char *name, Value x, size_t hidden, size_t layers) {
    static const char *const parts[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
    for (size_t layer = 0; layer < layers; layer++) {
        Shape shape = graph_shape(g, x);
        size_t gates = 4 * hidden;
        Shape shapes[] = {SHAPE(gates, shape_width(shape)), SHAPE(gates, hidden), SHAPE(gates), SHAPE(gates)};
        Node node = {.op = OP_LSTM, .shape = with_width(shape, hidden), OPERANDS(x)};
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
            g_autofree char *part = g_strdup_printf("%s_l%zu", parts[i], layer);
            node.operands[node.operand_count++] = member(g, name, part, shapes[i], hidden);
        }
        x = add(g, node, shape.rank == 2, "an LSTM takes [time, features]");
    }
    return x;
}

Value graph_conv(Graph *g, const char *name, Value x, size_t outputs, size_t size) {
    Shape shape = graph_shape(g, x);
    size_t inputs = shape_width(shape);
    Value weight = member(g, name, "weight", SHAPE(outputs, inputs, size, size), inputs * size * size);
    Value bias = member(g, name, "bias", SHAPE(outputs), inputs * size * size);
    Node node = {.op = OP_CONV, .shape = with_width(shape, outputs), OPERANDS(x, weight, bias)};
    return add(g, node, shape.rank == 3 && size % 2, "a convolution takes an image, and an odd size");
}

Value graph_max_pool(Graph *g, Value x) {
    Shape shape = graph_shape(g, x);
    Shape halved = SHAPE(shape.sizes[0] / 2, shape.sizes[1] / 2, shape.sizes[2]);
    return add(g, (Node){.op = OP_MAX_POOL, .shape = halved, OPERANDS(x)}, shape.rank == 3,
               "pooling takes an image");
}

Value graph_gather(Graph *g, Value x, Shape result, size_t run, const int32_t *sources) {
    size_t available = shape_count(graph_shape(g, x));
    bool fits = run && available % run == 0 && shape_count(result) % run == 0;
    size_t count = fits ? shape_count(result) / run : 0;
    for (size_t i = 0; i < count; i++)
        fits = fits && (size_t)sources[i] < available / run;
    Node node = {.op = OP_GATHER, .shape = result, .index = run, OPERANDS(x)};
    node.table = g_bytes_new(sources, count * sizeof *sources);
    return add(g, node, fits, "gathering takes whole runs that exist");
}

Value graph_lookup(Graph *g, Value x, float low, float high, const float *values, size_t count) {
    float scale = (float)(count - 1) / (high - low);
    Node node = {
        .op = OP_LOOKUP, .shape = graph_shape(g, x), .scale = scale, .shift = -low * scale, OPERANDS(x)};
    node.table = g_bytes_new(values, count * sizeof *values);
    return add(g, node, count >= 2 && high > low, "a table has two values or more, over a rising range");
}

Value graph_step(Graph *g, Value x, size_t index) {
    Shape shape = graph_shape(g, x);
    Node node = {.op = OP_STEP, .shape = SHAPE(shape_width(shape)), .index = index, OPERANDS(x)};
    return add(g, node, shape.rank == 2 && index < shape.sizes[0], "a step is a row of [time, width]");
}

Value graph_last_step(Graph *g, Value x) {
    return graph_step(g, x, graph_shape(g, x).sizes[0] - 1);
}

Value graph_slice(Graph *g, Value x, size_t start, size_t width) {
    Shape shape = graph_shape(g, x);
    Node node = {.op = OP_SLICE, .shape = with_width(shape, width), .index = start, OPERANDS(x)};
    return add(g, node, start + width <= shape_width(shape), "a slice lies within the last axis");
}

Value graph_concat(Graph *g, Value left, Value right) {
    Shape first = graph_shape(g, left);
    Shape second = graph_shape(g, right);
    Shape joined = with_width(first, shape_width(first) + shape_width(second));
    bool fits = shape_equal(with_width(first, 1), with_width(second, 1));
    return add(g, (Node){.op = OP_CONCAT, .shape = joined, OPERANDS(left, right)}, fits,
               "joined values differ only in their last axis");
}

static Value pairwise(Graph *g, Op op, Value left, Value right, Shape result) {
    return add(g, (Node){.op = op, .shape = result, OPERANDS(left, right)},
               shape_equal(graph_shape(g, left), graph_shape(g, right)), "both operands have one shape");
}

Value graph_add(Graph *g, Value left, Value right) {
    return pairwise(g, OP_ADD, left, right, graph_shape(g, left));
}

Value graph_subtract(Graph *g, Value left, Value right) {
    return graph_add(g, left, graph_affine(g, right, -1, 0));
}

Value graph_multiply(Graph *g, Value left, Value right) {
    return pairwise(g, OP_MULTIPLY, left, right, graph_shape(g, left));
}

Value graph_cross_entropy(Graph *g, Value logits, Value target) {
    return pairwise(g, OP_CROSS_ENTROPY, logits, target, SHAPE(1));
}

Value graph_smooth_l1(Graph *g, Value x, Value target) {
    return pairwise(g, OP_SMOOTH_L1, x, target, SHAPE(1));
}

static Value elementwise(Graph *g, Op op, Value x, float scale, float shift) {
    Node node = {.op = op, .shape = graph_shape(g, x), .scale = scale, .shift = shift, OPERANDS(x)};
    return add(g, node, true, "an operand is missing");
}

Value graph_affine(Graph *g, Value x, float scale, float shift) {
    return elementwise(g, OP_AFFINE, x, scale, shift);
}

Value graph_relu(Graph *g, Value x) {
    return elementwise(g, OP_RELU, x, 0, 0);
}

Value graph_sigmoid(Graph *g, Value x) {
    return elementwise(g, OP_SIGMOID, x, 0, 0);
}

Value graph_tanh(Graph *g, Value x) {
    return elementwise(g, OP_TANH, x, 0, 0);
}

Value graph_silu(Graph *g, Value x) {
    return elementwise(g, OP_SILU, x, 0, 0);
}

Value graph_softmax(Graph *g, Value x) {
    return elementwise(g, OP_SOFTMAX, x, 0, 0);
}

Value graph_dropout(Graph *g, Value x, float share) {
    return elementwise(g, OP_DROPOUT, x, share, 0);
}
