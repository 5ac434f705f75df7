/* APIDL (docs/history.md): each layer is one implicit step of the heat equation at a few points, with five
 * weight matrices and four biases attached. Temperatures u and sources s are dimensionless vectors over the
 * points. */
#pragma once

#include "common/graph/graph.h"

enum { APIDL_TABLE_SIZE = 65 };
constexpr float APIDL_TABLE_END = 3.0f;

/* A hot source drives off part of its own heat, so this share of s adds to the surface loss. */
constexpr float APIDL_SOURCE_LOSS = 0.1f;

/* A step's physics. The tables run from u = 0 to APIDL_TABLE_END. */
typedef struct {
    float conduction[APIDL_TABLE_SIZE];   /* a(u) */
    float surface_loss[APIDL_TABLE_SIZE]; /* r(u) */
} ApidlStep;

/* Its parameters are layers.N.w1 to w5, and layers.N.b1 to b4. */
Value apidl_layer(Graph *g, size_t index, Value u, Value s, const ApidlStep *step, float relaxation);

/* From u = 0 through all the steps. `sources` is [layers, points]. */
Value apidl(Graph *g, Value sources, const ApidlStep *steps, float relaxation);

/* Identity matrices and zero biases, plus normal noise of that deviation. With none, each layer is its plain
 * equation. */
Tensors *apidl_initial_weights(const Graph *g, double deviation, Random *random);
