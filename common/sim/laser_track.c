#include "common/sim/laser_track.h"

#include "common/sim/body.h"
#include "common/tasks/field/sequence.h"
#include "common/tasks/history/track_frames.h"

#include <math.h>

constexpr double BLOCK_MARGIN_MM = 1.5;
enum { MARGIN_PIXELS = 8 };

#define NUMBER(section, key, member, least, most)                                                            \
    {section, key, SETTING_NUMBER, offsetof(LaserSettings, member), least, most}
#define COUNT(section, key, member, least, most)                                                             \
    {section, key, SETTING_COUNT, offsetof(LaserSettings, member), least, most}

const Setting laser_settings_table[] = {
    MATERIAL_SETTINGS(LaserSettings),
    NUMBER("laser", "least_power_w", laser.least_power_w, 0, 1e5),
    NUMBER("laser", "most_power_w", laser.most_power_w, 0, 1e5),
    NUMBER("laser", "least_speed_m_s", laser.least_speed_m_s, 1e-4, 50),
    NUMBER("laser", "most_speed_m_s", laser.most_speed_m_s, 1e-4, 50),
    NUMBER("laser", "least_spot_um", laser.least_spot_um, 1, 2e4),
    NUMBER("laser", "most_spot_um", laser.most_spot_um, 1, 2e4),
    NUMBER("laser", "absorptivity", laser.absorptivity, 0.01, 1),
    NUMBER("laser", "depth_um", laser.depth_um, 0.1, 1e4),
    NUMBER("track", "length_mm", track.length_mm, 0.1, 100),
    COUNT("track", "points", track.points, 1, TRACK_MOST_POINTS),
    NUMBER("track", "ambient_c", track.ambient_c, -50, 1000),
    COUNT("frames", "count", frames.count, 2, 10000),
    COUNT("frames", "before_laser", frames.before_laser, 0, 10000),
    NUMBER("frames", "interval_ms", frames.interval_ms, 0.001, 1000),
    NUMBER("frames", "pixel_um", frames.pixel_um, 10, 1e4),
    NUMBER("mesh", "cell_um", cell_um, 1, 1e4),
    THERMAL_CAMERA_SETTINGS(LaserSettings),
    {},
};

LaserSettings laser_settings_default(void) {
    return (LaserSettings){
        .material = material_settings_default(MATERIAL_TI64),
        .laser = {200, 400, 0.4, 1.0, 80, 120, .absorptivity = 0.35, .depth_um = 150},
        .track = {.length_mm = 2, .points = 3, .ambient_c = 25},
        .frames = {.count = 100, .before_laser = 5, .interval_ms = 0.1, .pixel_um = 25},
        .cell_um = 20,
        .camera =
            {
                .wavelength_um = 4,
                .pool_emissivity = 0.7,
                .blur_pixels = 0.7,
                .noise_k = 5,
                .noise_share = 0.02,
                .saturation_c = 3500,
                .spatter_per_frame = 0.5,
            },
    };
}

void laser_settings_clear(LaserSettings *settings) {
    settings_clear(laser_settings_table, settings);
}

static void spread(Scan *scans, size_t count, size_t member, double least, double most, Random *random) {
    for (size_t i = 0; i < count; i++) {
        double *last = (double *)((char *)&scans[i] + member);
        double *other = (double *)((char *)&scans[random_below(random, i + 1)] + member);
        *last = *other;
        *other = least + (most - least) * ((double)i + random_between(random, 0, 1)) / (double)count;
    }
}

Scan *laser_design(const LaserSettings *settings, size_t count, Random *random) {
    Scan *scans = g_new(Scan, count);
    for (size_t i = 0; i < count; i++) {
        scans[i] = (Scan){.length_mm = settings->track.length_mm, .points = settings->track.points};
        scan_spread_points(&scans[i]);
    }
    spread(scans, count, offsetof(Scan, power_w), settings->laser.least_power_w, settings->laser.most_power_w,
           random);
    spread(scans, count, offsetof(Scan, speed_m_s), settings->laser.least_speed_m_s,
           settings->laser.most_speed_m_s, random);
    spread(scans, count, offsetof(Scan, spot_um), settings->laser.least_spot_um, settings->laser.most_spot_um,
           random);
    return scans;
}

