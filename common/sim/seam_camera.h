/* A simulated seam camera: it trails the torch, and sometimes misreads the seam. */
#pragma once

#include "common/tasks/melt_pool/weld.h"

typedef struct {
    double offset_mm;      /* behind the torch */
    double jitter_s;       /* the deviation of each weld's error in that delay */
    double misread_chance; /* of a neighbouring state, in each observation */
    double miss_chance;    /* of no observation at all */
} SeamCamera;

typedef struct {
    int64_t time_us; /* when the camera saw it, on the weld's clock */
    int state;
} SeamSighting;

/* What the camera reports of a labelled weld that has a steady travel speed: an array of SeamSighting, in
 * order of time. */
GArray *seam_camera_observe(const SeamCamera *camera, const Weld *weld, uint64_t seed);
