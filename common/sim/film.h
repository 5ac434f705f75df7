/* A simulated weld as its cameras see it, with the true masks. */
#pragma once

#include "common/tasks/melt_pool/weld.h"
#include "common/tasks/vision/examples.h"
#include "common/tasks/vision/keyhole.h"

typedef enum { VIEW_POOL, VIEW_SEAM, VIEW_XRAY, VIEW_COUNT } View;

extern const char *const view_names[];

enum { FILM_SEAM_OFFSET_MM = 12, FILM_SEAM_RATE_HZ = 10 };

/* The view's classes and camera, with a network that suits it. */
SegmenterDesign *film_design(View view);

typedef struct {
    Image *frame;
    Image *mask;
} Shot;

void shot_clear(Shot *shot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shot, shot_clear)

/* The pool from above, shaped by the frame's camera features. */
Shot film_pool(const Weld *weld, size_t index);

/* The seam that the weld's labels and travel speeds leave behind. The camera starts at arc-on, and runs on
 * at the last speed until it has passed the seam's end. Times count from the weld's first frame. */
typedef struct SeamFilm SeamFilm;

SeamFilm *seam_film_new(const Weld *weld);
void seam_film_free(SeamFilm *film);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SeamFilm, seam_film_free)

size_t seam_film_length(const SeamFilm *film);
int64_t seam_film_time_us(size_t index);
double seam_film_speed_mm_s(const SeamFilm *film, size_t index);
Shot seam_film_shoot(const SeamFilm *film, size_t index);

/* Whether a clamp hides the piece of seam that a frame of the weld left. */
bool seam_film_is_covered(const SeamFilm *film, size_t frame);

/* The keyhole from the side, shaped by the weld's X-ray features. Tracers flow towards the rear wall and
 * split there. `truth` may be NULL. */
Shot film_xray(const Weld *weld, size_t index, Keyhole *truth);

/* That flow, in millimetres of the frame and per second. */
Point film_flow_split(void);
Point film_flow_velocity(Point place);

/* Single frames of many welds, of every condition and state. */
GPtrArray *film_examples(View view, uint64_t seed, size_t count);
