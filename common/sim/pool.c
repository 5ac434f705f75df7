#include "common/sim/pool.h"

#include <math.h>

static const double NONSTATIONARY_HEAT = 0.5;
static const double COLLAPSE_HEAT = 1.5;
static const double HARMLESS_HEAT = 0.2;
static const double BUILD_UP_S = 0.5;
static const double SHORTEST_ACTION_S = 0.3;
static const double SWELLS_PER_S = 0.25;

static double now_s(const Pool *pool) {
    return (double)pool->frame / SIM_RATE_HZ;
}

Pool pool_start(const SimPlan *plan, uint64_t seed) {
    Pool pool = {.random = random_seeded(seed), .fate = plan->fate};
    double spell_s = fmin(random_between(&pool.random, 0.9, 2.0), 0.35 * plan->duration_s);
    double ending_s = fmin(0.9, 0.3 * plan->duration_s);
    double earliest_s = fmin(0.9, 0.3 * plan->duration_s);
    pool.onset_s = random_between(&pool.random, earliest_s, plan->duration_s - spell_s - ending_s);
    pool.slew_per_s = random_between(&pool.random, 4, 7);
    if (plan->fate == SIM_HEALTHY) {
        pool.onset_s = INFINITY;
    } else if (plan->starts_bad) {
        pool.onset_s = 0;
        pool.heat = 0.9;
    }
    pool.turn_s = pool.onset_s + spell_s;
    for (size_t i = 0; i < POOL_LAG_FRAMES; i++)
        pool.past_heat[i] = pool.heat;
    return pool;
}

/* A healthy pool swells now and then just as one does before trouble, so a swell alone proves nothing. */
static double harmless_heat(Pool *pool) {
    double time_s = now_s(pool);
    if (time_s >= pool->swell_until_s && random_chance(&pool->random, SWELLS_PER_S / SIM_RATE_HZ)) {
        pool->swell = random_between(&pool->random, -HARMLESS_HEAT, HARMLESS_HEAT);
        pool->swell_until_s = time_s + random_between(&pool->random, 0.2, 0.8);
    }
    return time_s < pool->swell_until_s ? pool->swell : 0;
}

static double target_heat(Pool *pool) {
    double time_s = now_s(pool);
    double harmless = harmless_heat(pool);
    if (pool->saved || time_s < pool->onset_s - BUILD_UP_S)
        return harmless;
    if (time_s < pool->onset_s)
        return HARMLESS_HEAT * (1 - (pool->onset_s - time_s) / BUILD_UP_S);
    if (time_s < pool->turn_s)
        return 0.9 + 0.2 * (time_s - pool->onset_s) / (pool->turn_s - pool->onset_s);
    if (pool->fate == SIM_RECOVERS)
        return harmless;
    return 2.6 - 0.6 * exp((pool->turn_s - time_s) / 2);
}

void pool_step(Pool *pool) {
    double *slot = &pool->past_heat[pool->frame % POOL_LAG_FRAMES];
    double felt_heat = *slot;
    double limit = pool->slew_per_s / SIM_RATE_HZ;
    pool->heat += fmax(-limit, fmin(limit, 0.3 * (target_heat(pool) - pool->heat)));
    *slot = pool->heat;

    if (felt_heat >= COLLAPSE_HEAT && !pool->saved)
        pool->state = SIM_INSTABILITY;
    else
        pool->state = felt_heat >= NONSTATIONARY_HEAT ? SIM_NONSTATIONARY : SIM_QUASISTABLE;
    bool settling = pool->intervened && pool->saved && felt_heat > HARMLESS_HEAT;
    pool->intervened = settling || now_s(pool) < pool->acting_until_s;
    pool->frame++;
}

void pool_intervene(Pool *pool) {
    pool->acting_until_s = now_s(pool) + SHORTEST_ACTION_S;
    /* Acting on a false alarm does nothing about trouble that is still to come. */
    if (now_s(pool) >= pool->onset_s && pool->state != SIM_INSTABILITY)
        pool->saved = true;
}
