/* How each working condition shapes the pool that the camera sees. */
#pragma once

/* The independent measures of the outline. A side's perimeter follows from its area and compactness. */
typedef enum {
    POOL_LENGTH,
    POOL_WIDTH,
    POOL_TAIL,
    NEAR_AXIS,
    NEAR_AREA,
    NEAR_COMPACTNESS,
    NEAR_ROUNDNESS, /* 1 - eccentricity */
    FAR_AXIS,
    FAR_AREA,
    FAR_COMPACTNESS,
    FAR_ROUNDNESS,
    MEASURE_COUNT,
} Measure;

typedef struct {
    double tilt_deg;
    double speed_mm_s;
    double resting[MEASURE_COUNT]; /* a healthy pool, in pixels */
    double growth[MEASURE_COUNT];  /* the change of the logarithm for each unit of excess heat */
    double sway[MEASURE_COUNT];    /* the same for a slow, harmless swing that the condition brings */
    double sway_hz;
} SimCondition;

/* NULL unless `name` is one of weld_sim_conditions. */
const SimCondition *sim_condition_find(const char *name);
