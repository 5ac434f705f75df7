/* The heat equation that APIDL unrolls: what each of its steps is given. docs/history.md derives it. */
#pragma once

#include "common/models/apidl.h"
#include "common/tasks/history/config.h"

typedef struct {
    size_t layers;
    double
        lag_ms[HISTORY_MOST_LAYERS + 1]; /* step n runs from lag n to lag n + 1 before the time asked for */
    HistoryPhysics physics;
    double melting_k;
    double capacity_j_mm3k;
    double diffusivity_mm2_ms;
    ApidlStep steps[HISTORY_MOST_LAYERS];
    double source_gain[HISTORY_MOST_LAYERS]; /* undoes what a step would take from its own source */
    float temperature_k[APIDL_TABLE_SIZE];   /* against u */
} HeatSteps;

[[nodiscard]] bool heat_steps_init(HeatSteps *steps, const HistoryConfig *config, GError **error);

/* The network's input for one time: [layers, points]. */
void heat_steps_sources(const HeatSteps *steps, const Scan *scan, double time_ms, float *sources);
