#include "common/runtime/stream.h"

#include "common/base/threads.h"

/* Each window in flight is a lane, and lane 0 is the oldest. A frame takes lane i's state from row i + 1 to
 * row i. So row 0 is finished, and the last row stays zero for the window that starts with each frame. */
typedef struct {
    LstmLayer weights;
    float *gates;   /* [lane][4 * hidden]: bias and recurrent product, waiting for the next frame */
    float *cells;   /* [lanes + 1][hidden] */
    float *outputs; /* [lanes][hidden] */
} Layer;

struct Stream {
    const Kernels *kernels;
    size_t lanes;
    size_t features;
    size_t filled;
    size_t urgent_lanes; /* those that stream_push() takes through the frame */
    bool behind;
    Layer *layers;
    size_t layer_count; /* 0 if the network does not stream */
    float *projected;   /* the frame times the first layer's weights, which all lanes share */
    float *window;      /* without layers */
    Runtime *head;
};

/* The last step of a stack of LSTM layers on the input, if the output sees the input only through it. */
static Value find_last_step(const Network *network, size_t *layer_count) {
    const Graph *g = network->graph;
    for (Value value = 0; value <= network->output; value++) {
        const Node *node = graph_node(g, value);
        if (node->op != OP_STEP || node->index + 1 != graph_shape(g, node->operands[0]).sizes[0])
            continue;
        size_t layers = 0;
        Value below = node->operands[0];
        for (; graph_node(g, below)->op == OP_LSTM; layers++)
            below = graph_node(g, below)->operands[0];
        g_autofree bool *needed = graph_needed(g, network->output, value);
        if (layers > 0 && graph_node(g, below)->op == OP_INPUT && !needed[below]) {
            *layer_count = layers;
            return value;
        }
    }
    return NO_VALUE;
}

static Layer layer_new(const Network *network, const Node *node, size_t lanes) {
    LstmWeights weights = network_lstm_weights(network, node);
    size_t width = 4 * weights.hidden;
    Layer layer = {lstm_layer_new(&weights), floats_new(lanes * width),
                   floats_new((lanes + 1) * weights.hidden), floats_new(lanes * weights.hidden)};
    for (size_t lane = 0; lane < lanes; lane++)
        memcpy(layer.gates + lane * width, layer.weights.bias, width * sizeof(float));
    return layer;
}

static Shape window_shape(const Graph *g) {
    Value input = 0;
    while (graph_node(g, input)->op != OP_INPUT)
        input++;
    return graph_shape(g, input);
}

Stream *stream_new(const Network *network) {
    const Graph *g = network->graph;
    Stream *stream = g_new0(Stream, 1);
    stream->kernels = network->kernels;
    stream->lanes = window_shape(g).sizes[0];
    stream->features = window_shape(g).sizes[1];
    stream->urgent_lanes = 1;
    Value value = find_last_step(network, &stream->layer_count);
    stream->head = runtime_new(network, value, 1);
    if (stream->layer_count == 0) {
        stream->window = floats_new(stream->lanes * stream->features);
        return stream;
    }
    stream->layers = g_new(Layer, stream->layer_count);
    for (size_t i = stream->layer_count; i-- > 0;) {
        value = graph_node(g, value)->operands[0];
        stream->layers[i] = layer_new(network, graph_node(g, value), stream->lanes);
    }
    stream->projected = floats_new(4 * stream->layers[0].weights.hidden);
    return stream;
}

void stream_free(Stream *stream) {
    if (!stream)
        return;
    for (size_t i = 0; i < stream->layer_count; i++) {
        lstm_layer_clear(&stream->layers[i].weights);
        g_aligned_free(stream->layers[i].gates);
        g_aligned_free(stream->layers[i].cells);
        g_aligned_free(stream->layers[i].outputs);
    }
    g_free(stream->layers);
    g_aligned_free(stream->projected);
    g_aligned_free(stream->window);
    runtime_free(stream->head);
    g_free(stream);
}

