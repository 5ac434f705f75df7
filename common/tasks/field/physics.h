/* The wall's heat equation in its own plane, as graph fragments: the PDE loss, and a plain forecast.
 *
 *     de/dt = div(k grad T) + Q - 2q/w
 *
 * with enthalpy e, the loss q by convection and radiation, and the wall's width w. Ghost nodes along the
 * deposit's outline make each open side lose q too, and the bottom row loses hc (T - T0) to the plate. All is
 * scaled so that 1 is the heat that would warm steel through the model's range within one frame. */
#pragma once

#include "common/tasks/field/forecast.h"

/* What the equation needs besides temperatures. For n frames it is [rows, columns, term * n + frame]. */
enum { TERM_DEPOSIT, TERM_SOURCE, TERM_NEXT_SOURCE, TERM_EXPOSURE, TERM_PLATE, TERM_COUNTED, TERM_COUNT };

/* One node's terms, `stride` floats apart. It counts if it and its neighbours in space and time are solid,
 * and away from the arc. */
void field_physics_terms(const FieldModel *model, const FieldSequence *sequence, size_t frame, size_t node,
                         float *terms, size_t stride);

/* From scaled temperatures [rows, columns, n + 2], the residual of the n inner frames at the nodes that
 * count, and 0 elsewhere. */
Value field_residual(Graph *g, const FieldModel *model, Value temperatures, Value terms);

typedef struct {
    double plate_transfer_w_m2k; /* by least squares, on the bottom row */
    double residual; /* root mean square with the model's own hc; no forecast should be pushed lower */
} PhysicsFit;

/* How the true frames of these FieldSequences obey the equation. */
PhysicsFit field_physics_fit(const FieldModel *model, const GPtrArray *sequences);

/* Explicit steps of the equation from frame `now`. New metal arrives cold. It uses none of the model's
 * weights. */
FieldForecaster *field_physics_forecaster(const FieldModel *model, const FieldSequence *shape);
