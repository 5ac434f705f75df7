#include "common/sim/lens.h"

#include <math.h>

/* A haze may start in each slot of time, and lasts for one. Sizes are shares of the frame's width. */
typedef struct {
    double slot_s;
    double chance;
    double least_size, most_size;
    double most_opacity;
    float brightness;
} Haze;

static const Haze smoke = {0.6, 0.6, 0.1, 0.3, 0.55, 0.4f};
static const Haze thick_smoke = {0.35, 0.04, 0.15, 0.4, 1.6, 0.35f};
static const Haze glare = {0.12, 0.1, 0.04, 0.12, 1, 1.1f};
static const float hiding_opacity = 0.7f;
static const double spatter_chance = 0.35; /* of one more drop */
static const double flicker_hz = 37;       /* the arc's changes of polarity, as the frames sample them */

Random random_for(uint64_t seed, int64_t index) {
    Random random = random_seeded(seed);
    return random_seeded(random_bits(&random) + (uint64_t)index * 0xd1342543de82ef95U);
}

static float lattice(uint64_t seed, int x, int y) {
    uint32_t bits = (uint32_t)seed + (uint32_t)x * 0x9e3779b1U + (uint32_t)y * 0x85ebca77U;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6dU;
    bits = (bits ^ bits >> 13) * 0x297a2d39U;
    return (float)(int32_t)bits * 0x1p-31f;
}

float smooth_noise(uint64_t seed, float x, float y) {
    const int column = (int)x - (x < 0), row = (int)y - (y < 0);
    float right = x - (float)column, down = y - (float)row;
    right *= right * (3 - 2 * right);
    down *= down * (3 - 2 * down);
    return mix(mix(lattice(seed, column, row), lattice(seed, column + 1, row), right),
               mix(lattice(seed, column, row + 1), lattice(seed, column + 1, row + 1), right), down);
}

static float bell(double distance) {
    return expf((float)(-distance * distance / 2));
}

static void add_haze(const Lens *lens, const Haze *haze, uint64_t salt, Image *scene, Image *mask) {
    const double slot = floor(lens->time_s / haze->slot_s), age = lens->time_s / haze->slot_s - slot;
    Random random = random_for(lens->seed + salt, (int64_t)slot);
    if (!random_chance(&random, haze->chance))
        return;
    const double size = random_between(&random, haze->least_size, haze->most_size) * (double)scene->columns;
    const double opacity = random_between(&random, 0.5, 1) * haze->most_opacity * sin(G_PI * age);
    const double x = (random_between(&random, 0.2, 1) - 0.2 * age) * (double)scene->columns;
    const double y = random_between(&random, 0.1, 0.9) * (double)scene->rows;
    g_autofree float *across = g_new(float, scene->columns);
    for (size_t column = 0; column < scene->columns; column++)
        across[column] = bell(((double)column - x) / size);
    for (size_t row = 0; row < scene->rows; row++) {
        const float down = (float)opacity * bell(((double)row - y) / size), brightness = haze->brightness;
        float *line = scene->f32 + row * scene->columns;
        for (size_t column = 0; column < scene->columns; column++)
            line[column] = mix(line[column], brightness, MIN(down * across[column], 1));
        for (size_t column = 0; lens->hidden_class && column < scene->columns; column++)
            if (down * across[column] > hiding_opacity)
                mask->u8[row * scene->columns + column] = lens->hidden_class;
    }
}

static void add_spatter(Random *random, Image *scene) {
    double x = random_between(random, 0, (double)scene->columns),
           y = random_between(random, 0, (double)scene->rows);
    const double angle = random_between(random, 0, 2 * G_PI);
    const size_t width = 1 + random_below(random, 3);
    for (size_t length = 2 + random_below(random, 14); length > 0; length--, x += cos(angle), y += sin(angle))
        for (size_t i = 0; i < width * width && x >= 0 && y >= 0; i++) {
            size_t row = (size_t)y + i / width, column = (size_t)x + i % width;
            if (row < scene->rows && column < scene->columns)
                scene->f32[row * scene->columns + column] = 1.1f;
        }
}

Image *lens_capture(const Lens *lens, Image *scene, Image *mask) {
    Random weld = random_seeded(lens->seed), random = random_for(lens->seed, llround(lens->time_s * 1e4));
    if (lens->near_arc) {
        add_haze(lens, &smoke, 1, scene, mask);
        add_haze(lens, &thick_smoke, 2, scene, mask);
        add_haze(lens, &glare, 3, scene, mask);
    }
    while (lens->near_arc && random_chance(&random, spatter_chance))
        add_spatter(&random, scene);
    const double flicker = 0.12 * sin(2 * G_PI * flicker_hz * lens->time_s) + 0.03 * random_normal(&random);
    const float exposure = (float)(255 * random_between(&weld, 0.75, 1.05) * exp(flicker));
    const uint64_t grain = random_bits(&random);
    Image *frame = image_new(scene->rows, scene->columns, SAMPLE_U8);
    uint8_t *restrict levels = frame->u8;
    const float *light = scene->f32;
    for (int i = 0, count = (int)image_pixels(scene); i < count; i++) {
        int level = (int)(exposure * light[i] + 7 * lattice(grain, i, 0));
        levels[i] = (uint8_t)CLAMP(level, 0, 255);
    }
    image_free(scene);
    return frame;
}
