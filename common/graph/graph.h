/* A network as data. A model is a function that builds one of these; common/runtime runs it on our
 * kernels, and cloud/torch on libtorch.
 *
 * Shapes are those of one sample: executors put the batch axis in front. The first mistake in building
 * sticks, later calls do nothing, and graph_check() reports it. */
#pragma once

#include "common/base/random.h"
#include "common/graph/tensors.h"

typedef enum {
    OP_INPUT,
    OP_PARAMETER,
    OP_REPEAT,   /* a parameter, as each sample's value */
    OP_LINEAR,   /* x, weight [out, in], and perhaps a bias */
    OP_SOLVE,    /* the x for which a x = b, from a [size, size] and b [size] */
    OP_LSTM,     /* one layer from a zero state: x [time, in], weight_ih, weight_hh, bias_ih, bias_hh */
    OP_CONV,     /* x [rows, columns, in], weight [out, in, size, size], bias; zeros lie around x */
    OP_MAX_POOL, /* of each 2 by 2 pixels */
    OP_GATHER,   /* sees x as runs of `index` elements, and takes the runs that `table` lists */
    OP_STEP,     /* row `index` of x [time, width] */
    OP_SLICE,    /* part of the last axis, from `index` */
    OP_CONCAT,   /* along the last axis */
    OP_ADD,
    OP_MULTIPLY,
    OP_AFFINE, /* x * scale + shift */
    OP_LOOKUP, /* the line through the points of `table`, at position x * scale + shift */
    OP_RELU,
    OP_SIGMOID,
    OP_TANH,
    OP_SILU,
    OP_SOFTMAX,       /* along the last axis */
    OP_DROPOUT,       /* zeroes the share `scale` while training; otherwise does nothing */
    OP_CROSS_ENTROPY, /* logits, target probabilities, along the last axis; their mean for each sample */
    OP_SMOOTH_L1,     /* x, target; one value a sample, the mean over its elements */
    OP_COUNT,
} Op;

/* The index of the node that computes a value. Nodes come after their operands. */
typedef int Value;
enum { NO_VALUE = -1, MAX_OPERANDS = 5 };

typedef struct {
    Op op;
    Shape shape;
    Value operands[MAX_OPERANDS];
    size_t operand_count;
    char *name; /* of an input, a parameter, or a value named by graph_name() */
    size_t index;
    float scale; /* for a parameter, the bound of its uniform starting values */
    float shift;
    GBytes *table; /* int32_t for OP_GATHER, float for OP_LOOKUP */
} Node;

typedef struct Graph Graph;

Graph *graph_new(void);
void graph_free(Graph *g);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)

[[nodiscard]] bool graph_check(const Graph *g, GError **error);
int graph_size(const Graph *g);
const Node *graph_node(const Graph *g, Value value);
Shape graph_shape(const Graph *g, Value value);

/* Names a value so that graph_find() finds it. Returns the value. */
Value graph_name(Graph *g, const char *name, Value value);
Value graph_find(const Graph *g, const char *name);

/* Marks each node that `output` needs, without looking behind `given` (which may be NO_VALUE). The
 * caller frees the array. */
bool *graph_needed(const Graph *g, Value output, Value given);

/* Inputs are fed in the order in which they were added. */
Value graph_input(Graph *g, const char *name, Shape shape);

/* Asking for a name again gives the same parameter, so unrolled steps share their weights. */
Value graph_parameter(Graph *g, const char *name, Shape shape, float initial_bound);

/* Lets a parameter go where a sample's value is wanted. */
Value graph_repeat(Graph *g, Value parameter);

/* Parameters take PyTorch's names: NAME.weight and NAME.bias, NAME.weight_ih_l0 and so on. */
Value graph_linear(Graph *g, const char *name, Value x, size_t outputs);
Value graph_lstm(Graph *g, const char *name, Value x, size_t hidden, size_t layers);
Value graph_linear_with(Graph *g, Value x, Value weight, Value bias); /* `bias` may be NO_VALUE */

enum { GRAPH_MOST_SOLVED = 64 };
Value graph_solve(Graph *g, Value a, Value b);

/* Images are [rows, columns, channels]. `size` is odd, and the result has the rows and columns of x. */
Value graph_conv(Graph *g, const char *name, Value x, size_t outputs, size_t size);

/* An odd last row or column is left out. */
Value graph_max_pool(Graph *g, Value x);

/* Run i of the result is run sources[i] of x. graph/images.h has its usual uses. */
Value graph_gather(Graph *g, Value x, Shape result, size_t run, const int32_t *sources);

/* A function given by `count` evenly spaced values from `low` to `high`. Beyond them it goes on straight. */
Value graph_lookup(Graph *g, Value x, float low, float high, const float *values, size_t count);

Value graph_step(Graph *g, Value x, size_t index);
Value graph_last_step(Graph *g, Value x);
Value graph_slice(Graph *g, Value x, size_t start, size_t width);
Value graph_concat(Graph *g, Value left, Value right);
Value graph_add(Graph *g, Value left, Value right);
Value graph_subtract(Graph *g, Value left, Value right);
Value graph_multiply(Graph *g, Value left, Value right);
Value graph_affine(Graph *g, Value x, float scale, float shift);
Value graph_relu(Graph *g, Value x);
Value graph_sigmoid(Graph *g, Value x);
Value graph_tanh(Graph *g, Value x);
Value graph_silu(Graph *g, Value x);
Value graph_softmax(Graph *g, Value x);
Value graph_dropout(Graph *g, Value x, float share);
Value graph_cross_entropy(Graph *g, Value logits, Value target);
Value graph_smooth_l1(Graph *g, Value x, Value target);

/* Fresh weights for every parameter, drawn as PyTorch draws them. */
Tensors *graph_initial_weights(const Graph *g, Random *random);

/* Fails unless the weights are exactly the graph's parameters, in the right shapes, and finite. */
[[nodiscard]] bool graph_check_weights(const Graph *g, const Tensors *weights, GError **error);
