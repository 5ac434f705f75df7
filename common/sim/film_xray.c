/* The keyhole's front wall is straight, and its rear wall is two parabolas that meet at the saddle point.
 * Lengths are millimetres: x along the travel, and y down from the top of the frame. */
#include "common/base/clock.h"
#include "common/sim/film_scene.h"

#include <math.h>

enum { FIRST_FEATURE = 3, FEATURES = 5, SMOOTHED_FRAMES = 15, TRACERS_IN_FLIGHT = 3 };

static const double inlet_y = 1.8, thickness = 4, front_x = 11.5;
static const double strain_per_s = 3; /* of the flow around its split */
static const double tracer_gap_s = 0.45, tracer_radius = 0.15;

typedef struct {
    double saddle_depth, saddle_offset;
    double front_run, inlet_run, outlet_run; /* how far each wall leans */
} Walls;

static Walls walls_of(const Weld *weld, size_t index) {
    double f[FEATURES] = {};
    const size_t count = MIN(index + 1, SMOOTHED_FRAMES);
    for (size_t frame = index + 1 - count; frame <= index; frame++)
        for (size_t i = 0; i < FEATURES; i++)
            f[i] += weld_frame(weld, frame).features[FIRST_FEATURE + i] / (double)count;
    return (Walls){CLAMP(f[0] / 22, 1.2, 2.9), CLAMP(f[1] / 32, 3.5, 5.5), MIN(f[2] / 1200, 2.4),
                   MIN(f[3] / 5000, 2), CLAMP(f[4] / 250, 0.4, 1.2)};
}

static Keyhole truth_of(const Walls *walls) {
    return (Keyhole){walls->saddle_depth, walls->saddle_offset, walls->front_run * thickness / 2,
                     walls->inlet_run * walls->saddle_depth * 2 / 3,
                     walls->outlet_run * (thickness - walls->saddle_depth) * 2 / 3};
}

Point film_flow_split(void) {
    return (Point){3.9, inlet_y + thickness / 2};
}

Point film_flow_velocity(Point place) {
    return (Point){-strain_per_s * (place.x - film_flow_split().x),
                   strain_per_s * (place.y - film_flow_split().y)};
}

static void paint_tracer(uint64_t seed, int64_t number, double time_s, Image *scene) {
    Random random = random_for(seed, number);
    const double pixel_mm = film_cameras[VIEW_XRAY].pixel_mm;
    const double growth = exp(strain_per_s * (time_s - (double)number * tracer_gap_s));
    const double x = film_flow_split().x + random_between(&random, 1.8, 2.2) / growth;
    const double aside = random_between(&random, 0.08, 0.25) * (number % 2 ? growth : -growth);
    if (fabs(aside) > thickness / 2 - 3 * tracer_radius)
        return;
    const long reach = lround(tracer_radius / pixel_mm) + 2;
    const Point centre = {x / pixel_mm, (film_flow_split().y + aside) / pixel_mm};
    for (long row = lround(centre.y) - reach; row < lround(centre.y) + reach; row++)
        for (long column = lround(centre.x) - reach; column < lround(centre.x) + reach; column++) {
            double distance = hypot((double)column + 0.5 - centre.x, (double)row + 0.5 - centre.y);
            scene->f32[row * (long)scene->columns + column] *=
                1 - 0.5f * coverage((float)(tracer_radius / pixel_mm - distance));
        }
}

Shot film_xray(const Weld *weld, size_t index, Keyhole *truth) {
    const Walls walls = walls_of(weld, index);
    const double pixel_mm = film_cameras[VIEW_XRAY].pixel_mm;
    Shot shot = shot_begin(VIEW_XRAY);
    for (size_t row = 0, at = 0; row < shot.mask->rows; row++) {
        const double depth = ((double)row + 0.5) * pixel_mm - inlet_y, below = depth - walls.saddle_depth;
        const double rear = front_x - walls.saddle_offset -
                            (below < 0 ? walls.inlet_run * pow(below / walls.saddle_depth, 2)
                                       : walls.outlet_run * pow(below / (thickness - walls.saddle_depth), 2));
        const double front = front_x - walls.front_run * depth / thickness;
        const bool in_plate = depth > 0 && depth < thickness;
        for (size_t column = 0; column < shot.mask->columns; column++, at++) {
            const double x = ((double)column + 0.5) * pixel_mm, inside = MIN(x - rear, front - x);
            shot.frame->f32[at] =
                in_plate ? mix(0.42f, 0.6f, coverage((float)(inside / pixel_mm / 4))) : 0.8f;
            shot.mask->u8[at] = in_plate && inside > 0;
        }
    }
    const Lens lens = {film_seed(weld, VIEW_XRAY),
                       seconds_from_us(weld->times_us[index] - weld->times_us[0])};
    for (int64_t earlier = 0; earlier < TRACERS_IN_FLIGHT; earlier++)
        paint_tracer(lens.seed, (int64_t)(lens.time_s / tracer_gap_s) - earlier, lens.time_s, shot.frame);
    shot.frame = lens_capture(&lens, shot.frame, shot.mask);
    if (truth)
        *truth = truth_of(&walls);
    return shot;
}
