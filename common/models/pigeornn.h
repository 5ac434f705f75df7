/* PIGeoRNN: forecasts a wall's temperature field from its last frames and the torch's planned path. */
#pragma once

#include "common/graph/graph.h"

enum { PIGEORNN_CELLS = 2 };

/* The layer that starts at zero, so that an untrained model forecasts no change. */
#define PIGEORNN_OUTPUT_LAYER "decoder.1"

typedef struct {
    size_t patch;    /* nodes along a patch's side */
    size_t features; /* channels of the encoder and the decoder */
    size_t channels; /* of each cell's states */
    size_t kernel;   /* of the cells' gates */
} PigeornnSizes;

/* Each frame is [rows, columns, 1]. Temperatures are scaled so that the ambient one is 0. */
typedef struct {
    size_t known;
    size_t ahead;
    const Value *temperature; /* the known frames */
    const Value *deposit;     /* those and the ones ahead; NULL leaves geometry out */
    const Value *source;      /* likewise, for the heat source */
} PigeornnFrames;

/* The temperatures ahead, as [rows, columns, ahead]. */
Value pigeornn(Graph *g, const PigeornnFrames *frames, const PigeornnSizes *sizes);
