/* A U-Net whose encoder has VGG16's shape, and torchvision's names for it. */
#pragma once

#include "common/graph/graph.h"

/* An image's sides are multiples of the stride. At the full width, the encoder is VGG16 itself. */
enum { VGG_BLOCKS = 5, VGG_STRIDE = 1 << (VGG_BLOCKS - 1), VGG_FULL_WIDTH = 64 };

/* From an image [rows, columns, channels] to logits [rows, columns, classes]. `width` is the first block's
 * number of channels. */
Value vgg_unet(Graph *g, Value image, size_t width, size_t classes);

/* The block of the encoder that holds a parameter, from 0; VGG_BLOCKS for the decoder's. */
size_t vgg_block_of(const char *parameter);
