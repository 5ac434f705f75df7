/* Where the levels of training welds lay, so that input from anywhere else can be told apart. */
#pragma once

#include "common/tasks/melt_pool/config.h"

enum { FAMILIAR_AXES = 3, FAMILIAR_CLOUDS = 32 };

/* A Gaussian. Levels move together, with a pool's size and its heat: those directions are its axes. */
typedef struct {
    float centre[MAX_FEATURES];
    float axes[FAMILIAR_AXES][MAX_FEATURES]; /* of unit length, or zero */
    float axis_spread[FAMILIAR_AXES];
    float spread[MAX_FEATURES]; /* of what the axes leave */
} Cloud;

typedef struct {
    size_t count;
    Cloud clouds[FAMILIAR_CLOUDS];
} Familiar;

/* How much wider than its ticks a cloud is made, in level units. */
typedef struct {
    float along_axes;
    float across;
} Margin;

/* Adds a cloud around `rows`, [count][width], if there is room. The rows are overwritten. */
void familiar_add(Familiar *familiar, float *rows, size_t count, size_t width, Margin margin);

/* True also while there is no cloud. `hint` keeps the cloud to try first; start it at zero. */
bool familiar_holds(const Familiar *familiar, const float *levels, size_t width, size_t *hint);

json_t *familiar_to_json(const Familiar *familiar, size_t width);
[[nodiscard]] bool familiar_from_json(const json_t *json, size_t width, Familiar *familiar, GError **error);
