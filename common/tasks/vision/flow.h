/* Where the flow splits: the point that tracers approach from one way and leave in two, and where their
 * speed falls to zero. */
#pragma once

#include "common/tasks/vision/tracker.h"

/* In the units of TrackPoint.place. NaN unless the tracks show such a point. */
Point flow_find_split(const GPtrArray *tracks);
