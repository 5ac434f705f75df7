/* What `weldloop-edge thermal` needs from each task that it serves. */
#pragma once

#include "edge/agent.h"

typedef struct {
    char **paths; /* NULL-terminated; with `follow`, there is one */
    bool follow;  /* it is still growing, and the agent runs until it is stopped */
    double interlayer_c;
} ThermalInput;

typedef struct {
    const char *task;
    Loader loader;
    /* Writes CSV on standard output. The agent has a lineup by now. */
    bool (*serve)(Agent *agent, const ThermalInput *input, GError **error);
} ThermalService;

extern const ThermalService field_service;
extern const ThermalService history_service;

/* Writes the line, and fails if standard output does not take it. */
[[nodiscard]] bool thermal_show(const char *line, GError **error);
