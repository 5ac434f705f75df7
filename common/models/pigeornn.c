#include "common/models/pigeornn.h"

#include "common/graph/images.h"

/* What the cells tell each node. */
enum { CONTEXT_CHANNELS = 2 };

/* A cooling node changes by a thousandth of the range in a frame, which the network would not notice. */
static const float trend_gain = 30;

typedef struct {
    Graph *g;
    const PigeornnSizes *sizes;
    Value patch_origin; /* what the frames' origin adds to the encoder's first layer, and to the decoder's on
                           the nodes */
    Value node_origin;
    Value hidden[PIGEORNN_CELLS];
    Value temporal[PIGEORNN_CELLS]; /* a memory that stays in its cell */
    Value spatial; /* one that climbs the cells, and returns to the first at the next frame */
} Recurrence;

static Value cell_conv(const Recurrence *r, size_t cell, const char *part, Value x, size_t gates,
                       size_t kernel) {
    g_autofree char *name = g_strdup_printf("cells.%zu.%s", cell, part);
    return graph_conv(r->g, name, x, gates * r->sizes->channels, kernel);
}

static Value gate(const Recurrence *r, Value gates, size_t index) {
    return graph_slice(r->g, gates, index * r->sizes->channels, r->sizes->channels);
}

static Value remember(const Recurrence *r, Value memory, Value gates) {
    Graph *g = r->g;
    Value forget = graph_sigmoid(g, graph_affine(g, gate(r, gates, 0), 1, 1));
    Value admit = graph_sigmoid(g, gate(r, gates, 1));
    Value news = graph_tanh(g, gate(r, gates, 2));
    return graph_add(g, graph_multiply(g, forget, memory), graph_multiply(g, admit, news));
}

static Value step_cell(Recurrence *r, size_t cell, Value x) {
    Graph *g = r->g;
    const size_t kernel = r->sizes->kernel;
    Value by_time = cell_conv(r, cell, "temporal", graph_concat(g, x, r->hidden[cell]), 4, kernel);
    Value by_space = cell_conv(r, cell, "spatial", graph_concat(g, x, r->spatial), 3, kernel);
    r->temporal[cell] = remember(r, r->temporal[cell], by_time);
    r->spatial = remember(r, r->spatial, by_space);
    Value mixed = cell_conv(r, cell, "memories", graph_concat(g, r->temporal[cell], r->spatial), 2, 1);
    Value output = graph_sigmoid(g, graph_add(g, gate(r, by_time, 3), gate(r, mixed, 0)));
    return r->hidden[cell] = graph_multiply(g, output, graph_tanh(g, gate(r, mixed, 1)));
}

/* Takes in one frame, and returns what the decoder reads. */
static Value step(Recurrence *r, Value patches) {
    Graph *g = r->g;
    Value features = graph_silu(
        g, graph_add(g, graph_conv(g, "encoder.0", patches, r->sizes->features, 3), r->patch_origin));
    Value x = graph_conv(g, "encoder.1", features, r->sizes->channels, 1);
    if (r->spatial == NO_VALUE) {
        r->spatial = graph_affine(g, x, 0, 0);
        for (size_t cell = 0; cell < PIGEORNN_CELLS; cell++)
            r->hidden[cell] = r->temporal[cell] = r->spatial;
    }
    for (size_t cell = 0; cell < PIGEORNN_CELLS; cell++)
        x = step_cell(r, cell, x);
    return graph_concat(g, features, x);
}

/* Melting and the bead's front act node by node, so the decoder ends on the nodes. There one set of weights
 * serves every place in a patch. */
static Value decode(const Recurrence *r, Value state, Value nodes) {
    Graph *g = r->g;
    const size_t patch = r->sizes->patch;
    Shape shape = graph_shape(g, nodes);
    shape.sizes[2] = CONTEXT_CHANNELS;
    Value context = graph_conv(g, "decoder.0", state, patch * patch * CONTEXT_CHANNELS, 1);
    Value x = graph_concat(g, nodes, graph_unpatch(g, context, patch, shape));
    x = graph_silu(g,
                   graph_add(g, graph_conv(g, "decoder.1", x, r->sizes->node_channels, 3), r->node_origin));
    x = graph_silu(g, graph_conv(g, "decoder.2", x, r->sizes->node_channels, 3));
    return graph_conv(g, PIGEORNN_OUTPUT_LAYER, x, 1, 1);
}

/* The path is planned, so a step sees where it ends as well as where it starts. */
static Value with_plan(Graph *g, Value x, const Value *planned, size_t t) {
    return planned ? graph_concat(g, x, graph_concat(g, planned[t], planned[t + 1])) : x;
}

Value pigeornn(Graph *g, const PigeornnFrames *frames, const PigeornnSizes *sizes) {
    Value origin = graph_concat(g, frames->filmed, frames->observed);
    Recurrence recurrence = {g, sizes, .spatial = NO_VALUE};
    recurrence.patch_origin =
        graph_conv(g, PIGEORNN_ORIGIN_LAYERS "0", graph_patches(g, origin, sizes->patch), sizes->features, 1);
    recurrence.node_origin = graph_conv(g, PIGEORNN_ORIGIN_LAYERS "1", origin, sizes->node_channels, 1);
    Value u = NO_VALUE;
    Value gain = graph_affine(g, frames->observed, trend_gain, 0);
    Value before = frames->temperature[0];
    Value forecasts = NO_VALUE;
    for (size_t t = 0; t + 1 < frames->known + frames->ahead; t++) {
        u = t < frames->known ? frames->temperature[t] : u;
        Value trend = graph_tanh(g, graph_multiply(g, graph_subtract(g, u, before), gain));
        before = u;
        Value nodes =
            with_plan(g, with_plan(g, graph_concat(g, u, trend), frames->deposit, t), frames->source, t);
        Value state = step(&recurrence, graph_patches(g, nodes, sizes->patch));
        if (t + 1 < frames->known)
            continue;
        /* Hard conditions: the forecast starts from the last frame, and air stays at the ambient temperature.
         */
        u = graph_add(g, u, decode(&recurrence, state, nodes));
        u = frames->deposit ? graph_multiply(g, u, frames->deposit[t + 1]) : u;
        forecasts = t + 1 == frames->known ? u : graph_concat(g, forecasts, u);
    }
    return forecasts;
}
