/* A trained segmenter, and what runs it. */
#pragma once

#include "common/graph/graph.h"
#include "common/tasks/vision/design.h"
#include "common/tasks/vision/segmentation.h"

#define SEGMENTER_TASK "segmenter"

/* It never changes once made, so threads and models share it. */
typedef struct Segmenter {
    SegmenterDesign *design;
    Tensors *weights;
    json_t *lineage;
    /* Features compare only if both are the same. Each is a digest of 24 bits, which a float holds, and is
     * never 0. */
    uint32_t version;     /* of the network and the features' definitions */
    uint32_t calibration; /* of the camera's settings */
} Segmenter;

typedef struct {
    Graph *graph; /* inputs: the image, then the true shares */
    Value logits;
    Value shares;
    Value loss;
} SegmenterGraph;

/* The same weights serve any size. */
SegmenterGraph segmenter_graph(const SegmenterDesign *design, size_t rows, size_t columns);
void segmenter_graph_clear(SegmenterGraph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SegmenterGraph, segmenter_graph_clear)

/* Drawn from the design's seed. */
Tensors *segmenter_initial_weights(const SegmenterDesign *design);

/* Copies the weights, if they fit. Without any it cannot run, and has no version. `lineage` may be NULL. */
Segmenter *segmenter_new(const SegmenterDesign *design, const Tensors *weights, json_t *lineage,
                         GError **error);

/* Both accept NULL. */
Segmenter *segmenter_ref(Segmenter *segmenter);
void segmenter_unref(Segmenter *segmenter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Segmenter, segmenter_unref)

/* A segmenter's working memory, for one thread. */
typedef struct Eye Eye;

Eye *eye_new(Segmenter *segmenter);
void eye_free(Eye *eye);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Eye, eye_free)

const Segmenter *eye_segmenter(const Eye *eye);

/* Valid until the next call. Fails if the frame has the wrong size, or samples that are not finite. */
const Segmentation *eye_look(Eye *eye, const Image *frame, GError **error);

/* The same from the network's own input, [design_rows(), design_columns()]. */
const Segmentation *eye_run(Eye *eye, const float *input);
