/* The inner loop of heat conduction: one explicit step of a block of nodes. Units are mm, s, J and W. */
#pragma once

#include "common/sim/mesh.h"

enum { SWEEP_NODES = 128, HEAT_LEVELS = 2048 };

/* Enthalpy is counted in levels, from the ambient temperature to boiling. The ambient is level 1 and not 0,
 * so that the faint tail of a heat wave never reaches denormal numbers, which are slow. */
constexpr float AMBIENT_LEVEL = 1.0f;
constexpr float BOILING_LEVEL = (float)HEAT_LEVELS - 1;

/* A property at each level. It is linear in between. */
typedef struct {
    float value;
    float slope;
} LevelEntry;

static inline float level_lookup(const LevelEntry *table, float level) {
    int below = (int)level;
    return table[below].value + table[below].slope * (level - (float)below);
}

/* An array for each quantity, with a node at each crossing of the mesh's planes. Where there is no metal, the
 * geometry is all zeros. */
typedef struct {
    size_t strides[AXES];
    float *levels_per_j;  /* the inverse of the node's heat capacity */
    float *capacity_j;    /* for one level */
    float *link_mm[AXES]; /* area over distance, to the next node on each axis */
    float *exposed_mm2;
    float *level;
    float *potential;      /* conductivity integrated over temperature, whose gradient is the heat flux */
    float *next_potential; /* written by a step */
    LevelEntry potentials[HEAT_LEVELS];
    LevelEntry losses[HEAT_LEVELS]; /* per area */
} HeatNodes;

/* Steps SWEEP_NODES nodes, and returns the heat that they lose from their surface or by boiling. */
float heat_sweep(const HeatNodes *nodes, size_t first, float step_s);
