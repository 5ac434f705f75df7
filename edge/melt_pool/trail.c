#include "edge/melt_pool/trail.h"

#include "common/base/clock.h"

typedef struct {
    int64_t time_us;
    double distance_mm;
    double speed_mm_s;
} Point;

struct Trail {
    double offset_mm;
    GQueue path; /* of Point, from the last one at or behind the camera up to the torch */
};

Trail *trail_new(double camera_offset_mm) {
    Trail *trail = g_new(Trail, 1);
    *trail = (Trail){camera_offset_mm, G_QUEUE_INIT};
    return trail;
}

void trail_restart(Trail *trail) {
    g_queue_clear_full(&trail->path, g_free);
}

void trail_free(Trail *trail) {
    trail_restart(trail);
    g_free(trail);
}

static double advance(Trail *trail, int64_t time_us, double speed_mm_s) {
    const Point *last = g_queue_peek_tail(&trail->path);
    if (last && time_us < last->time_us) {
        trail_restart(trail);
        last = nullptr;
    }
    Point point = {time_us, 0, speed_mm_s};
    if (last)
        point.distance_mm = last->distance_mm +
                            (last->speed_mm_s + speed_mm_s) / 2 * seconds_from_us(time_us - last->time_us);
    g_queue_push_tail(&trail->path, g_memdup2(&point, sizeof point));
    return point.distance_mm;
}

bool trail_pool_time(Trail *trail, int64_t seen_us, double speed_mm_s, int64_t *pool_us) {
    double camera_mm = advance(trail, seen_us, fabs(speed_mm_s)) - trail->offset_mm;
    const Point *after = nullptr;
    while ((after = g_queue_peek_nth(&trail->path, 1)) && after->distance_mm <= camera_mm)
        g_free(g_queue_pop_head(&trail->path));
    const Point *before = g_queue_peek_head(&trail->path);
    double ahead_mm = camera_mm - before->distance_mm;
    double pace_mm_s = ahead_mm > 0 && after ? (after->distance_mm - before->distance_mm) /
                                                   seconds_from_us(after->time_us - before->time_us)
                                             : before->speed_mm_s;
    double ahead_s = ahead_mm == 0 ? 0 : ahead_mm / pace_mm_s;
    if (!(fabs(ahead_s) < 3600))
        return false;
    *pool_us = before->time_us + us_from_seconds(ahead_s);
    return true;
}
