/* The hidden course of a simulated pool: its excess heat, and the state that follows from it. */
#pragma once

#include "common/base/random.h"
#include "common/sim/weld_sim.h"

/* The outline answers to heat at once and the state this much later, which makes a forecast possible. */
enum { POOL_LAG_FRAMES = 12 };

typedef struct {
    Random random;
    SimFate fate;
    double onset_s;       /* the heat starts to climb */
    double turn_s;        /* the pool recovers or collapses */
    double slew_per_s;    /* how fast the heat can change */
    double swell;         /* the height of a harmless rise in heat */
    double swell_until_s; /* and its end */
    double acting_until_s;
    bool saved;
    size_t frame;
    double past_heat[POOL_LAG_FRAMES];

    double heat; /* about 0 when stable, 1 when nonstationary, and 2 or more once collapsed */
    SimState state;
    bool intervened;
} Pool;

Pool pool_start(const SimPlan *plan, uint64_t seed);
void pool_step(Pool *pool);
void pool_intervene(Pool *pool);
