/* Three ovals, one inside the other: the molten pool, the keyhole's glowing inlet, and its dark outlet. */
#include "common/base/clock.h"
#include "common/sim/film_scene.h"

#include <math.h>

enum { AHEAD = 1, BEHIND = 2, INLET_AXIS = 8, INLET_AREA = 10, OUTLET_AXIS = 13, OUTLET_AREA = 15 };

/* In pixels. */
typedef struct {
    float x, y;
    float ahead, behind, aside;
    float rim, middle; /* brightness */
} Oval;

static void paint(const Oval *oval, uint8_t kind, Shot *shot) {
    const long rows = (long)shot->mask->rows, columns = (long)shot->mask->columns;
    const float sharpness = MIN(oval->ahead, oval->aside) / 3; /* edges blur over about 1.5 pixels */
    for (long row = MAX(0, lroundf(oval->y - oval->aside) - 3);
         row < MIN(rows, lroundf(oval->y + oval->aside) + 3); row++) {
        const float y = ((float)row + 0.5f - oval->y) / oval->aside;
        for (long column = MAX(0, lroundf(oval->x - oval->behind) - 4),
                  end = MIN(columns, lroundf(oval->x + oval->ahead) + 4);
             column < end; column++) {
            float x = (float)column + 0.5f - oval->x;
            x /= x > 0 ? oval->ahead : oval->behind;
            const float inside = 1 - x * x - y * y;
            float *light = &shot->frame->f32[row * columns + column];
            *light = mix(*light, mix(oval->rim, oval->middle, inside), coverage(inside * sharpness));
            if (inside > 0)
                shot->mask->u8[row * columns + column] = kind;
        }
    }
}

/* Rolled plate, with the bead behind the pool. */
static void paint_plate(const Oval *pool, uint64_t seed, float travelled_px, Image *scene) {
    g_autofree float *ripples = g_new(float, scene->columns);
    for (size_t column = 0; column < scene->columns; column++)
        ripples[column] = (float)column < pool->x
                              ? 0.09f + 0.04f * smooth_noise(seed, ((float)column + travelled_px) / 3, 0)
                              : 0;
    for (size_t row = 0; row < scene->rows; row++) {
        const float plate = 0.16f + 0.03f * smooth_noise(seed, 9, (float)row / 2);
        const float bead = coverage(0.85f * pool->aside - fabsf((float)row + 0.5f - pool->y));
        for (size_t column = 0; column < scene->columns; column++)
            scene->f32[row * scene->columns + column] = plate + bead * ripples[column];
    }
}

Shot film_pool(const Weld *weld, size_t index) {
    const Frame frame = weld_frame(weld, index);
    const float *f = frame.features;
    const Lens lens = {film_seed(weld, VIEW_POOL), seconds_from_us(frame.time_us - weld->times_us[0]), true};
    Random random = random_seeded(lens.seed + 1);
    const float x = (float)random_between(&random, 108, 116), y = (float)random_between(&random, 58, 70);

    /* The recordings' features are in the pixels of several cameras. These scales bring them into one view.
     */
    const float length = 0.025f * f[INLET_AXIS], width = 0.055f * f[INLET_AREA] / f[INLET_AXIS];
    const float outlet_length = MIN(0.045f * f[OUTLET_AXIS], 0.8f * length);
    const float outlet_width = MIN(0.04f * f[OUTLET_AREA] / f[OUTLET_AXIS], 0.8f * width);
    const Oval ovals[] = {
        {x, y, length + 0.22f * f[AHEAD], length + 2.7f * sqrtf(f[BEHIND]), width + 0.16f * f[AHEAD] + 3,
         0.42f, 0.58f},
        {x, y, length, length, width, 0.9f, 0.7f},
        {x - 0.1f * length, y, outlet_length, outlet_length, outlet_width, 0.12f, 0.05f},
    };
    Shot shot = shot_begin(VIEW_POOL);
    paint_plate(ovals, lens.seed, (float)(27 * lens.time_s), shot.frame);
    for (size_t i = 0; i < G_N_ELEMENTS(ovals); i++)
        paint(&ovals[i], (uint8_t)(i + 1), &shot);
    shot.frame = lens_capture(&lens, shot.frame, shot.mask);
    return shot;
}
