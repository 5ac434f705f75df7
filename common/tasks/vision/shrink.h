/* From a frame of any size and depth to the network's input. */
#pragma once

#include "common/formats/image.h"

/* Each pixel of `small`, an image of floats, becomes the mean of what it covers. Never allocates. */
void shrink(const Image *frame, Image *small);

typedef struct {
    float mean;
    float deviation; /* not finite if a sample is not */
} Levels;

/* Brings an image of floats to mean 0 and deviation 1, so that exposure and bit depth drop out. Returns
 * what it had. */
Levels standardise(Image *image);
