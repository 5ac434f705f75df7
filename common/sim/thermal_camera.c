#include "common/sim/thermal_camera.h"

#include "common/tasks/field/sequence.h"

#include <math.h>

constexpr double SECOND_RADIATION_CONSTANT_UM_K = 14387.77;
constexpr double SPATTER_SPREAD_PIXELS = 4.0;
constexpr double LARGEST_DROP = 0.08; /* of a pixel */
enum { SPATTER_TRIALS = 100, MOST_BLUR_REACH = 30 };

/* Planck's law, but for a constant factor. */
static float radiance_at(const ThermalCamera *camera, double temperature_k) {
    return 1 / (expf((float)(SECOND_RADIATION_CONSTANT_UM_K / (camera->wavelength_um * temperature_k))) - 1);
}

static double temperature_from(const ThermalCamera *camera, float radiance) {
    return SECOND_RADIATION_CONSTANT_UM_K / (camera->wavelength_um * logf(1 + 1 / radiance));
}

static void add_spatter(const ThermalCamera *camera, float drop_radiance, const ThermalScene *scene,
                        float *radiance, Random *random) {
    for (int trial = 0; trial < SPATTER_TRIALS; trial++) {
        if (!random_chance(random, camera->spatter_per_frame / SPATTER_TRIALS))
            continue;
        long row = lround(scene->arc_row + SPATTER_SPREAD_PIXELS * random_normal(random));
        long column = lround(scene->arc_column + SPATTER_SPREAD_PIXELS * random_normal(random));
        float size = (float)random_between(random, 0, LARGEST_DROP);
        if (row >= 0 && row < (long)scene->rows && column >= 0 && column < (long)scene->columns) {
            float *pixel = &radiance[row * scene->columns + column];
            *pixel += size * (drop_radiance - *pixel);
        }
    }
}

/* Blurs along the rows and transposes, so that two calls blur both ways. */
static void blur_across(double deviation, const float *from, long rows, long columns, float *to) {
    long reach = (long)ceil(3 * deviation);
    float weights[MOST_BLUR_REACH + 1];
    float total = weights[0] = 1;
    for (long offset = 1; offset <= reach; offset++) {
        weights[offset] = (float)exp(-0.5 * pow((double)offset / deviation, 2));
        total += 2 * weights[offset];
    }
    for (long row = 0; row < rows; row++, from += columns)
        for (long column = 0; column < columns; column++) {
            float sum = from[column];
            for (long offset = 1; offset <= reach; offset++)
                sum += weights[offset] *
                       (from[MAX(column - offset, 0)] + from[MIN(column + offset, columns - 1)]);
            to[column * rows + row] = sum / total;
        }
}

void thermal_camera_film(const ThermalCamera *camera, const Material *material, const ThermalScene *scene,
                         Random *random) {
    size_t count = scene->rows * scene->columns;
    float *pixels = scene->temperature_k;
    float background = radiance_at(camera, scene->ambient_k);
    for (size_t i = 0; i < count; i++) {
        double emitting = 1 + (camera->pool_emissivity - 1) * material_melted(material, pixels[i]);
        emitting *= scene->fill ? scene->fill[i] : 1;
        pixels[i] = background + (float)emitting * (radiance_at(camera, pixels[i]) - background);
    }
    if (scene->arc_on)
        add_spatter(camera, radiance_at(camera, material->liquidus_k), scene, pixels, random);
    g_autofree float *turned = g_new(float, count);
    blur_across(camera->blur_pixels, pixels, (long)scene->rows, (long)scene->columns, turned);
    blur_across(camera->blur_pixels, turned, (long)scene->columns, (long)scene->rows, pixels);
    for (size_t i = 0; i < count; i++) {
        double read_k = temperature_from(camera, pixels[i]);
        double shot_k = camera->noise_share * read_k;
        read_k += sqrt(camera->noise_k * camera->noise_k + shot_k * shot_k) * random_normal(random);
        pixels[i] = (float)MIN(read_k, camera->saturation_c + ZERO_CELSIUS_K);
    }
}
