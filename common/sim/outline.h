/* The true outline of a simulated pool, which follows its heat and moves of its own accord. */
#pragma once

#include "common/base/random.h"
#include "common/sim/conditions.h"

typedef struct {
    Random random;
    const SimCondition *condition;
    double offset[MEASURE_COUNT]; /* no two welds rest at the same size */
    double growth[MEASURE_COUNT]; /* or grow quite alike */
    double wander[MEASURE_COUNT];
    double sway_turns;
    double slosh_turns;
    double slosh_hz;

    double change[MEASURE_COUNT]; /* the logarithm of each measure over its resting value */
} Outline;

/* `power` is the logarithm of the arc's power over the usual one. */
Outline outline_start(const SimCondition *condition, double power, uint64_t seed);
void outline_step(Outline *outline, double heat);

/* How a measure scales with the pool: 1 for a length, 2 for an area, 0 for a shape. */
int outline_dimension(Measure measure);
