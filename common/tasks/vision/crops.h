/* Training samples: varied windows on the examples, at the network's resolution. */
#pragma once

#include "common/tasks/vision/examples.h"

size_t crop_rows(const SegmenterDesign *design);
size_t crop_columns(const SegmenterDesign *design);

typedef struct Crops Crops;

/* Both must outlive it. Fails if a class is in no mask, or a frame's samples are not finite. */
Crops *crops_new(const SegmenterDesign *design, const GPtrArray *examples, GError **error);
void crops_free(Crops *crops);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Crops, crops_free)

/* One batch: images [sample][row][column], and each class's share of each pixel. */
void crops_draw(Crops *crops, float *images, float *shares);
