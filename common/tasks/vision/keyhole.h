/* The saddle point and the flow channels, from the keyhole's outline in a view from the side. The
 * definitions are ours; docs/vision.md draws them. */
#pragma once

#include "common/tasks/vision/camera.h"

typedef struct {
    double saddle_depth;  /* below the plate's inlet face */
    double saddle_offset; /* behind the inlet's front corner */
    double front_channel_area;
    double rear_inlet_channel_area;
    double rear_outlet_channel_area;
} Keyhole;

/* `contour` is an array of Point. All NaN if it is empty. */
Keyhole keyhole_measure(const GArray *contour, const Camera *camera);
