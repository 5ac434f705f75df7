#include "common/runtime/stream.h"

/* Each window in flight is a lane, and row 0 is the oldest. Advancing writes each lane one row up, which
 * leaves the last row in the zero state for the window that starts with the next frame. */
typedef struct {
    LstmLayer weights;
    float *gates;   /* [lane][4 * hidden]: bias and recurrent product, waiting for the next frame */
    float *cells;   /* [lane][hidden] */
    float *outputs; /* [lane][hidden] */
} Layer;

struct Stream {
    const Kernels *kernels;
    size_t lanes;
    size_t features;
    size_t filled;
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
    Layer layer = {lstm_layer_new(&weights), g_new(float, lanes *width), g_new0(float, lanes *weights.hidden),
                   g_new0(float, lanes *weights.hidden)};
    for (size_t lane = 0; lane < lanes; lane++)
        memcpy(layer.gates + lane * width, layer.weights.bias, width * sizeof(float));
    return layer;
}

Stream *stream_new(const Network *network) {
    const Graph *g = network->graph;
    Value input = 0;
    while (graph_node(g, input)->op != OP_INPUT)
        input++;
    Stream *stream = g_new0(Stream, 1);
    stream->kernels = network->kernels;
    stream->lanes = graph_shape(g, input).sizes[0];
    stream->features = graph_shape(g, input).sizes[1];
    Value value = find_last_step(network, &stream->layer_count);
    stream->head = runtime_new(network, value, 1);
    if (stream->layer_count == 0) {
        stream->window = g_new0(float, stream->lanes * stream->features);
        return stream;
    }
    stream->layers = g_new(Layer, stream->layer_count);
    for (size_t i = stream->layer_count; i-- > 0;) {
        value = graph_node(g, value)->operands[0];
        stream->layers[i] = layer_new(network, graph_node(g, value), stream->lanes);
    }
    stream->projected = g_new(float, 4 * stream->layers[0].weights.hidden);
    return stream;
}

void stream_free(Stream *stream) {
    if (!stream)
        return;
    for (size_t i = 0; i < stream->layer_count; i++) {
        lstm_layer_clear(&stream->layers[i].weights);
        g_free(stream->layers[i].gates);
        g_free(stream->layers[i].cells);
        g_free(stream->layers[i].outputs);
    }
    g_free(stream->layers);
    g_free(stream->projected);
    g_free(stream->window);
    runtime_free(stream->head);
    g_free(stream);
}

/* The lanes in flight need no clearing: all of them finish, unused, before the window is full again. */
void stream_restart(Stream *stream) {
    stream->filled = 0;
}

/* Takes lanes [first, first + count) of one layer through the current frame. Results start at row 0. */
static void step_lanes(Stream *stream, size_t index, size_t first, size_t count) {
    Layer *layer = &stream->layers[index];
    const size_t hidden = layer->weights.hidden;
    const size_t width = 4 * hidden;
    float *gates = layer->gates + first * width;
    if (index == 0) {
        for (size_t lane = 0; lane < count; lane++)
            for (size_t i = 0; i < width; i++)
                gates[lane * width + i] += stream->projected[i];
    } else {
        Strided below = strided_rows(layer[-1].outputs, layer->weights.input.depth);
        stream->kernels->multiply(
            &(Product){count, below, &layer->weights.input, gates, width, gates, width});
    }
    stream->kernels->lstm_step(
        &(LstmStep){count, hidden, gates, layer->cells + first * hidden, layer->cells, layer->outputs});
}

static const float *finish_oldest(Stream *stream, const float *frame) {
    const Packed *weights = &stream->layers[0].weights.input;
    stream->kernels->multiply(&(Product){1, strided_rows(frame, 0), weights, NULL, 0, stream->projected, 0});
    for (size_t i = 0; i < stream->layer_count; i++)
        step_lanes(stream, i, 0, 1);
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
    return stream->filled == stream->lanes ? runtime_run(stream->head, &given, 1) : NULL;
}

void stream_advance(Stream *stream) {
    if (!stream->behind)
        return;
    stream->behind = false;
    const size_t others = stream->lanes - 1;
    for (size_t i = 0; i < stream->layer_count; i++) {
        Layer *layer = &stream->layers[i];
        const size_t hidden = layer->weights.hidden;
        step_lanes(stream, i, 1, others);
        stream->kernels->multiply(&(Product){others, strided_rows(layer->outputs, hidden),
                                             &layer->weights.recurrent, layer->weights.bias, 0, layer->gates,
                                             4 * hidden});
        memcpy(layer->gates + others * 4 * hidden, layer->weights.bias, 4 * hidden * sizeof(float));
        memset(layer->cells + others * hidden, 0, hidden * sizeof(float));
    }
}
