#include "common/sim/conditions.h"

#include "common/sim/weld_sim.h"

const char *const weld_sim_conditions[] = {
    "nominal",         "position-change", "misalignment", "gap", "asymmetric-heat-loss",
    "wire-feed-fault", "changed-camera",  nullptr,
};

/* In the order of their names. The first and the last take their levels from the PHOENIX recordings. */
// clang-format off
static const SimCondition conditions[] = {
    /*               pool                 near side                     far side
     *               length width  tail   axis   area    compact round  axis   area   compact round */
    {.tilt_deg = 0, .speed_mm_s = 3.0,
     .resting = {    170,   47,    103,   900,   268000, 23.0,   0.10,  200,   38000, 19.8,   0.35},
     .growth  = {    0.11,  0.03,  0.20,  0,     0.18,   -0.03,  0.30,  0.05,  0.14,  0.04,   -0.18}},

    /* Gravity draws the pool out, so the same heat shows far more. */
    {.tilt_deg = 60, .speed_mm_s = 2.6,
     .resting = {    250,   40,    175,   860,   235000, 26.0,   0.07,  180,   30000, 21.0,   0.27},
     .growth  = {    0.24,  0,     0.36,  0,     0.34,   0.04,   0.45,  0.08,  0.24,  0.04,   -0.25}},

    /* The torch runs beside the joint: the far side takes the heat, and the near side closes. */
    {.tilt_deg = 0, .speed_mm_s = 3.0,
     .resting = {    175,   50,    105,   700,   165000, 22.0,   0.17,  290,   76000, 21.5,   0.24},
     .growth  = {    0.09,  0.03,  0.10,  -0.06, -0.08,  0.03,   -0.10, 0.14,  0.32,  0.05,   -0.30}},

    /* The keyhole is wide, and lets go before the pool has grown much. */
    {.tilt_deg = 0, .speed_mm_s = 3.0,
     .resting = {    135,   66,    72,    1080,  400000, 20.5,   0.20,  255,   60000, 18.5,   0.45},
     .growth  = {    0.02,  0.16,  0.04,  0.09,  0.09,   0.09,   -0.30, 0.12,  0.16,  -0.07,  0.10}},

    /* Clamps pass on one side, which heats and cools with no harm done. */
    {.tilt_deg = 0, .speed_mm_s = 3.0,
     .resting = {    200,   47,    135,   1010,  350000, 25.0,   0.08,  150,   22000, 19.0,   0.42},
     .growth  = {    0.13,  0.03,  0.18,  0,     0.08,   -0.06,  0.10,  0.12,  0.26,  0.07,   -0.18},
     .sway    = {    0,     0,     0.02,  0.06,  0.14,   0,      0.30,  0,     0,     0,      0},
     .sway_hz = 0.4},

    /* The wire arrives in surges, and a starved pool loses its tail. */
    {.tilt_deg = 0, .speed_mm_s = 3.0,
     .resting = {    140,   34,    95,    880,   250000, 23.5,   0.11,  205,   41000, 23.5,   0.20},
     .growth  = {    -0.06, -0.08, -0.18, 0.07,  0.16,   -0.03,  -0.20, 0.08,  0.20,  0.04,   0.15},
     .sway    = {    0.06,  0.05,  0.10,  0,     0,      0,      0,     0,     0,     0,      0},
     .sway_hz = 2.5},

    /* Another lens, at another angle. */
    {.tilt_deg = 0, .speed_mm_s = 3.0,
     .resting = {    325,   40,    315,   510,   126000, 20.2,   0.21,  255,   60000, 19.5,   0.42},
     .growth  = {    0.26,  0,     0.20,  0.06,  0.32,   0,      0.35,  0.07,  0.24,  0.05,   -0.35}},
};
// clang-format on

static_assert(G_N_ELEMENTS(conditions) + 1 == G_N_ELEMENTS(weld_sim_conditions));

const SimCondition *sim_condition_find(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
        if (g_str_equal(name, weld_sim_conditions[i]))
            return &conditions[i];
    return nullptr;
}
