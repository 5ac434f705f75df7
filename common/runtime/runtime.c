#include "common/runtime/runtime.h"

#include "common/runtime/ops.h"

/* Room for a result. Once its last reader has run, a later result moves in. */
typedef struct {
    float *data;
    size_t size;
    Value last_reader;
} Buffer;

struct Runtime {
    Network network;
    Value given;
    GArray *calls;        /* of Call, in order */
    GArray *buffers;      /* of Buffer */
    GHashTable *layers;   /* by the node of their weight, so that unrolled steps share one */
    const float **values; /* by Value */
    float *scratch;
};

static const float *parameter(const Network *network, Value value) {
    return tensors_find(network->weights, graph_node(network->graph, value)->name)->data;
}

LstmWeights network_lstm_weights(const Network *network, const Node *node) {
    return (LstmWeights){
        .inputs = shape_width(graph_shape(network->graph, node->operands[0])),
        .hidden = shape_width(node->shape),
        .weight_ih = parameter(network, node->operands[1]),
        .weight_hh = parameter(network, node->operands[2]),
        .bias_ih = parameter(network, node->operands[3]),
        .bias_hh = parameter(network, node->operands[4]),
    };
}

static void layer_free(void *pointer) {
    Layer *layer = pointer;
    packed_clear(&layer->linear);
    lstm_layer_clear(&layer->lstm);
    conv_layer_clear(&layer->conv);
    g_free(layer);
}

static Layer *layer_new(const Network *network, const Node *node) {
    Layer *layer = g_new0(Layer, 1);
    const float *weight = parameter(network, node->operands[1]);
    const size_t *sizes = graph_node(network->graph, node->operands[1])->shape.sizes;
    if (node->op == OP_LINEAR) {
        layer->linear = packed_new(strided_transposed(weight, sizes[1]), sizes[1], sizes[0]);
    } else if (node->op == OP_CONV) {
        const float *bias = parameter(network, node->operands[2]);
        layer->conv = conv_layer_new(&(ConvWeights){sizes[1], sizes[0], sizes[2], weight, bias});
    } else {
        LstmWeights weights = network_lstm_weights(network, node);
        layer->lstm = lstm_layer_new(&weights);
    }
    return layer;
}

static const Layer *layer_for(Runtime *runtime, const Node *node) {
    if (node->op != OP_LINEAR && node->op != OP_CONV && node->op != OP_LSTM)
        return nullptr;
    const Node *weight = graph_node(runtime->network.graph, node->operands[1]);
    if (!g_hash_table_contains(runtime->layers, weight))
        g_hash_table_insert(runtime->layers, (void *)weight, layer_new(&runtime->network, node));
    return g_hash_table_lookup(runtime->layers, weight);
}

static void buffer_clear(void *buffer) {
    g_aligned_free(((Buffer *)buffer)->data);
}

/* Of the buffers of this size that nothing reads from `value` on, takes the one read last, which is likeliest
 * to be in cache. */
static float *buffer_for(Runtime *runtime, Value value, Value last_reader, size_t size) {
    Buffer *best = nullptr;
    for (size_t i = 0; i < runtime->buffers->len; i++) {
        Buffer *buffer = &g_array_index(runtime->buffers, Buffer, i);
        if (buffer->size == size && buffer->last_reader < value &&
            (!best || buffer->last_reader > best->last_reader))
            best = buffer;
    }
    if (best) {
        best->last_reader = last_reader;
        return best->data;
    }
    Buffer fresh = {floats_new(size), size, last_reader};
    g_array_append_val(runtime->buffers, fresh);
    return fresh.data;
}

static Value *find_last_readers(const Network *network, const bool *needed) {
    Value *last_readers = g_new0(Value, network->output + 1);
    for (Value value = 0; value <= network->output; value++) {
        const Node *node = graph_node(network->graph, value);
        for (size_t i = 0; needed[value] && i < node->operand_count; i++)
            last_readers[node->operands[i]] = value;
    }
    last_readers[network->output] = network->output;
    return last_readers;
}

/* Whether the node is a convolution that only the next node reads, and that one a ReLU. */
static bool feeds_relu(const Network *network, const Value *last_readers, Value value) {
    return graph_node(network->graph, value)->op == OP_CONV && last_readers[value] == value + 1 &&
           graph_node(network->graph, value + 1)->op == OP_RELU;
}

static void plan(Runtime *runtime, size_t most_samples) {
    const Network *network = &runtime->network;
    g_autofree bool *needed = graph_needed(network->graph, network->output, runtime->given);
    g_autofree Value *last_readers = find_last_readers(network, needed);
    size_t scratch_size = 0;
    for (Value value = 0; value <= network->output; value++) {
        const Node *node = graph_node(network->graph, value);
        if (!needed[value] || value == runtime->given)
            continue;
        if (node->op == OP_PARAMETER) {
            runtime->values[value] = parameter(network, value);
            continue;
        }
        bool rectify = feeds_relu(network, last_readers, value);
        value += rectify;
        Call call = {network->kernels,         node,         value,
                     layer_for(runtime, node), most_samples, .rectify = rectify};
        if (node->op != OP_INPUT) {
            call.first = graph_shape(network->graph, node->operands[0]);
            call.out = buffer_for(runtime, value - rectify + op_runs_in_place(node->op), last_readers[value],
                                  most_samples * shape_count(node->shape));
            scratch_size = MAX(scratch_size, call_scratch_size(&call));
        }
        runtime->values[value] = call.out;
        g_array_append_val(runtime->calls, call);
    }
    runtime->scratch = floats_new(scratch_size);
}

Runtime *runtime_new(const Network *network, Value given, size_t most_samples) {
    Runtime *runtime = g_new(Runtime, 1);
    *runtime = (Runtime){
        .network = *network,
        .given = given,
        .calls = g_array_new(FALSE, FALSE, sizeof(Call)),
        .buffers = g_array_new(FALSE, FALSE, sizeof(Buffer)),
        .layers = g_hash_table_new_full(nullptr, nullptr, nullptr, layer_free),
        .values = g_new0(const float *, graph_size(network->graph)),
    };
    g_array_set_clear_func(runtime->buffers, buffer_clear);
    plan(runtime, most_samples);
    return runtime;
}

void runtime_free(Runtime *runtime) {
    if (!runtime)
        return;
    g_array_unref(runtime->calls);
    g_array_unref(runtime->buffers);
    g_hash_table_unref(runtime->layers);
    g_aligned_free(runtime->scratch);
    g_free(runtime->values);
    g_free(runtime);
}

const float *runtime_run(Runtime *runtime, const float *const *inputs, size_t samples) {
    if (runtime->given != NO_VALUE)
        runtime->values[runtime->given] = inputs[0];
    for (size_t i = 0; i < runtime->calls->len; i++) {
        Call *call = &g_array_index(runtime->calls, Call, i);
        const Node *node = call->node;
        if (node->op == OP_INPUT) {
            runtime->values[call->value] = inputs[node->index];
            continue;
        }
        call->samples = samples;
        call->count = samples * shape_count(node->shape);
        call->scratch = runtime->scratch;
        for (size_t operand = 0; operand < node->operand_count; operand++)
            call->in[operand] = runtime->values[node->operands[operand]];
        call_run(call);
    }
    return runtime->values[runtime->network.output];
}
