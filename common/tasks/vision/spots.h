/* Finds tracer particles: small spots that are darker than all around them. */
#pragma once

#include "common/formats/image.h"
#include "common/tasks/vision/camera.h"

typedef struct {
    double diameter_px;
    double least_contrast; /* as a share of the brightness around it */
} SpotKind;

/* An array of Point, in the frame's pixels. */
GArray *spots_find(const Image *frame, const SpotKind *kind);
