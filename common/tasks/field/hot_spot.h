/* Whether a frame shows the heat where the path has the torch. */
#pragma once

#include "common/tasks/field/torch_path.h"

/* For the sequence's first frame. True while the arc is off or out of view. */
bool hot_spot_fits(const FieldSequence *frame, const TorchPath *path);
