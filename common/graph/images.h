/* Ways to move the pixels of an image [rows, columns, channels]. Each is one gather. */
#pragma once

#include "common/graph/graph.h"

/* Twice the rows and columns, by repeating pixels. */
Value graph_upsample(Graph *g, Value image);

/* Each pixel's neighbour so many rows and columns on. At the border, the nearest pixel stands in. */
Value graph_neighbours(Graph *g, Value image, int rows_on, int columns_on);

/* Each `size` by `size` pixels become one, with channels [row][column][channel]. The last row and column
 * repeat to fill the last patches. */
Value graph_patches(Graph *g, Value image, size_t size);

/* Undoes that, to an image of the given shape. */
Value graph_unpatch(Graph *g, Value patches, size_t size, Shape image);
