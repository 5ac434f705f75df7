#include "common/sim/weld_sim.h"

#include <math.h>

#include "common/sim/pool.h"
#include "common/sim/pool_camera.h"
#include "common/sim/xray.h"

struct WeldSim {
    Random random;
    size_t frame_count;
    ArcSettings arc;
    Pool pool;
    Outline outline;
    PoolCamera camera;
    float features[SIM_FEATURE_COUNT];
    float signals[SIGNAL_COUNT];
};

SimPlan weld_sim_plan(const char *condition, uint64_t seed, size_t index, double duration_s) {
    /* A cycle, so that even a short series holds every kind. Its length is prime, so that every second, third
     * or fifth weld does too. */
    static const SimPlan cycle[] = {
        {.fate = SIM_COLLAPSES},
        {.fate = SIM_RECOVERS},
        {.fate = SIM_COLLAPSES},
        {.fate = SIM_HEALTHY},
        {.fate = SIM_COLLAPSES, .starts_bad = true},
        {.fate = SIM_COLLAPSES},
        {.fate = SIM_RECOVERS},
    };
    Random series = random_seeded(seed);
    Random random = random_seeded(random_bits(&series) ^ ((uint64_t)g_str_hash(condition) << 32) ^ index);
    SimPlan plan = cycle[index % G_N_ELEMENTS(cycle)];
    plan.condition = condition;
    plan.duration_s = duration_s * random_between(&random, 0.85, 1.15);
    plan.seed = random_bits(&random);
    return plan;
}

static void set_up_arc(WeldSim *sim, const SimCondition *condition) {
    Random *random = &sim->random;
    sim->arc.en_current = random_between(random, -0.08, 0.08);
    sim->arc.ep_current = random_between(random, -0.08, 0.08);
    sim->arc.ion_gas = random_between(random, -0.15, 0.15);
    sim->signals[SIGNAL_EN_CURRENT_A] = (float)(150 * exp(sim->arc.en_current));
    sim->signals[SIGNAL_EP_CURRENT_A] = (float)(120 * exp(sim->arc.ep_current));
    sim->signals[SIGNAL_ION_GAS_L_MIN] = (float)(1.5 * exp(sim->arc.ion_gas));
    sim->signals[SIGNAL_SPEED_MM_S] = (float)(condition->speed_mm_s * random_between(random, 0.95, 1.05));
    sim->signals[SIGNAL_TILT_DEG] = (float)(condition->tilt_deg + random_between(random, -2, 2));
}

WeldSim *weld_sim_new(const SimPlan *plan) {
    const SimCondition *condition = sim_condition_find(plan->condition);
    g_assert(condition);
    WeldSim *sim = g_new0(WeldSim, 1);
    sim->random = random_seeded(plan->seed);
    sim->frame_count = (size_t)lround(plan->duration_s * SIM_RATE_HZ);
    set_up_arc(sim, condition);
    sim->signals[SIGNAL_SEGMENTER] = sim->signals[SIGNAL_CALIBRATION] = NAN;
    double power = 0.8 * sim->arc.en_current + 0.2 * sim->arc.ep_current;
    sim->pool = pool_start(plan, random_bits(&sim->random));
    sim->outline = outline_start(condition, power, random_bits(&sim->random));
    sim->camera = pool_camera_start(random_bits(&sim->random));
    return sim;
}

void weld_sim_free(WeldSim *sim) {
    g_free(sim);
}

bool weld_sim_step(WeldSim *sim, Frame *frame, int *state) {
    if (sim->pool.frame == sim->frame_count)
        return false;
    *frame = (Frame){
        .time_us = (int64_t)sim->pool.frame * G_USEC_PER_SEC / SIM_RATE_HZ,
        .features = sim->features,
        .signals = sim->signals,
    };
    pool_step(&sim->pool);
    outline_step(&sim->outline, sim->pool.heat);
    if (pool_camera_capture(&sim->camera, &sim->outline, sim->features))
        xray_capture(&sim->random, &sim->outline, sim->pool.heat, &sim->arc, sim->features);
    sim->signals[SIGNAL_INTERVENED] = sim->pool.intervened;
    *state = sim->pool.state;
    return true;
}

void weld_sim_intervene(WeldSim *sim) {
    pool_intervene(&sim->pool);
}

Weld *weld_simulate(const SimPlan *plan, const char *name) {
    g_autoptr(WeldSim) sim = weld_sim_new(plan);
    Weld *weld = weld_new(name, plan->condition, SIM_FEATURE_COUNT);
    Frame frame;
    int state;
    while (weld_sim_step(sim, &frame, &state))
        weld_append(weld, &frame, state);
    return weld;
}

GPtrArray *weld_simulate_series(const char *condition, uint64_t seed, size_t count, double duration_s) {
    GPtrArray *welds = weld_array_new();
    for (size_t i = 0; i < count; i++) {
        SimPlan plan = weld_sim_plan(condition, seed, i, duration_s);
        g_autofree char *name = g_strdup_printf("%s-%" G_GUINT64_FORMAT "-%03zu", condition, seed, i + 1);
        g_ptr_array_add(welds, weld_simulate(&plan, name));
    }
    return welds;
}
