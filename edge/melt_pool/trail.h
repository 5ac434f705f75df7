/* The seam camera trails the torch. This finds when the piece of seam that it sees now was the pool. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Trail Trail;

Trail *trail_new(double camera_offset_mm);
void trail_free(Trail *trail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trail, trail_free)

/* For a new weld. */
void trail_restart(Trail *trail);

/* Takes the travel speed at each observation, in order, and integrates the path. The speed before the
 * first is taken to be the first's. False if the torch has stood still so far. */
bool trail_pool_time(Trail *trail, int64_t seen_us, double speed_mm_s, int64_t *pool_us);
