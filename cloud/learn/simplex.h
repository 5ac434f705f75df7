/* Nelder and Mead's search for the least value of a function of a few numbers. */
#pragma once

#include <stddef.h>

enum { SIMPLEX_MOST_SIZE = 8 };

typedef double SimplexCost(void *context, const double *point);

/* Moves `point` downhill in `moves` moves, the first of which are about `stride` long. */
void simplex_minimise(SimplexCost *cost, void *context, double *point, size_t size, double stride,
                      size_t moves);
