#include "common/sim/heat_sweep.h"

#include <math.h>

/* Copying whole entries, in a loop of their own, is much faster than gathering their parts into vectors. */
static inline void look_up(const LevelEntry *table, const float *level, float *restrict found) {
    int below[SWEEP_NODES];
    LevelEntry entries[SWEEP_NODES];
    for (size_t i = 0; i < SWEEP_NODES; i++)
        below[i] = (int)fminf(level[i], BOILING_LEVEL);
#pragma GCC unroll 8
    for (size_t i = 0; i < SWEEP_NODES; i++)
        memcpy(&entries[i], &table[below[i]], sizeof *entries);
    for (size_t i = 0; i < SWEEP_NODES; i++)
        found[i] = entries[i].value + entries[i].slope * (level[i] - (float)below[i]);
}

#if defined(__x86_64__) && !defined(__clang__) /* Clang wants the clones in every declaration */
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
float heat_sweep(const HeatNodes *nodes, size_t first, float step_s) {
    const ptrdiff_t y = (ptrdiff_t)nodes->strides[AXIS_Y];
    const ptrdiff_t z = (ptrdiff_t)nodes->strides[AXIS_Z];
    const float *link_x = nodes->link_mm[AXIS_X] + first;
    const float *link_y = nodes->link_mm[AXIS_Y] + first;
    const float *link_z = nodes->link_mm[AXIS_Z] + first;
    const float *exposed_mm2 = nodes->exposed_mm2 + first;
    const float *levels_per_j = nodes->levels_per_j + first;
    const float *capacity_j = nodes->capacity_j + first;
    const float *potential = nodes->potential + first;
    float *level = nodes->level + first;
    float loss_w_mm2[SWEEP_NODES];
    look_up(nodes->losses, level, loss_w_mm2);
    float lost_j = 0;
#pragma omp simd reduction(+ : lost_j)
    for (ptrdiff_t i = 0; i < SWEEP_NODES; i++) {
        float here = potential[i];
        float inflow_w = link_x[i] * (potential[i + 1] - here) + link_x[i - 1] * (potential[i - 1] - here) +
                         link_y[i] * (potential[i + y] - here) + link_y[i - y] * (potential[i - y] - here) +
                         link_z[i] * (potential[i + z] - here) + link_z[i - z] * (potential[i - z] - here);
        float loss_w = exposed_mm2[i] * loss_w_mm2[i];
        float reached = level[i] + step_s * levels_per_j[i] * (inflow_w - loss_w);
        float kept = fminf(reached, BOILING_LEVEL);
        lost_j += step_s * loss_w + (reached - kept) * capacity_j[i];
        level[i] = kept;
    }
    look_up(nodes->potentials, level, nodes->next_potential + first);
    return lost_j;
}
