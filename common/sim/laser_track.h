/* Single laser tracks on a block of metal, filmed from above. docs/history.md lists the settings. */
#pragma once

#include "common/formats/image.h"
#include "common/sim/thermal_camera.h"
#include "common/tasks/history/track.h"

typedef struct {
    MaterialSettings material;
    struct {
        double least_power_w, most_power_w;
        double least_speed_m_s, most_speed_m_s;
        double least_spot_um, most_spot_um;
        double absorptivity;
        double depth_um; /* that the beam reaches, through its keyhole */
    } laser;
    struct {
        double length_mm;
        size_t points;
        double ambient_c;
    } track;
    struct {
        size_t count;
        size_t before_laser;
        double interval_ms;
        double pixel_um;
    } frames;
    double cell_um;
    ThermalCamera camera;
} LaserSettings;

extern const Setting laser_settings_table[];

/* The APIDL paper's Ti64 track of 2 mm. */
LaserSettings laser_settings_default(void);
void laser_settings_clear(LaserSettings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LaserSettings, laser_settings_clear)

/* A Latin hypercube over the three ranges: each is cut into `count` parts, and each part gets one scan. */
Scan *laser_design(const LaserSettings *settings, size_t count, Random *random);

/* Each temperature is the mean of 3 by 3 pixels. `frames`, unless NULL, takes the Images, in kelvin. */
Track *laser_track_film(const LaserSettings *settings, const char *name, const Scan *scan, Random *random,
                        GPtrArray *frames, GError **error);