static Mesh *block_mesh(const LaserSettings *settings, const Scan *scan) {
    double cell_mm = settings->cell_um * 1e-3;
    double fine_mm = cell_mm * ceil(MAX(scan->spot_um, settings->laser.depth_um) / settings->cell_um);
    double margin_mm = MAX(BLOCK_MARGIN_MM, 10 * fine_mm);
    const struct {
        int axis;
        double from_mm;
        double direction;
    } sides[] = {{AXIS_X, scan->length_mm, 1}, {AXIS_X, 0, -1}, {AXIS_Y, 0, 1}, {AXIS_Z, 0, -1}};
    Mesh *mesh = mesh_new();
    mesh_extend(mesh, AXIS_X, scan->length_mm, cell_mm);
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        mesh_extend(mesh, sides[i].axis, sides[i].from_mm + sides[i].direction * fine_mm, cell_mm);
        mesh_extend_graded(mesh, sides[i].axis, sides[i].from_mm + sides[i].direction * margin_mm, cell_mm);
    }
    return mesh;
}

typedef struct {
    const LaserSettings *settings;
    const Scan *scan;
} Beam;

static HeatSource beam_at(void *context, double time_s, double step_s) {
    const Beam *beam = context;
    const Scan *scan = beam->scan;
    double speed_mm_s = 1000 * scan->speed_m_s;
    double share_on = CLAMP((scan->length_mm / speed_mm_s - time_s) / step_s + 0.5, 0, 1);
    double reach_mm = sqrt(1.5) * scan->spot_um / 2000;
    return (HeatSource){.power_w = share_on * beam->settings->laser.absorptivity * scan->power_w,
                        .x_mm = speed_mm_s * time_s,
                        .left_mm = reach_mm,
                        .right_mm = reach_mm,
                        .half_width_mm = reach_mm,
                        .depth_mm = beam->settings->laser.depth_um * 1e-3};
}

/* The track runs along the middle row, from column MARGIN_PIXELS on. */
static Image *view_top(const Body *body, const Mesh *mesh, double length_mm, double pixel_mm) {
    size_t top = mesh_count(mesh, AXIS_Z) - 1;
    Image *image =
        image_new(2 * MARGIN_PIXELS + 1, lround(length_mm / pixel_mm) + 2 * MARGIN_PIXELS + 1, SAMPLE_FLOAT);
    for (size_t row = 0; row < image->rows; row++)
        for (size_t column = 0; column < image->columns; column++) {
            double along = 0;
            double across = 0;
            size_t x = mesh_locate(mesh, AXIS_X, ((double)column - MARGIN_PIXELS) * pixel_mm, &along);
            size_t y = mesh_locate(mesh, AXIS_Y, fabs((double)row - MARGIN_PIXELS) * pixel_mm, &across);
            for (size_t corner = 0; corner < 4; corner++)
                image->f32[row * image->columns + column] +=
                    (float)((corner & 1 ? along : 1 - along) * (corner >> 1 ? across : 1 - across) *
                            body_temperature_k(body, x + (corner & 1), y + (corner >> 1), top));
        }
    return image;
}

Track *laser_track_film(const LaserSettings *settings, const char *name, const Scan *scan, Random *random,
                        GPtrArray *frames, GError **error) {
    Material material;
    if (!scan_check(scan, error) || !material_from_settings(&settings->material, &material, error))
        return nullptr;
    const double ambient_k = settings->track.ambient_c + ZERO_CELSIUS_K;
    const double pixel_mm = settings->frames.pixel_um * 1e-3;
    const double duration_s = (double)settings->frames.count * settings->frames.interval_ms * 1e-3;
    g_autoptr(Mesh) mesh = block_mesh(settings, scan);
    g_autoptr(Body) body = body_new(mesh, &material, ambient_k, duration_s, 0, error);
    if (!body)
        return nullptr;
    body_add_metal(body, (double[]){-INFINITY, 0, -INFINITY}, (double[]){INFINITY, INFINITY, 0}, ambient_k);
    Track *track = track_new(name, scan);
    for (size_t frame = 0; frame < settings->frames.count; frame++) {
        double time_ms =
            ((double)frame - (double)settings->frames.before_laser) * settings->frames.interval_ms;
        body_advance(body, time_ms * 1e-3, beam_at, &(Beam){settings, scan});
        g_autoptr(Image) image = view_top(body, mesh, scan->length_mm, pixel_mm);
        double beam_mm = time_ms * scan->speed_m_s;
        ThermalScene scene = {image->rows,   image->columns,
                              image->f32,    nullptr,
                              ambient_k,     beam_mm > 0 && beam_mm < scan->length_mm,
                              MARGIN_PIXELS, MARGIN_PIXELS + beam_mm / pixel_mm};
        thermal_camera_film(&settings->camera, &material, &scene, random);
        float points_k[TRACK_MOST_POINTS];
        for (size_t i = 0; i < scan->points; i++)
            points_k[i] = track_pixel_mean(image, MARGIN_PIXELS,
                                           MARGIN_PIXELS + lround(scan->position_mm[i] / pixel_mm));
        track_append(track, time_ms, points_k);
        if (frames)
            g_ptr_array_add(frames, g_steal_pointer(&image));
    }
    return track;
}
