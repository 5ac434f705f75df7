/* The five X-ray features of a simulated pool: its saddle point, and three flow channel areas. */
#pragma once

#include "common/sim/outline.h"

/* The logarithm of each setting over its usual value. */
typedef struct {
    double en_current;
    double ep_current;
    double ion_gas;
} ArcSettings;

/* Writes the X-ray columns of a row. */
void xray_capture(Random *random, const Outline *outline, double heat, const ArcSettings *arc,
                  float *features);
