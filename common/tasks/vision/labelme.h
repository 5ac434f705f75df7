/* LabelMe's files: shapes drawn on one frame. */
#pragma once

#include "common/base/json.h"
#include "common/formats/image.h"
#include "common/tasks/vision/design.h"

/* Fails unless the file is LabelMe's. */
json_t *labelme_read(const char *path, GError **error);

/* Adds the labels that are not among the names yet. */
void labelme_add_labels(const json_t *file, GPtrArray *names);

/* The embedded frame, or else the one that the file names. */
Image *labelme_frame(const json_t *file, const char *path, GError **error);

/* Larger shapes are drawn first, so that one inside another shows whichever was made first. */
Image *labelme_mask(const json_t *file, const SegmenterDesign *design, const Image *frame, GError **error);