/* Takes lanes [first, end) through the current frame. */
static void step_lanes(Stream *stream, size_t first, size_t end) {
    const Kernels *kernels = stream->kernels;
    for (Layer *layer = stream->layers; layer < stream->layers + stream->layer_count; layer++) {
        const size_t inputs = layer->weights.input.depth;
        const size_t hidden = layer->weights.hidden;
        const size_t width = 4 * hidden;
        float *gates = layer->gates + first * width;
        float *cells = layer->cells + first * hidden;
        if (layer == stream->layers)
            for (float *lane = gates; lane < layer->gates + end * width; lane += width)
                kernels->add(lane, stream->projected, lane, width);
        else
            kernels->multiply(&(Product){end - first,
                                         strided_rows(layer[-1].outputs + first * inputs, inputs),
                                         &layer->weights.input, gates, width, gates, width});
        kernels->lstm_step(
            &(LstmStep){end - first, hidden, gates, cells + hidden, cells, layer->outputs + first * hidden});
    }
}

static const float *finish_oldest(Stream *stream, const float *frame) {
    const Packed *weights = &stream->layers[0].weights.input;
    stream->kernels->multiply(
        &(Product){1, strided_rows(frame, 0), weights, nullptr, 0, stream->projected, 0});
    step_lanes(stream, 0, stream->urgent_lanes);
    stream->behind = true;
    return stream->layers[stream->layer_count - 1].outputs;
}

static const float *slide_window(Stream *stream, const float *frame) {
    size_t kept = (stream->lanes - 1) * stream->features;
    memmove(stream->window, stream->window + stream->features, kept * sizeof(float));
    memcpy(stream->window + kept, frame, stream->features * sizeof(float));
    return stream->window;
}

const float *stream_push(Stream *stream, const float *frame) {
    stream_advance(stream);
    const float *given = stream->layer_count ? finish_oldest(stream, frame) : slide_window(stream, frame);
    stream->filled = MIN(stream->filled + 1, stream->lanes);
    return stream->filled == stream->lanes ? runtime_run(stream->head, &given, 1) : nullptr;
}

/* One lane's time goes on fetching weights, and the recurrent products have pushed those out of the cache. */
static void warm_for_push(const Stream *stream) {
    for (size_t i = stream->layer_count; i-- > 0;)
        packed_warm(&stream->layers[i].weights.input);
}

void stream_advance(Stream *stream) {
    if (!stream->behind)
        return;
    stream->behind = false;
    step_lanes(stream, stream->urgent_lanes, stream->lanes);
    const size_t others = stream->lanes - 1;
    for (Layer *layer = stream->layers; layer < stream->layers + stream->layer_count; layer++) {
        const LstmLayer *weights = &layer->weights;
        const size_t width = 4 * weights->hidden;
        Strided outputs = strided_rows(layer->outputs + weights->hidden, weights->hidden);
        stream->kernels->multiply(
            &(Product){others, outputs, &weights->recurrent, weights->bias, 0, layer->gates, width});
        memcpy(layer->gates + others * width, weights->bias, width * sizeof(float));
    }
    if (stream->urgent_lanes < stream->lanes)
        warm_for_push(stream);
}

typedef struct {
    const Network *network;
    const float *frames;
    size_t count;
    size_t pieces;
    float *outputs;
} Batch;

static void run_piece(size_t piece, void *context) {
    const Batch *batch = context;
    const size_t size = shape_count(graph_shape(batch->network->graph, batch->network->output));
    const size_t first = piece * batch->count / batch->pieces;
    const size_t end = (piece + 1) * batch->count / batch->pieces;
    g_autoptr(Stream) stream = stream_new(batch->network);
    stream->urgent_lanes = stream->lanes;
    for (size_t i = first - MIN(first, stream->lanes - 1); i < end; i++) {
        const float *output = stream_push(stream, batch->frames + i * stream->features);
        if (output)
            memcpy(batch->outputs + i * size, output, size * sizeof(float));
    }
}

void stream_run_all(const Network *network, const float *frames, size_t count, float *outputs) {
    /* A piece starts a window early, so it must not be short. Long ones would leave a core idle at the end.
     */
    const size_t window = window_shape(network->graph).sizes[0];
    const size_t for_cores = MIN(threads_core_count(), count / (10 * window));
    Batch batch = {network, frames, count, MAX(for_cores, 1 + count / (200 * window)), outputs};
    threads_share(batch.pieces, run_piece, &batch);
}
