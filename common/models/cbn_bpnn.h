/* The PHOENIX saddle network: an MLP whose outputs are modulated by the arc's settings. */
#pragma once

#include "common/graph/graph.h"

/* Parameters take the authors' names, after `prefix`. */
#define CBN_OUTPUT_LAYER "backbone.9"
#define CBN_GAIN_LAYER "condition_proj.0"

Value cbn_bpnn(Graph *g, const char *prefix, Value features, Value conditions, size_t outputs);
