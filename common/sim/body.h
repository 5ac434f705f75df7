/* Transient heat conduction in a body that grows, by finite volumes around the nodes of a mesh. */
#pragma once

#include "common/sim/mesh.h"
#include "common/tasks/field/heat_source.h"
#include "common/tasks/field/material.h"

typedef struct Body Body;

/* Starts with no metal. The mesh must outlive it. With 0 for `threads`, the mesh's size decides the most that
 * it uses. Refuses a mesh and a duration that would take hours. */
Body *body_new(const Mesh *mesh, const Material *material, double ambient_k, double duration_s,
               size_t threads, GError **error);
void body_free(Body *body);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Body, body_free)

/* Fills the empty cells whose centres lie in the box. Nodes that were in metal keep their temperature, and
 * new ones start at `temperature_k`. Returns the heat that this brings. */
double body_add_metal(Body *body, const double from_mm[AXES], const double to_mm[AXES], double temperature_k);

/* The source for the step around `time_s`. It may add metal. */
typedef HeatSource SourceAt(void *context, double time_s, double step_s);

/* Runs from the body's present time, which starts at 0, in the longest equal steps that are stable. The
 * source's whole power goes into the metal that it reaches. */
void body_advance(Body *body, double to_s, SourceAt *source_at, void *context);

/* At a node, by its planes. NaN where there is no metal. */
double body_temperature_k(const Body *body, size_t x, size_t y, size_t z);

/* For both mirrored halves, above the ambient temperature. */
typedef struct {
    double source_j;
    double new_metal_j;
    double lost_j; /* from surfaces and by boiling */
    double stored_j;
} HeatLedger;

HeatLedger body_ledger(const Body *body);
