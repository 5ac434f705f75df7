/* Walls and field models that are quick to make. */
#pragma once

#include "common/sim/wall.h"
#include "common/tasks/field/model.h"

/* On a grid that just holds it, of no whole number of patches. */
WallSettings small_wall(size_t layers);

/* Writes a simulated one into a scratch folder, and returns that. */
const char *small_wall_recording(const char *name, size_t layers);

FieldSequence *field_recording_load(const char *folder, GError **error);

FieldConfig *small_field_config(void);

/* Untrained, but with an output layer that is not zero. */
FieldModel *restless_field_model(const FieldConfig *config);
