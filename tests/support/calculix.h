/* A simulated wall, solved by CalculiX's finite elements instead. */
#pragma once

#include "common/sim/wall.h"

/* T in the layout of `shape`, whose nodes must be the mesh's. The bead's front must cross one cell in each
 * half frame. Latent heat must be in the specific heat. One number a step is taken from our run: the source's
 * power, less the heat that new cells bring. `solving_s` is the time that ccx ran, on one thread. */
float *calculix_simulate(const WallSettings *settings, const FieldSequence *shape, double *solving_s);
