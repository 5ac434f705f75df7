/* t-SNE maps of what the network's inner layers make of the windows. */
#include "cloud/report/sections.h"

#include "cloud/report/tsne.h"
#include "common/tasks/melt_pool/samples.h"

#include <math.h>

enum { MOST_POINTS = 750, WIDTH = 490, HEIGHT = 380, MARGIN = 14 };

static const struct {
    const char *value; /* in the graph */
    const char *heading;
} layers[] = {{"sequence", "Output of the recurrent layers"}, {"mixed", "Hidden layer of the MLP"}};

/* States take these in turn, so that shape tells them apart as well as colour. */
static const struct {
    const char *key;
    const char *path;
} marks[] = {
    {"dot", "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"},
    {"", "m-2.7-2.7h5.4v5.4h-5.4z"},
    {"wedge", "m0-3.6l3.6 6.4h-7.2z"},
};

/* A fair sample of each state's windows, of which the same number at most. */
typedef struct {
    size_t classes;
    size_t window_size;
    size_t most; /* of a state */
    size_t seen[MAX_CLASSES];
    float *windows; /* [state][most][window_size] */
} Reservoir;

static size_t kept_of(const Reservoir *reservoir, size_t state) {
    return MIN(reservoir->seen[state], reservoir->most);
}

static float *window_at(const Reservoir *reservoir, size_t state, size_t slot) {
    return reservoir->windows + (state * reservoir->most + slot) * reservoir->window_size;
}

static void offer_weld(Reservoir *reservoir, const Subject *subject, Weld *weld, Random *random) {
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, weld);
    subject_meet(subject, weld);
    g_autoptr(Samples) samples = samples_new(subject->model, alone);
    for (size_t i = 0; i < samples->list->len; i++) {
        size_t state = samples_at(samples, i)->state;
        size_t before = reservoir->seen[state]++;
        size_t slot = before < reservoir->most ? before : random_below(random, before + 1);
        if (slot < reservoir->most)
            memcpy(window_at(reservoir, state, slot), samples_window(samples, i),
                   reservoir->window_size * sizeof(float));
    }
}

/* Centred in the chart, at one scale for both axes. */
static void fit_to_chart(MapPoint *points, size_t count) {
    MapPoint low = {INFINITY, INFINITY};
    MapPoint high = {-INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++) {
        low = (MapPoint){fminf(low.x, points[i].x), fminf(low.y, points[i].y)};
        high = (MapPoint){fmaxf(high.x, points[i].x), fmaxf(high.y, points[i].y)};
    }
    float scale = fminf((WIDTH - 2 * MARGIN) / fmaxf(high.x - low.x, 1),
                        (HEIGHT - 2 * MARGIN) / fmaxf(high.y - low.y, 1));
    for (size_t i = 0; i < count; i++)
        points[i] = (MapPoint){(WIDTH + scale * (2 * points[i].x - low.x - high.x)) / 2,
                               (HEIGHT + scale * (2 * points[i].y - low.y - high.y)) / 2};
}

/* In the reservoir's order. */
static MapPoint *map_layer(const Model *model, Value layer, const Reservoir *reservoir, Random *random) {
    Network network = model_network(model);
    network.output = layer;
    g_autoptr(Runtime) runtime = runtime_new(&network, NO_VALUE, 1);
    const size_t width = shape_count(graph_shape(model->graph, layer));
    g_autofree float *vectors = g_new(float, (MOST_POINTS * width));
    size_t count = 0;
    for (size_t state = 0; state < reservoir->classes; state++)
        for (size_t slot = 0; slot < kept_of(reservoir, state); slot++) {
            const float *inputs[2] = {window_at(reservoir, state, slot)};
            memcpy(vectors + count++ * width, runtime_run(runtime, inputs, 1), width * sizeof(float));
        }
    MapPoint *points = tsne_map(vectors, count, width, random_bits(random));
    fit_to_chart(points, count);
    return points;
}

static void put_map(GString *page, const char *heading, const Reservoir *reservoir, const MapPoint *points) {
    put(page, "<div><h3>%s</h3>", heading);
    chart_begin(page, WIDTH, HEIGHT, heading);
    put(page, "<rect class='grid' x='.5' y='.5' width='%d' height='%d' rx='4'/>", WIDTH - 1, HEIGHT - 1);
    for (size_t state = 0; state < reservoir->classes; state++) {
        put(page, "<g fill='%s' fill-opacity='.8' stroke='#fff' stroke-width='.4'>",
            state_colour(state, reservoir->classes).text);
        for (size_t slot = 0; slot < kept_of(reservoir, state); slot++, points++)
            put(page, "<path d='M%.1f %.1f%s'/>", points->x, points->y,
                marks[state % G_N_ELEMENTS(marks)].path);
        put(page, "</g>");
    }
    put(page, "</svg></div>\n");
}

void put_maps(GString *page, const Subject *subject, const GPtrArray *welds, Random *random) {
    const Model *model = subject->model;
    const size_t classes = schema_class_count(&model->config->schema);
    const size_t window_size = model->config->window_frames * features_width(model->config);
    g_autofree float *windows = g_new(float, (MOST_POINTS * window_size));
    Reservoir reservoir = {classes, window_size, MOST_POINTS / classes, .windows = windows};
    for (size_t i = 0; i < welds->len; i++)
        offer_weld(&reservoir, subject, welds->pdata[i], random);

    section_begin(
        page, "How the network sees the states",
        "t-SNE maps of up to %zu windows of each state, marked by their labels. Windows that a layer treats "
        "alike lie together, so mixed patches are where the model errs. The axes, and the distances between "
        "clusters, mean nothing.",
        reservoir.most);
    put(page, "<div class='legend'>");
    for (size_t state = 0; state < classes; state++)
        put_key(page, marks[state % G_N_ELEMENTS(marks)].key, state_colour(state, classes).text,
                model->config->schema.classes[state]);
    put(page, "</div><div class='pair'>");
    for (size_t i = 0; i < G_N_ELEMENTS(layers); i++) {
        Value layer = graph_find(model->graph, layers[i].value);
        if (layer == NO_VALUE)
            continue;
        g_autofree MapPoint *points = map_layer(model, layer, &reservoir, random);
        put_map(page, layers[i].heading, &reservoir, points);
    }
    put(page, "</div>");
    section_end(page);
}
