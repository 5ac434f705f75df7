#include "common/tasks/vision/segmenter.h"

#include "common/models/vgg_unet.h"
#include "common/runtime/runtime.h"
#include "common/tasks/vision/measures.h"
#include "common/tasks/vision/shrink.h"

#include <math.h>

SegmenterGraph segmenter_graph(const SegmenterDesign *design, size_t rows, size_t columns) {
    Graph *g = graph_new();
    Value logits = vgg_unet(g, graph_input(g, "image", SHAPE(rows, columns, 1)), design->width,
                            design_class_count(design));
    Value shares = graph_softmax(g, logits);
    return (SegmenterGraph){g, logits, shares,
                            graph_cross_entropy(g, logits, graph_input(g, "truth", graph_shape(g, logits)))};
}

void segmenter_graph_clear(SegmenterGraph *graph) {
    g_clear_pointer(&graph->graph, graph_free);
}

/* With PyTorch's usual start a signal fades through this many layers. He's keeps its size. */
Tensors *segmenter_initial_weights(const SegmenterDesign *design) {
    g_auto(SegmenterGraph) network = segmenter_graph(design, VGG_STRIDE, VGG_STRIDE);
    Random random = random_seeded(design->seed);
    Tensors *weights = graph_initial_weights(network.graph, &random);
    for (size_t t = 0; t < tensors_count(weights); t++) {
        const Tensor *tensor = tensors_at(weights, t);
        const float gain = tensor->shape.sizes[2] == 3 ? sqrtf(6) : 1;
        for (size_t i = 0, count = shape_count(tensor->shape); i < count; i++)
            tensor->data[i] *= gain;
    }
    return weights;
}

static uint32_t version_from(const json_t *settings, const Tensors *weights, const Graph *order) {
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *text = json_text(settings);
    g_checksum_update(digest, (const guchar *)text, -1);
    for (Value value = 0; order && value < graph_size(order); value++) {
        const Node *node = graph_node(order, value);
        if (node->op == OP_PARAMETER)
            g_checksum_update(digest, (const guchar *)tensors_find(weights, node->name)->data,
                              (gssize)(shape_count(node->shape) * sizeof(float)));
    }
    guint8 bytes[32];
    g_checksum_get_digest(digest, bytes, &(gsize){sizeof bytes});
    return MAX(1, (uint32_t)(bytes[0] << 16 | bytes[1] << 8 | bytes[2]));
}

Segmenter *segmenter_new(const SegmenterDesign *design, const Tensors *weights, json_t *lineage,
                         GError **error) {
    if (!*design->classes)
        return FAIL_NULL(error, ERROR_INVALID, "[segmenter] classes: none is named");
    g_auto(SegmenterGraph) network = segmenter_graph(design, VGG_STRIDE, VGG_STRIDE);
    if (!design_check(design, error) ||
        !image_check_size(design->camera.rows, design->camera.columns, error) ||
        (weights && !graph_check_weights(network.graph, weights, error)))
        return nullptr;
    g_autoptr(json_t) settings = settings_to_json(design_settings, design);
    g_autoptr(json_t) identity = json_pack("[iO]", MEASURES_VERSION, json_object_get(settings, "segmenter"));
    Segmenter *segmenter = g_atomic_rc_box_new(Segmenter);
    *segmenter = (Segmenter){design_copy(design), weights ? tensors_copy(weights) : tensors_new(),
                             json_is_object(lineage) ? json_deep_copy(lineage) : json_object(),
                             weights ? version_from(identity, weights, network.graph) : 0,
                             version_from(json_object_get(settings, "camera"), nullptr, nullptr)};
    return segmenter;
}

Segmenter *segmenter_ref(Segmenter *segmenter) {
    return segmenter ? g_atomic_rc_box_acquire(segmenter) : nullptr;
}

static void segmenter_clear(void *pointer) {
    Segmenter *segmenter = pointer;
    design_free(segmenter->design);
    tensors_free(segmenter->weights);
    json_decref(segmenter->lineage);
}

void segmenter_unref(Segmenter *segmenter) {
    if (segmenter)
        g_atomic_rc_box_release_full(segmenter, segmenter_clear);
}

struct Eye {
    Segmenter *segmenter;
    SegmenterGraph network;
    Runtime *runtime;
    Image *input;
    Segmentation seen;
};

Eye *eye_new(Segmenter *segmenter) {
    const SegmenterDesign *design = segmenter->design;
    const size_t rows = design_rows(design), columns = design_columns(design);
    SegmenterGraph network = segmenter_graph(design, rows, columns);
    Eye eye = {segmenter_ref(segmenter),
               network,
               runtime_new(&(Network){network.graph, segmenter->weights, kernels_chosen(), network.shares},
                           NO_VALUE, 1),
               image_new(rows, columns, SAMPLE_FLOAT),
               {rows, columns, design_class_count(design)}};
    return g_memdup2(&eye, sizeof eye);
}

void eye_free(Eye *eye) {
    if (!eye)
        return;
    image_free(eye->input);
    runtime_free(eye->runtime);
    segmenter_graph_clear(&eye->network);
    segmenter_unref(eye->segmenter);
    g_free(eye);
}

const Segmenter *eye_segmenter(const Eye *eye) {
    return eye->segmenter;
}

const Segmentation *eye_run(Eye *eye, const float *input) {
    eye->seen.shares = runtime_run(eye->runtime, &input, 1);
    return &eye->seen;
}

const Segmentation *eye_look(Eye *eye, const Image *frame, GError **error) {
    if (!camera_check_frame(&eye->segmenter->design->camera, frame->rows, frame->columns, error))
        return nullptr;
    shrink(frame, eye->input);
    if (!isfinite(standardise(eye->input).deviation))
        return FAIL_NULL(error, ERROR_INVALID, "the frame has samples that are NaN or infinite");
    return eye_run(eye, eye->input->f32);
}
