#include "common/sim/pool_camera.h"

#include <math.h>

#include "common/sim/weld_sim.h"

enum { NEAR_COLUMN = 8, FAR_COLUMN = 13 };

/* Chances in each frame. */
static const double REPEAT_CHANCE = 0.01;
static const double SPIKE_CHANCE = 0.003; /* for each measure */
static const double DROPOUT_CHANCE = 0.002;
static const double GLARE_CHANCE = 0.003;
static const double KNOCK_CHANCE = 0.0005;

/* The deviation of each logarithm from frame to frame. */
static const double noise[MEASURE_COUNT] = {
    [POOL_LENGTH] = 0.030, [POOL_WIDTH] = 0.130,       [POOL_TAIL] = 0.070,      [NEAR_AXIS] = 0.013,
    [NEAR_AREA] = 0.016,   [NEAR_COMPACTNESS] = 0.030, [NEAR_ROUNDNESS] = 0.070, [FAR_AXIS] = 0.030,
    [FAR_AREA] = 0.045,    [FAR_COMPACTNESS] = 0.025,  [FAR_ROUNDNESS] = 0.130,
};

PoolCamera pool_camera_start(uint64_t seed) {
    return (PoolCamera){.random = random_seeded(seed)};
}

static void advance_faults(PoolCamera *camera) {
    Random *random = &camera->random;
    camera->glare_frames = MAX(0, camera->glare_frames - 1);
    camera->dropout_frames = MAX(0, camera->dropout_frames - 1);
    if (random_chance(random, GLARE_CHANCE)) {
        camera->glare_frames = 4 + (int)random_below(random, 12);
        camera->glare_measure = (Measure)random_below(random, MEASURE_COUNT);
        camera->glare = random_between(random, 2, 4) * noise[camera->glare_measure];
    }
    if (random_chance(random, DROPOUT_CHANCE))
        camera->dropout_frames = 1 + (int)random_below(random, 2);
    if (random_chance(random, KNOCK_CHANCE))
        camera->zoom = random_between(random, -0.015, 0.015);
}

static double read_measure(PoolCamera *camera, const Outline *outline, Measure measure) {
    Random *random = &camera->random;
    double error = outline_dimension(measure) * camera->zoom + noise[measure] * random_normal(random);
    if (camera->glare_frames > 0 && measure == camera->glare_measure)
        error += camera->glare;
    if (random_chance(random, SPIKE_CHANCE))
        error += random_between(random, -0.4, 0.4);
    return outline->condition->resting[measure] * exp(outline->change[measure] + error);
}

/* `side` holds axis, area, compactness and roundness. Axes come in steps of four pixels, as recorded. */
static void write_side(const double *side, float *columns) {
    columns[0] = (float)(4 * round(side[0] / 4));
    columns[1] = (float)sqrt(side[1] * side[2]);
    columns[2] = (float)(round(2 * side[1]) / 2);
    columns[3] = (float)side[2];
    columns[4] = (float)fmax(0, 1 - side[3]);
}

bool pool_camera_capture(PoolCamera *camera, const Outline *outline, float *features) {
    advance_faults(camera);
    if (random_chance(&camera->random, REPEAT_CHANCE) && camera->has_frame)
        return false;
    camera->has_frame = true;

    double seen[MEASURE_COUNT];
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        seen[measure] = read_measure(camera, outline, measure);
    features[0] = (float)seen[POOL_LENGTH];
    features[1] = (float)round(seen[POOL_WIDTH]);
    features[2] = (float)seen[POOL_TAIL];

    static const double speck[] = {8, 60, 17, 1}; /* what segmentation finds when it loses a side */
    write_side(&seen[NEAR_AXIS], features + NEAR_COLUMN);
    write_side(camera->dropout_frames > 0 ? speck : &seen[FAR_AXIS], features + FAR_COLUMN);
    return true;
}
