#include "common/runtime/solve.h"

#include <math.h>
#include <string.h>

/* Always inlined, so that a constant size unrolls it. */
static inline __attribute__((always_inline)) void solve_one(size_t size, const float *a, const float *b,
                                                            float *x) {
    float work[GRAPH_MOST_SOLVED * (GRAPH_MOST_SOLVED + 1)];
    float *rows[GRAPH_MOST_SOLVED];
    for (size_t row = 0; row < size; row++) {
        rows[row] = memcpy(work + row * (size + 1), a + row * size, size * sizeof *a);
        rows[row][size] = b[row];
    }
    for (size_t pivot = 0; pivot < size; pivot++) {
        for (size_t row = pivot + 1; row < size; row++)
            if (fabsf(rows[row][pivot]) > fabsf(rows[pivot][pivot])) {
                float *larger = rows[row];
                rows[row] = rows[pivot];
                rows[pivot] = larger;
            }
        for (size_t row = pivot + 1; row < size; row++) {
            float factor = rows[row][pivot] / rows[pivot][pivot];
            for (size_t column = pivot + 1; column <= size; column++)
                rows[row][column] -= factor * rows[pivot][column];
        }
    }
    for (size_t row = size; row-- > 0;) {
        float rest = rows[row][size];
        for (size_t column = row + 1; column < size; column++)
            rest -= rows[row][column] * x[column];
        x[row] = rest / rows[row][row];
    }
}

void solve_systems(size_t count, size_t size, const float *a, const float *b, float *x) {
    for (size_t i = 0; i < count; i++, a += size * size, b += size, x += size)
        if (size == 3)
            solve_one(3, a, b, x);
        else
            solve_one(size, a, b, x);
}
