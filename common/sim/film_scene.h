/* What the three views' files share. */
#pragma once

#include "common/sim/film.h"
#include "common/sim/lens.h"

extern const Camera film_cameras[VIEW_COUNT];

/* With a scene of floats in place of the frame. */
Shot shot_begin(View view);

/* Another for each weld and view. */
uint64_t film_seed(const Weld *weld, View view);
