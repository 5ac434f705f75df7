/* Simulated keyhole plasma welds in the PHOENIX layout: 18 features at 100 Hz, and three states. */
#pragma once

#include "common/tasks/melt_pool/weld.h"

enum { SIM_RATE_HZ = 100, SIM_FEATURE_COUNT = 18 };

typedef enum { SIM_QUASISTABLE = STATE_STABLE, SIM_NONSTATIONARY, SIM_INSTABILITY, SIM_STATE_COUNT } SimState;

/* The working conditions, NULL-terminated. The first is the nominal one. */
extern const char *const weld_sim_conditions[];

typedef enum {
    SIM_HEALTHY,   /* stays stable, through disturbances that a good model lets pass */
    SIM_RECOVERS,  /* turns nonstationary, and settles again */
    SIM_COLLAPSES, /* turns nonstationary at a random time, and collapses unless the controller acts */
} SimFate;

typedef struct {
    const char *condition; /* one of weld_sim_conditions */
    SimFate fate;
    bool starts_bad; /* nonstationary from the first frame, unless the fate is healthy */
    double duration_s;
    uint64_t seed;
} SimPlan;

/* The plan of weld number `index` in a mixed series of every fate, about `duration_s` long. */
SimPlan weld_sim_plan(const char *condition, uint64_t seed, size_t index, double duration_s);

/* A whole weld, with times from zero and true labels. */
Weld *weld_simulate(const SimPlan *plan, const char *name);

/* The first `count` welds of a mixed series, named after the condition, the seed and their place. */
GPtrArray *weld_simulate_series(const char *condition, uint64_t seed, size_t count, double duration_s);

/* One weld frame by frame, for a simulated controller to act on. */
typedef struct WeldSim WeldSim;

WeldSim *weld_sim_new(const SimPlan *plan);
void weld_sim_free(WeldSim *sim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WeldSim, weld_sim_free)

/* False once the weld is over. The frame is valid until the next call. */
bool weld_sim_step(WeldSim *sim, Frame *frame, int *state);

/* The controller acts on an alarm. That saves a pool which has not collapsed yet, and raises
 * SIGNAL_INTERVENED until the pool has settled. */
void weld_sim_intervene(WeldSim *sim);
