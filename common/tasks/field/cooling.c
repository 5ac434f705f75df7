#include "common/tasks/field/cooling.h"

#include "common/tasks/field/physics.h"

#include <math.h>

/* Nodes are merged up to this spacing. The cost falls with its fourth power. */
static const double coarse_mm = 2.5;

enum { FRAMES_AT_ONCE = 32 };

struct FieldCooling {
    FieldGrid fine;
    size_t rows_merged;
    size_t columns_merged;
    FieldSequence *coarse; /* one frame */
    FieldForecaster *physics;
    float *forecast_k;
};

FieldCooling *field_cooling_new(const FieldModel *model, const FieldSequence *shape) {
    const FieldGrid *fine = &shape->grid;
    FieldCooling *cooling = g_new(FieldCooling, 1);
    *cooling = (FieldCooling){*fine, MAX(1, (size_t)(coarse_mm / fine->row_spacing_mm)),
                              MAX(1, (size_t)(coarse_mm / fine->column_spacing_mm))};
    FieldSequence coarse = *shape;
    coarse.frames = 1;
    coarse.grid = (FieldGrid){(fine->rows - 1) / cooling->rows_merged + 1,
                              (fine->columns - 1) / cooling->columns_merged + 1,
                              fine->row_spacing_mm * (double)cooling->rows_merged,
                              fine->column_spacing_mm * (double)cooling->columns_merged};
    cooling->coarse = field_sequence_new(&coarse, nullptr);
    cooling->physics = field_physics_forecaster(model, cooling->coarse);
    cooling->forecast_k = g_new(float, FRAMES_AT_ONCE *field_grid_nodes(&coarse.grid));
    return cooling;
}

void field_cooling_free(FieldCooling *cooling) {
    if (!cooling)
        return;
    field_forecaster_free(cooling->physics);
    field_sequence_free(cooling->coarse);
    g_free(cooling->forecast_k);
    g_free(cooling);
}

size_t field_hottest_node(const float *temperature_k, size_t nodes) {
    size_t hottest = 0;
    for (size_t node = 1; node < nodes; node++)
        hottest = temperature_k[node] > temperature_k[hottest] ? node : hottest;
    return hottest;
}

/* A coarse node stands for the fine ones beneath it, so the bottom row stays the plate's alone. */
static void coarsen(FieldCooling *cooling, const float *temperature_k, const float *deposit) {
    FieldSequence *coarse = cooling->coarse;
    for (size_t node = 0; node < field_grid_nodes(&coarse->grid); node++) {
        size_t top = node / coarse->grid.columns * cooling->rows_merged;
        size_t left = node % coarse->grid.columns * cooling->columns_merged;
        float count = 0;
        float metal = 0;
        float sum_k = 0;
        for (size_t row = top + 1 - MIN(top + 1, cooling->rows_merged); row <= top; row++)
            for (size_t column = left; column < MIN(left + cooling->columns_merged, cooling->fine.columns);
                 column++) {
                size_t at = row * cooling->fine.columns + column;
                count++;
                metal += deposit[at];
                sum_k += deposit[at] * temperature_k[at];
            }
        coarse->deposit[node] = 2 * metal >= count ? 1 : 0;
        coarse->temperature_k[node] = coarse->deposit[node] > 0 ? sum_k / metal : (float)coarse->ambient_k;
    }
}

double field_cooling_time_s(FieldCooling *cooling, const float *temperature_k, const float *deposit,
                            double target_k) {
    FieldSequence *coarse = cooling->coarse;
    const size_t nodes = field_grid_nodes(&coarse->grid);
    coarsen(cooling, temperature_k, deposit);
    const float *frame_k = coarse->temperature_k;
    for (size_t frame = 0; (double)frame * coarse->interval_s <= FIELD_LONGEST_COOLING_S; frame++) {
        if (frame_k[field_hottest_node(frame_k, nodes)] <= target_k)
            return (double)frame * coarse->interval_s;
        if (frame % FRAMES_AT_ONCE == 0) {
            memmove(coarse->temperature_k, frame_k, nodes * sizeof(float));
            cooling->physics->forecast(cooling->physics, coarse, 0, FRAMES_AT_ONCE, cooling->forecast_k);
        }
        frame_k = cooling->forecast_k + frame % FRAMES_AT_ONCE * nodes;
    }
    return INFINITY;
}
