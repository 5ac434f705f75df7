/* t-SNE (van der Maaten and Hinton, 2008) in its exact form, whose cost grows with the square of the count.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    float x;
    float y;
} MapPoint;

/* A place in the plane for each of `count` vectors, where near ones stay near. The caller frees them. */
MapPoint *tsne_map(const float *vectors, size_t count, size_t width, uint64_t seed);
