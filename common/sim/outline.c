#include "common/sim/outline.h"

#include <math.h>

#include "common/sim/weld_sim.h"

static const double WANDER_TIME_S = 0.5;

/* Changes of the logarithm. */
static const struct {
    int dimension;
    double spread; /* from weld to weld */
    double wander; /* within a weld */
    double slosh;  /* for each unit of excess heat */
} measures[MEASURE_COUNT] = {
    [POOL_LENGTH] = {1, 0.02, 0.006, 0.005},    [POOL_WIDTH] = {1, 0.03, 0.020, 0.040},
    [POOL_TAIL] = {1, 0.06, 0.012, 0.020},      [NEAR_AXIS] = {1, 0.02, 0.005, 0.014},
    [NEAR_AREA] = {2, 0.03, 0.010, 0.005},      [NEAR_COMPACTNESS] = {0, 0.03, 0.015, 0.035},
    [NEAR_ROUNDNESS] = {0, 0.18, 0.040, 0.040}, [FAR_AXIS] = {1, 0.03, 0.015, 0.095},
    [FAR_AREA] = {2, 0.05, 0.025, 0.120},       [FAR_COMPACTNESS] = {0, 0.02, 0.015, 0.015},
    [FAR_ROUNDNESS] = {0, 0.08, 0.050, 0.160},
};

int outline_dimension(Measure measure) {
    return measures[measure].dimension;
}

Outline outline_start(const SimCondition *condition, double power, uint64_t seed) {
    Outline outline = {.random = random_seeded(seed), .condition = condition};
    Random *random = &outline.random;
    double size = 0.4 * power + 0.065 * random_normal(random);
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        outline.offset[i] = measures[i].dimension * size + measures[i].spread * random_normal(random);
        outline.growth[i] = condition->growth[i] * random_between(random, 0.9, 1.1);
        outline.wander[i] = random_normal(random);
    }
    outline.sway_turns = random_between(random, 0, 1);
    outline.slosh_hz = random_between(random, 14, 22);
    return outline;
}

void outline_step(Outline *outline, double heat) {
    Random *random = &outline->random;
    outline->sway_turns += outline->condition->sway_hz * random_between(random, 0.5, 1.5) / SIM_RATE_HZ;
    outline->slosh_turns += outline->slosh_hz * random_between(random, 0.8, 1.2) / SIM_RATE_HZ;
    double sway = sin(2 * G_PI * outline->sway_turns);
    double slosh = fmax(heat, 0) * sin(2 * G_PI * outline->slosh_turns);
    double memory = exp(-1 / (WANDER_TIME_S * SIM_RATE_HZ));
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        outline->wander[i] = memory * outline->wander[i] + sqrt(1 - memory * memory) * random_normal(random);
        outline->change[i] = outline->offset[i] + outline->growth[i] * heat + measures[i].slosh * slosh +
                             outline->condition->sway[i] * sway + measures[i].wander * outline->wander[i];
    }
}
