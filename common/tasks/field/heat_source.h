/* Goldak's double ellipsoid. Along each axis it falls as exp(-3 (distance / reach)^2). */
#pragma once

typedef struct {
    double power_w; /* what enters the metal */
    double x_mm;    /* its centre, on the metal's top face */
    double z_mm;
    double left_mm; /* its reach towards lower x */
    double right_mm;
    double half_width_mm;
    double depth_mm;
} HeatSource;

/* The depth of a source that heats only the surface. */
constexpr double HEAT_SOURCE_SURFACE_MM = 1e-4;

/* Beyond this many reaches there is less than a millionth of the heat. */
constexpr double HEAT_SOURCE_REACHES = 2.0;

/* The share of one axis's profile that lies between two offsets from the centre, for a source that reaches
 * `below` towards negative offsets and `above` towards positive ones. */
double heat_source_share(double below, double above, double from, double to);
