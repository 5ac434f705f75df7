#include "common/tasks/melt_pool/saddle.h"

#include "common/models/cbn_bpnn.h"
#include "common/tasks/vision/segmenter.h"

#include <math.h>

static Value separate_nets(Graph *g, Value camera, Value arc, size_t outputs) {
    Value joined = NO_VALUE;
    for (size_t i = 0; i < outputs; i++) {
        g_autofree char *prefix = g_strdup_printf(SADDLE_NET_PREFIX "%zu.", i);
        Value output = cbn_bpnn(g, prefix, camera, arc, 1);
        joined = i == 0 ? output : graph_concat(g, joined, output);
    }
    return joined;
}

static void build_graph(Saddle *saddle) {
    const size_t outputs = saddle_output_count(saddle);
    Graph *g = saddle->graph = graph_new();
    Value camera = graph_input(g, "camera", SHAPE(saddle->scaling.parts[SADDLE_CAMERA].columns.count));
    Value arc = graph_input(g, "arc", SHAPE(ARC_SIGNALS));
    saddle->estimates = saddle->config->saddle.nets == SADDLE_SHARED_NET
                            ? cbn_bpnn(g, "", camera, arc, outputs)
                            : separate_nets(g, camera, arc, outputs);
    saddle->loss = graph_smooth_l1(g, saddle->estimates, graph_input(g, "xray", SHAPE(outputs)));
}

Saddle *saddle_new(const Config *config, const SaddleScaling *scaling, const Tensors *weights,
                   GError **error) {
    if (scaling->parts[SADDLE_CAMERA].columns.count == 0 || scaling->parts[SADDLE_XRAY].columns.count == 0)
        return FAIL_NULL(error, ERROR_INVALID,
                         "[schema] xray_features must name some of the features, and not all, for a saddle "
                         "model to estimate them from the others");
    g_autoptr(Saddle) saddle = g_atomic_rc_box_new0(Saddle);
    g_mutex_init(&saddle->running);
    saddle->config = config_copy(config);
    g_clear_pointer(&saddle->config->xray_estimator, saddle_unref);
    g_clear_pointer(&saddle->config->segmenter, segmenter_unref);
    saddle->scaling = *scaling;
    saddle->lineage = json_object();
    build_graph(saddle);
    Random random = random_seeded(config->seed);
    saddle->weights = weights ? tensors_copy(weights) : graph_initial_weights(saddle->graph, &random);
    if (!graph_check_weights(saddle->graph, saddle->weights, error))
        return nullptr;
    saddle->runtime = runtime_new(
        &(Network){saddle->graph, saddle->weights, kernels_chosen(), saddle->estimates}, NO_VALUE, 1);
    return g_steal_pointer(&saddle);
}

Saddle *saddle_with_weights(const Saddle *saddle, const Tensors *weights, GError **error) {
    Saddle *copy = saddle_new(saddle->config, &saddle->scaling, weights, error);
    if (copy)
        json_object_update(copy->lineage, saddle->lineage);
    return copy;
}

Saddle *saddle_ref(Saddle *saddle) {
    return saddle ? g_atomic_rc_box_acquire(saddle) : nullptr;
}

static void clear(void *box) {
    Saddle *saddle = box;
    runtime_free(saddle->runtime);
    json_decref(saddle->lineage);
    tensors_free(saddle->weights);
    graph_free(saddle->graph);
    config_free(saddle->config);
    g_mutex_clear(&saddle->running);
}

void saddle_unref(Saddle *saddle) {
    if (saddle)
        g_atomic_rc_box_release_full(saddle, clear);
}

size_t saddle_output_count(const Saddle *saddle) {
    return saddle->scaling.parts[SADDLE_XRAY].columns.count;
}

const char *saddle_output_name(const Saddle *saddle, size_t output) {
    return saddle->config->schema.features[saddle->scaling.parts[SADDLE_XRAY].columns.features[output]];
}

float saddle_resting_output(const Saddle *saddle, size_t output) {
    const PartScaling *xray = &saddle->scaling.parts[SADDLE_XRAY];
    return saddle->config->saddle.origin == SADDLE_FROM_ZERO ? xray->median[output] / xray->spread[output]
                                                             : 0;
}

void saddle_estimate(Saddle *saddle, const Frame *frame, float *xray) {
    const PartScaling *scaling = &saddle->scaling.parts[SADDLE_XRAY];
    float camera[MAX_FEATURES];
    float arc[ARC_SIGNALS];
    bool seen = saddle_scale(&saddle->scaling, SADDLE_CAMERA, frame, camera);
    saddle_scale(&saddle->scaling, SADDLE_ARC, frame, arc);
    g_mutex_lock(&saddle->running);
    const float *outputs = runtime_run(saddle->runtime, (const float *[SADDLE_PARTS]){camera, arc}, 1);
    for (size_t i = 0; i < scaling->columns.count; i++)
        xray[i] =
            seen ? scaling->median[i] + (outputs[i] - saddle_resting_output(saddle, i)) * scaling->spread[i]
                 : NAN;
    g_mutex_unlock(&saddle->running);
}

void saddle_complete(Saddle *saddle, const Frame *frame, float *features) {
    const Inputs *columns = &saddle->scaling.parts[SADDLE_XRAY].columns;
    const bool measured = saddle_has_xray(&saddle->scaling, frame);
    float xray[MAX_FEATURES] = {};
    memcpy(features, frame->features, schema_feature_count(&saddle->config->schema) * sizeof(float));
    if (measured && saddle_scale(&saddle->scaling, SADDLE_XRAY, frame, xray))
        return;
    saddle_estimate(saddle, frame, xray);
    for (size_t i = 0; i < columns->count; i++)
        if (!measured || !isfinite(features[columns->features[i]]))
            features[columns->features[i]] = xray[i];
}

Weld *saddle_complete_weld(Saddle *saddle, const Weld *weld) {
    Weld *copy = weld_copy(weld);
    for (size_t i = 0; i < weld->frame_count; i++) {
        Frame frame = weld_frame(weld, i);
        saddle_complete(saddle, &frame, copy->features + i * copy->feature_count);
    }
    return copy;
}

GPtrArray *welds_without_xray(const GPtrArray *welds, const Schema *schema) {
    const Inputs xray = schema_group(schema, INPUTS_XRAY);
    GPtrArray *copies = weld_array_new();
    for (size_t w = 0; w < welds->len; w++) {
        Weld *copy = weld_copy(welds->pdata[w]);
        for (size_t frame = 0; frame < copy->frame_count; frame++)
            for (size_t i = 0; i < xray.count; i++)
                copy->features[frame * copy->feature_count + xray.features[i]] = NAN;
        g_ptr_array_add(copies, copy);
    }
    return copies;
}

static bool same_names(GStrv left, GStrv right) {
    return g_strv_equal((const char *const *)left, (const char *const *)right);
}

bool saddle_attach(Saddle *saddle, Config *config, GError **error) {
    const Schema *own = &saddle->config->schema;
    if (!same_names(own->features, config->schema.features) ||
        !same_names(own->xray_features, config->schema.xray_features))
        return FAIL(error, ERROR_INVALID,
                    "the saddle model has other features than this model; give both the same [schema]");
    if (config->inputs == INPUTS_CAMERA)
        return FAIL(error, ERROR_INVALID, "[model] inputs = camera leaves a saddle model nothing to fill in");
    saddle_ref(saddle);
    saddle_unref(config->xray_estimator);
    config->xray_estimator = saddle;
    return true;
}
