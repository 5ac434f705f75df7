/* The outline of a region, to a fraction of a cell, and its measures. */
#pragma once

#include "common/tasks/vision/camera.h"
#include "common/tasks/vision/segmentation.h"

/* The closed outline of the largest patch that the classes cover together, as an array of Point in
 * millimetres. Its holes count as part of it. Empty if there is none. `classes` has a bit for each. */
GArray *contour_trace(const Segmentation *segmentation, unsigned classes, const Camera *camera);

/* The axes and the eccentricity are those of the ellipse with the same second moments. No outline gives
 * the measures of a vanishing circle. */
typedef struct {
    double major_axis;
    double minor_axis;
    double perimeter;
    double area;
    double compactness; /* perimeter² / area */
    double eccentricity;
} Region;

Region contour_measure(const GArray *contour);

/* The farthest that the outline gets that way. */
double contour_reach(const GArray *contour, Towards way);

/* Negative if the outline runs anticlockwise on the screen. */
double contour_area(const GArray *contour);
