/* What a frame shows where: from a segmenter, or from a mask. */
#pragma once

#include "common/formats/image.h"

/* A grid laid over the whole frame, with each class's share of each cell. */
typedef struct {
    size_t rows;
    size_t columns;
    size_t classes;      /* with the background */
    const float *shares; /* [row][column][class] */
} Segmentation;

/* A mask is an image of 8 bits that holds each pixel's class. The caller frees the shares. */
Segmentation segmentation_from_mask(const Image *mask, size_t classes);

/* The likeliest class of each pixel, with the shares interpolated between cells. */
Image *segmentation_to_mask(const Segmentation *segmentation, size_t rows, size_t columns);
