/* One wire-arc cell of a Plant: the thermal agent as a real process, and the camera that fills its folder. */
#pragma once

#include "cloud/demo/plant.h"
#include "common/sim/wall_settings.h"

typedef struct {
    const Plant *plant;
    char *name;
    char *camera_folder;
    Process *agent;
    int64_t agent_id;
    size_t walls;
} ThermalCell;

/* Enrolled and started. `group` may be NULL. */
ThermalCell *thermal_cell_new(const Plant *plant, const char *name, const char *group, GError **error);
void thermal_cell_free(ThermalCell *cell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThermalCell, thermal_cell_free)

/* Writes a recording of the wall: as simulated, or with a `camera_seed` above 0 as built in a shop and
 * filmed. */
[[nodiscard]] bool wall_record(const WallSettings *settings, uint64_t camera_seed, const char *folder,
                               GError **error);

typedef struct {
    double max_error; /* the mean over its layers, as the agent measured it live */
    int64_t release;  /* that ran its last layer */
} WallOutcome;

/* Builds and films a wall at full speed, and waits until the trainer has dealt with all its layers. */
[[nodiscard]] bool thermal_cell_build(ThermalCell *cell, const WallSettings *settings, WallOutcome *outcome,
                                      GError **error);
