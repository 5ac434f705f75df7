/* From a camera's pixels to the nodes of a grid. */
#pragma once

#include "common/tasks/field/frame_folder.h"
#include "common/tasks/field/torch_path.h"

typedef enum { X_RUNS_RIGHT, X_RUNS_LEFT } XDirection;

/* Where the grid lies in the picture. Pixels count from 0 at the top left. */
typedef struct {
    double pixel_width_mm;
    double pixel_height_mm;
    double corner_column; /* of the grid's first node; NaN for the picture's edge */
    double corner_row;
    XDirection x_runs;
} PictureRegion;

typedef struct {
    size_t metal;
    size_t unseen; /* of those, how many had no live pixel and took their neighbours' value */
} NodeCounts;

/* Each node in the metal gets a weighted mean of the live pixels around it that show metal at `time_s`. Air
 * gets NaN. Fails if metal lies outside the picture. */
[[nodiscard]] bool pixel_map_sample(const PictureRegion *region, const CameraFrame *frame,
                                    const TorchPath *path, const FieldGrid *grid, double time_s,
                                    float *nodes_k, NodeCounts *counts, GError **error);
