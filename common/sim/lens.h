/* What lies between a simulated scene and its frame: smoke, glare, spatter, exposure flicker and noise. Each
 * follows from the seed and the time alone, so frames can be drawn in any order. */
#pragma once

#include "common/base/random.h"
#include "common/formats/image.h"

typedef struct {
    uint64_t seed;
    double time_s;
    bool near_arc;        /* without it there is only flicker and noise */
    uint8_t hidden_class; /* for the mask, where smoke or glare hides the scene; 0 leaves it as it is */
} Lens;

/* `scene` holds floats from 0 to 1, and is used up. The frame has 8 bits. */
Image *lens_capture(const Lens *lens, Image *scene, Image *mask);

/* The same numbers for the same seed and index. */
Random random_for(uint64_t seed, int64_t index);

/* From -1 to 1, and smooth over a distance of 1. */
float smooth_noise(uint64_t seed, float x, float y);

/* How much of a pixel lies inside an edge, whose signed distance from its centre is given. */
static inline float coverage(float inside_px) {
    return CLAMP(inside_px + 0.5f, 0, 1);
}

static inline float mix(float from, float to, float share) {
    return from + share * (to - from);
}
