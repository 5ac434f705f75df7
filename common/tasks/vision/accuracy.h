/* How well a segmenter's masks match the true ones, at the frames' own size. */
#pragma once

#include "common/tasks/vision/examples.h"
#include "common/tasks/vision/segmenter.h"

typedef struct {
    uint64_t both;
    uint64_t either;
} Overlap;

typedef struct {
    Overlap classes[MOST_SEGMENT_CLASSES];
} MaskScore;

/* Over the classes that occur, without the background. NaN if none does. */
double mask_score_iou(const MaskScore *score);

/* Intersection over union; NaN if no mask has the class. */
double overlap_iou(Overlap overlap);

Image *eye_mask(Eye *eye, const Image *frame, GError **error);

/* Pixels are counted over all frames together. `ious` takes each frame's own figure, and may be NULL. */
[[nodiscard]] bool examples_score(Eye *eye, const GPtrArray *examples, MaskScore *total, double *ious,
                                  GError **error);

/* The baseline: one mask for every frame, which gives each pixel its commonest class among `known`. */
MaskScore fixed_mask_score(const GPtrArray *known, const GPtrArray *examples);
