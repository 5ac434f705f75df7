/* Small models and simulated welds for tests. */
#pragma once

#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/model.h"

void fill_normal(float *values, size_t count, Random *random);

/* Copies, as from a cell that does not report the arc's settings. */
GPtrArray *welds_without_arc(const GPtrArray *welds);

/* Writes each weld as NAME.csv into a new scratch folder, and returns the folder. */
const char *save_welds(const char *folder, const GPtrArray *welds);

/* The default schema, with a network that trains in a second or two. */
Config *small_config(void);

/* With random weights, and scaling that fits simulated welds. */
Model *untrained_model(const Config *config);
