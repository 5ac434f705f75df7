/* 3x3 weights to and from the 36 points that the Winograd kernels use. Only for conv.c. */
#pragma once

#include "common/runtime/conv.h"

/* Zeros, laid out as Winograd.points. Free them with g_aligned_free(). */
float *winograd_points_new(size_t inputs, size_t outputs);

/* Reversed, they map a result's gradient to that of x. */
float *winograd_points_from(const ConvWeights *weights, bool reversed);

/* From the points' gradient to that of the weights, in PyTorch's layout. */
void winograd_weight_gradient(const float *points, size_t inputs, size_t outputs, float *gradient);
