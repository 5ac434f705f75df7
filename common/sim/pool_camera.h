/* The 13 camera features of an outline, with the faults of a real camera and its segmentation. */
#pragma once

#include "common/sim/outline.h"

typedef struct {
    Random random;
    double zoom; /* a logarithm; a knock changes it for good */
    int glare_frames;
    Measure glare_measure;
    double glare;
    int dropout_frames;
    bool has_frame;
} PoolCamera;

PoolCamera pool_camera_start(uint64_t seed);

/* Writes the camera's columns of a row. Returns false, and leaves the row as it was, when the camera repeats
 * its last frame. */
bool pool_camera_capture(PoolCamera *camera, const Outline *outline, float *features);
