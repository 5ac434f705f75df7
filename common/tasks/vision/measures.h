/* From a segmentation to named features. What a segmenter measures follows from the names of its classes. */
#pragma once

#include "common/tasks/vision/design.h"
#include "common/tasks/vision/segmentation.h"

/* Part of every segmenter's version. Raise it when a definition changes. */
enum { MEASURES_VERSION = 1, MOST_MEASURES = 15 };

/* The names, NULL-terminated: the camera's features for the classes pool, inlet and outlet, the X-ray's for
 * the class keyhole once the arc's direction is known, and otherwise none. */
const char *const *measure_names(const SegmenterDesign *design);

/* Fails unless there are any. */
[[nodiscard]] bool measures_check(const SegmenterDesign *design, GError **error);

/* One value for each name. All are NaN if the frame shows no pool. */
void measure(const SegmenterDesign *design, const Segmentation *segmentation, float *values);
void measure_mask(const SegmenterDesign *design, const Image *mask, float *values);
