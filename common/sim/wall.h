/* A thin wall built by wire and arc on a base plate. */
#pragma once

#include "common/sim/body.h"
#include "common/sim/wall_settings.h"

/* The wall runs from x = 0 to its length. The first pass starts at the far end, after two idle seconds, and a
 * dwell follows every pass. */
TorchPath *wall_plan(const WallSettings *settings, GError **error);

/* The mesh that holds the path's passes, on the plate. */
Mesh *wall_mesh(const WallSettings *settings, const TorchPath *path);

/* Follows the plan. T is the mean across the wall's width. `ledgers`, unless NULL, takes a HeatLedger for
 * each frame. */
FieldSequence *wall_simulate(const WallSettings *settings, GArray *ledgers, GError **error);

/* Builds the wall with the shop's physics and uneven layers, and films it. G and S are still the plan's.
 * Air holds what the camera sees there, unless `blank_air`. */
FieldSequence *wall_film(const WallSettings *settings, uint64_t seed, bool blank_air, GError **error);
