/* An intact bead is even and finely rippled. An irregular one is lumpy, and its width wavers. A severed one
 * has a slot down its middle. Each piece shows the state that the pool had there. */
#include "common/base/clock.h"
#include "common/sim/film_scene.h"
#include "common/sim/weld_sim.h"

#include <math.h>

enum { BLOCKED_CLASS = SIM_STATE_COUNT + 1 };

static const double clamp_chance = 0.25;

struct SeamFilm {
    Weld *weld;
    double *distances_mm; /* of the torch, at each frame */
    uint64_t seed;
    float half_width_mm;
    float middle_mm;
    float ripple_mm;
    float bead_light;
    float plate_light;
    double clamp_from_mm;
    double clamp_to_mm;
};

static double speed_at(const Weld *weld, size_t frame) {
    return weld_frame(weld, MIN(frame, weld->frame_count - 1)).signals[SIGNAL_SPEED_MM_S];
}

SeamFilm *seam_film_new(const Weld *weld) {
    SeamFilm *film = g_new(SeamFilm, 1);
    *film = (SeamFilm){weld_copy(weld), g_new0(double, weld->frame_count), film_seed(weld, VIEW_SEAM)};
    for (size_t i = 1; i < weld->frame_count; i++)
        film->distances_mm[i] =
            film->distances_mm[i - 1] + (speed_at(weld, i - 1) + speed_at(weld, i)) / 2 / SIM_RATE_HZ;
    Random random = random_seeded(film->seed + 1);
    film->half_width_mm = (float)random_between(&random, 1.8, 2.6);
    film->middle_mm = (float)random_between(&random, 3.4, 4.3);
    film->ripple_mm = (float)random_between(&random, 0.4, 0.6);
    film->bead_light = (float)random_between(&random, 0.5, 0.7);
    film->plate_light = (float)random_between(&random, 0.25, 0.38);
    film->clamp_from_mm = random_between(&random, 0, film->distances_mm[weld->frame_count - 1]);
    film->clamp_to_mm =
        film->clamp_from_mm + (random_chance(&random, clamp_chance) ? random_between(&random, 0.6, 1.4) : 0);
    return film;
}

void seam_film_free(SeamFilm *film) {
    weld_free(film->weld);
    g_free(film->distances_mm);
    g_free(film);
}

static size_t weld_frame_of(size_t index) {
    return index * SIM_RATE_HZ / FILM_SEAM_RATE_HZ;
}

size_t seam_film_length(const SeamFilm *film) {
    const size_t frames = film->weld->frame_count;
    double seconds = (double)frames / SIM_RATE_HZ + (FILM_SEAM_OFFSET_MM + 2) / speed_at(film->weld, frames);
    return (size_t)ceil(seconds * FILM_SEAM_RATE_HZ);
}

int64_t seam_film_time_us(size_t index) {
    return (int64_t)index * US_PER_S / FILM_SEAM_RATE_HZ;
}

double seam_film_speed_mm_s(const SeamFilm *film, size_t index) {
    return speed_at(film->weld, weld_frame_of(index));
}

static bool is_under_clamp(const SeamFilm *film, double place_mm) {
    return place_mm >= film->clamp_from_mm && place_mm < film->clamp_to_mm;
}

bool seam_film_is_covered(const SeamFilm *film, size_t frame) {
    return is_under_clamp(film, film->distances_mm[frame]);
}

/* That of the frame at which the torch was nearest. */
static int state_at(const SeamFilm *film, double place_mm) {
    const double *distances = film->distances_mm;
    size_t before = 0, after = film->weld->frame_count - 1;
    if (place_mm < 0 || place_mm > distances[after])
        return STATE_NONE;
    while (after - before > 1) {
        size_t middle = (before + after) / 2;
        *(distances[middle] <= place_mm ? &before : &after) = middle;
    }
    return film->weld->labels[place_mm - distances[before] < distances[after] - place_mm ? before : after];
}

static void paint_column(const SeamFilm *film, size_t column, double place_mm, Shot *shot) {
    const int state = state_at(film, place_mm);
    const float x = (float)place_mm, pixel_mm = (float)film_cameras[VIEW_SEAM].pixel_mm;
    const uint64_t seed = film->seed;
    const float waver = state > SIM_QUASISTABLE ? 0.45f : 0.06f;
    const float half_width = film->half_width_mm + waver * smooth_noise(seed, x / 0.7f, 0);
    const float middle = film->middle_mm + 0.15f * smooth_noise(seed, x / 5, 10);
    const float half_slot = state == SIM_INSTABILITY ? 0.9f + 0.4f * smooth_noise(seed, x / 0.9f, 20) : -1;
    for (size_t row = 0; row < shot->mask->rows; row++) {
        const float y = ((float)row + 0.5f) * pixel_mm - middle, aside = fabsf(y) / half_width;
        float light = film->plate_light + 0.04f * smooth_noise(seed + 1, x / 6, (float)row / 2);
        if (state != STATE_NONE && aside < 1.1f) {
            float relief = state == SIM_QUASISTABLE
                               ? 0.07f * sinf(2 * (float)G_PI * (x - 0.15f * y * y) / film->ripple_mm)
                               : 0.22f * smooth_noise(seed + 2, x / 0.35f, y / 0.35f);
            light = mix(light, film->bead_light * (1 - 0.25f * aside * aside) + relief,
                        coverage((half_width - fabsf(y)) / pixel_mm));
            light = mix(light, 0.05f, coverage((half_slot - fabsf(y)) / pixel_mm));
        }
        const size_t at = row * shot->mask->columns + column;
        const bool covered = is_under_clamp(film, place_mm);
        shot->frame->f32[at] = covered ? 0.16f : light;
        shot->mask->u8[at] = covered ? BLOCKED_CLASS : aside < 1 ? (uint8_t)(state + 1) : 0;
    }
}

Shot seam_film_shoot(const SeamFilm *film, size_t index) {
    const Camera *camera = &film_cameras[VIEW_SEAM];
    const size_t frame = weld_frame_of(index), last = MIN(frame, film->weld->frame_count - 1);
    const double torch_mm =
        film->distances_mm[last] + speed_at(film->weld, last) * (double)(frame - last) / SIM_RATE_HZ;
    Shot shot = shot_begin(VIEW_SEAM);
    for (size_t column = 0; column < camera->columns; column++)
        paint_column(film, column,
                     torch_mm - FILM_SEAM_OFFSET_MM +
                         ((double)column + 0.5 - (double)camera->columns / 2) * camera->pixel_mm,
                     &shot);
    const Lens lens = {film->seed, seconds_from_us(seam_film_time_us(index)), true, BLOCKED_CLASS};
    shot.frame = lens_capture(&lens, shot.frame, shot.mask);
    return shot;
}
