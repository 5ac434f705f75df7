/* Convolutions on our kernels, forward and back. Images are [count][rows][columns][channels], with zeros
 * around them. */
#pragma once

#include "common/kernels/kernels.h"

/* In PyTorch's layout. */
typedef struct {
    size_t inputs;
    size_t outputs;
    size_t size;
    const float *weight; /* [outputs][inputs][size][size] */
    const float *bias;   /* or NULL */
} ConvWeights;

typedef struct {
    size_t inputs;
    size_t outputs;
    size_t size;
    float *points;     /* of a 3x3 kernel, for Winograd's method */
    Packed *lines;     /* of any other: one [size * inputs, outputs] for each of its rows */
    const float *bias; /* borrowed */
} ConvLayer;

ConvLayer conv_layer_new(const ConvWeights *weights);
void conv_layer_clear(ConvLayer *layer);

/* In floats. */
size_t conv_scratch_size(const ConvLayer *layer, Images images);

/* Never allocates. `rectify` adds a ReLU. */
void conv_forward(const Kernels *kernels, const ConvLayer *layer, Images images, const float *x, float *out,
                  bool rectify, float *scratch);

/* The rest is for training, and allocates. */

void conv_once(const Kernels *kernels, const ConvWeights *weights, Images images, const float *x, float *out);

/* `out` is given. Each of the others is written, unless it is NULL. */
typedef struct {
    const float *out;
    float *x;
    float *weight;
    float *bias;
} ConvGradients;

void conv_backward(const Kernels *kernels, const ConvWeights *weights, Images images, const float *x,
                   const ConvGradients *gradients);
