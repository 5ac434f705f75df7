/* Forecasts of a sequence's temperatures, by a model or by a rule to compare it with. */
#pragma once

#include "common/tasks/field/model.h"

/* One thread uses it at a time. */
typedef struct FieldForecaster {
    /* Writes the `frames` frames after frame `now`, in kelvin. It reads the temperatures up to `now`, and the
     * deposit and source beyond; past the sequence's end, its last ones hold. */
    void (*forecast)(struct FieldForecaster *self, const FieldSequence *sequence, size_t now, size_t frames,
                     float *temperature_k);
    void (*free)(struct FieldForecaster *self);
} FieldForecaster;

static inline void field_forecaster_free(FieldForecaster *forecaster) {
    if (forecaster)
        forecaster->free(forecaster);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldForecaster, field_forecaster_free)

/* Each makes one for sequences on the grid of `shape`, whose arrays are not looked at.
 * The model must outlive it. */
typedef FieldForecaster *FieldForecasterNew(const FieldModel *model, const FieldSequence *shape);

/* The network. It needs the model's known frames up to `now`, and beyond its horizon it is fed its own
 * forecasts. Never allocates. */
FieldForecaster *field_network_forecaster(const FieldModel *model, const FieldSequence *shape);

/* Nothing changes. */
FieldForecaster *field_still_forecaster(const FieldModel *model, const FieldSequence *shape);
