/* How long a wall takes to cool. That is far beyond the network's horizon, so the heat equation is stepped
 * instead, on a coarser grid. */
#pragma once

#include "common/tasks/field/model.h"

enum { FIELD_LONGEST_COOLING_S = 300 };

typedef struct FieldCooling FieldCooling;

/* For frames on the grid of `shape`. The model must outlive it. */
FieldCooling *field_cooling_new(const FieldModel *model, const FieldSequence *shape);
void field_cooling_free(FieldCooling *cooling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldCooling, field_cooling_free)

/* From this frame until no node is above the target, if no more heat comes. Infinite beyond the longest time.
 */
double field_cooling_time_s(FieldCooling *cooling, const float *temperature_k, const float *deposit,
                            double target_k);

/* The index of a frame's hottest node. */
size_t field_hottest_node(const float *temperature_k, size_t nodes);
