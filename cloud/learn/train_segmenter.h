/* Training a segmenter. */
#pragma once

#include "cloud/learn/fit.h"
#include "common/tasks/vision/examples.h"
#include "common/tasks/vision/segmenter.h"

/* `start` is NULL, another segmenter's weights, or VGG16's under torchvision's names. It must hold the whole
 * encoder; what else fits is taken too. */
Segmenter *train_segmenter(const SegmenterDesign *design, const GPtrArray *examples, const Tensors *start,
                           const Progress *progress, GError **error);
