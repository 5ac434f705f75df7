/* Many small linear systems at once, by elimination with pivoting. */
#pragma once

#include "common/graph/graph.h"

/* For each of `count` systems, finds x [size] with a x = b, for a [size, size]. A singular one gives values
 * that are not finite. */
void solve_systems(size_t count, size_t size, const float *a, const float *b, float *x);
