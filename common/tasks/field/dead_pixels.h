/* Finds the pixels of an infrared camera that cannot be believed. */
#pragma once

#include <stddef.h>

/* Sets to NaN, and counts, those that are out of any physical range or stand out from all around them.
 * `stuck_k` starts as zeros, and remembers the value at which each pixel last stood out. */
size_t dead_pixels_mark(float *temperature_k, float *stuck_k, size_t rows, size_t columns);
