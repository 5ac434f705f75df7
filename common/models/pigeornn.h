/* PIGeoRNN: forecasts a wall's temperature field from its last frames and the torch's planned path. */
#pragma once

#include "common/graph/graph.h"

enum { PIGEORNN_CELLS = 2 };

/* These start at zero: an untrained model forecasts no change, and one that knows only simulations treats a
 * camera's frames like theirs. */
#define PIGEORNN_OUTPUT_LAYER "decoder.3"
#define PIGEORNN_ORIGIN_LAYERS "origin."

typedef struct {
    size_t patch;         /* nodes along a patch's side */
    size_t features;      /* channels of the encoder */
    size_t channels;      /* of each cell's states */
    size_t kernel;        /* of the cells' gates */
    size_t node_channels; /* of the decoder */
} PigeornnSizes;

/* Each frame is [rows, columns, 1]. Temperatures are scaled so that the ambient one is 0. */
typedef struct {
    size_t known;
    size_t ahead;
    const Value *temperature; /* the known frames */
    const Value *deposit;     /* those and the ones ahead; NULL leaves geometry out */
    const Value *source;      /* likewise, for the heat source */
    /* All ones for a camera's frames, and all zeros for simulated ones. The two can look alike until the arc
     * strikes, and then go different ways. */
    Value filmed;
    /* All ones, but all zeros where the known frames are earlier forecasts. Their trend is then left out,
     * since following it would compound their errors. */
    Value observed;
} PigeornnFrames;

/* The temperatures ahead, as [rows, columns, ahead]. */
Value pigeornn(Graph *g, const PigeornnFrames *frames, const PigeornnSizes *sizes);
