/* Pictures of a field of numbers, with their colour scale. */
#pragma once

#include "cloud/report/page.h"

typedef struct {
    double low;
    double high;
    bool diverging; /* blue through white to red; else black through red to pale yellow */
    const char *unit;
} ColourScale;

typedef struct {
    const float *values; /* row by row from the bottom; NaN is left blank */
    size_t rows;
    size_t columns;
    double aspect; /* the picture's width over its height */
} HeatMap;

/* As wide as what holds it. */
void put_heat_map(GString *page, const HeatMap *map, const ColourScale *scale, const char *label);
void put_colour_scale(GString *page, const ColourScale *scale);
