/* Training samples for a field model: small parts of a window, mostly around the torch. The network is
 * convolutional, so what it learns on them holds for whole frames, at a fifth of the cost. */
#pragma once

#include "common/tasks/field/model.h"

/* Kinds of window, for replay to balance. */
typedef enum { PHASE_STEADY, PHASE_SWITCHING, PHASE_COOLING, PHASE_COUNT } FieldPhase;

typedef struct {
    const FieldSequence *sequence;
    size_t now; /* the last known frame */
} FieldWindow;

FieldPhase field_window_phase(const FieldConfig *config, FieldWindow window);

/* A network on a crop, with its loss. */
typedef struct {
    const FieldModel *model;
    size_t rows;
    size_t columns;
    Graph *graph;
    FieldNetwork network;
    Value loss;
    float trust[2]; /* scales the residual, of simulated frames and of filmed ones */
} FieldCrops;

/* The crop fits each of the FieldSequences. */
FieldCrops field_crops_new(const FieldModel *model, const GPtrArray *sequences);
void field_crops_clear(FieldCrops *crops);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FieldCrops, field_crops_clear)

/* Writes sample `index` of each of the graph's inputs. */
void field_crops_draw(const FieldCrops *crops, FieldWindow window, Random *random, float *const *inputs,
                      size_t index);
