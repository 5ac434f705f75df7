/* What an infrared camera makes of true temperatures. */
#pragma once

#include "common/base/random.h"
#include "common/tasks/field/material.h"

typedef struct {
    double wavelength_um;
    double pool_emissivity; /* of the liquid, as a share of the solid's, for which the camera is calibrated */
    double blur_pixels;     /* the deviation of the lens's Gaussian */
    double noise_k;         /* the deviation at every temperature */
    double noise_share;     /* and a further one, as a share of the temperature */
    double saturation_c;
    double spatter_per_frame; /* drops, while the arc is on */
} ThermalCamera;

/* Its rows of a Setting table, for a struct `Owner` with a member `ThermalCamera camera`. */
#define CAMERA_NUMBER(Owner, key, least, most)                                                               \
    {"camera", #key, SETTING_NUMBER, offsetof(Owner, camera.key), least, most}
#define THERMAL_CAMERA_SETTINGS(Owner)                                                                       \
    CAMERA_NUMBER(Owner, wavelength_um, 0.5, 20), CAMERA_NUMBER(Owner, pool_emissivity, 0.05, 2),            \
        CAMERA_NUMBER(Owner, blur_pixels, 0, 10), CAMERA_NUMBER(Owner, noise_k, 0, 100),                     \
        CAMERA_NUMBER(Owner, noise_share, 0, 0.2), CAMERA_NUMBER(Owner, saturation_c, 100, 1e4),             \
        CAMERA_NUMBER(Owner, spatter_per_frame, 0, 100)

typedef struct {
    size_t rows;
    size_t columns;
    float *temperature_k; /* the truth, which the camera's reading replaces */
    const float *fill;    /* how much of each pixel the metal covers; NULL for all of it */
    double ambient_k;     /* what covers the rest */
    bool arc_on;
    double arc_row; /* where spatter comes from */
    double arc_column;
} ThermalScene;

void thermal_camera_film(const ThermalCamera *camera, const Material *material, const ThermalScene *scene,
                         Random *random);
