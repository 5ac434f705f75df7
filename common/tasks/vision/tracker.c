#include "common/tasks/vision/tracker.h"

#include "common/base/order.h"

#include <math.h>

enum { MOST_SPOTS = 1000, MOST_MISSED_FRAMES = 4, LEAST_POINTS = 8, SPEED_REACH = 3 };

/* How far a spot may be from where it was expected. An image intensifier beside an alternating arc throws the
 * whole picture to and fro by more than a tracer's size. */
static const double reach_diameters = 3;

struct Tracker {
    TrackerPlan plan;
    size_t frames;
    GPtrArray *open;
    GPtrArray *closed;
};

Tracker *tracker_new(const TrackerPlan *plan) {
    Tracker tracker = {*plan, 0, g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                       g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    return g_memdup2(&tracker, sizeof tracker);
}

void tracker_free(Tracker *tracker) {
    g_ptr_array_unref(tracker->open);
    g_ptr_array_unref(tracker->closed);
    g_free(tracker);
}

static TrackPoint *point_of(const GArray *track, size_t index) {
    return &g_array_index(track, TrackPoint, index);
}

static double distance(Point a, Point b) {
    return hypot(a.x - b.x, a.y - b.y);
}

/* Pixels a frame: the slope of the best line through some points. */
static Point slope(const GArray *track, size_t first, size_t last) {
    double middle = 0, spread = 0;
    Point sum = {};
    for (size_t i = first; i <= last; i++)
        middle += (double)point_of(track, i)->frame / (double)(last - first + 1);
    for (size_t i = first; i <= last; i++) {
        const TrackPoint *point = point_of(track, i);
        const double time = (double)point->frame - middle;
        sum = (Point){sum.x + time * point->pixel.x, sum.y + time * point->pixel.y};
        spread += time * time;
    }
    return first < last ? (Point){sum.x / spread, sum.y / spread} : (Point){};
}

static void close_track(Tracker *tracker, size_t index) {
    g_autoptr(GArray) track = g_ptr_array_steal_index(tracker->open, index);
    if (track->len < LEAST_POINTS)
        return;
    double farthest = 0;
    for (size_t i = 0, last = track->len - 1; i <= last; i++) {
        TrackPoint *point = point_of(track, i);
        /* As many points on each side, so that such swings cancel. */
        const size_t middle = CLAMP(i, 1, last - 1), reach = MIN(SPEED_REACH, MIN(middle, last - middle));
        const Point step = camera_place(&tracker->plan.camera, slope(track, middle - reach, middle + reach));
        point->velocity = (Point){step.x * tracker->plan.rate_hz, step.y * tracker->plan.rate_hz};
        farthest = fmax(farthest, distance(point->pixel, point_of(track, 0)->pixel));
    }
    if (farthest >= tracker->plan.spots.diameter_px)
        g_ptr_array_add(tracker->closed, g_steal_pointer(&track));
}

typedef struct {
    double miss;
    GArray *track;
    size_t spot;
} Match;

static int nearer_first(const void *left, const void *right) {
    return order_of(((const Match *)left)->miss, ((const Match *)right)->miss);
}

static GArray *find_matches(const Tracker *tracker, const GArray *spots) {
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(Match));
    for (size_t t = 0; t < tracker->open->len; t++) {
        GArray *track = tracker->open->pdata[t];
        const size_t last = track->len - 1;
        const TrackPoint *point = point_of(track, last);
        const Point step = slope(track, last - MIN(last / 2 * 2, SPEED_REACH + 1), last);
        const double frames = (double)(tracker->frames - point->frame);
        const Point expected = {point->pixel.x + frames * step.x, point->pixel.y + frames * step.y};
        for (size_t s = 0; s < spots->len; s++) {
            Match match = {distance(expected, g_array_index(spots, Point, s)), track, s};
            if (match.miss <= reach_diameters * tracker->plan.spots.diameter_px)
                g_array_append_val(matches, match);
        }
    }
    g_array_sort(matches, nearer_first);
    return matches;
}

static void extend(const Tracker *tracker, GArray *track, Point spot) {
    g_array_append_vals(track,
                        &(TrackPoint){tracker->frames, spot, camera_place(&tracker->plan.camera, spot)}, 1);
}

static size_t frames_missed(const Tracker *tracker, const GArray *track) {
    return tracker->frames - point_of(track, track->len - 1)->frame;
}

bool tracker_add(Tracker *tracker, const Image *frame, GError **error) {
    Camera *camera = &tracker->plan.camera;
    if (tracker->frames && (frame->rows != camera->rows || frame->columns != camera->columns))
        return FAIL(error, ERROR_INVALID, "the frame is %zux%zu, and those before it are %zux%zu",
                    frame->columns, frame->rows, camera->columns, camera->rows);
    camera->rows = frame->rows;
    camera->columns = frame->columns;
    g_autoptr(GArray) spots = spots_find(frame, &tracker->plan.spots);
    if (spots->len > MOST_SPOTS)
        return FAIL(error, ERROR_TOO_LARGE,
                    "%u spots in one frame, and the limit is %d; ask for more contrast", spots->len,
                    MOST_SPOTS);

    g_autoptr(GArray) matches = find_matches(tracker, spots);
    bool taken[MOST_SPOTS] = {};
    for (size_t i = 0; i < matches->len; i++) {
        const Match *match = &g_array_index(matches, Match, i);
        if (taken[match->spot] || frames_missed(tracker, match->track) == 0)
            continue;
        taken[match->spot] = true;
        extend(tracker, match->track, g_array_index(spots, Point, match->spot));
    }
    for (size_t t = tracker->open->len; t-- > 0;)
        if (frames_missed(tracker, tracker->open->pdata[t]) > MOST_MISSED_FRAMES)
            close_track(tracker, t);
    for (size_t s = 0; s < spots->len; s++)
        if (!taken[s]) {
            GArray *track = g_array_new(FALSE, FALSE, sizeof(TrackPoint));
            extend(tracker, track, g_array_index(spots, Point, s));
            g_ptr_array_add(tracker->open, track);
        }
    tracker->frames++;
    return true;
}

static int earlier_first(const void *left, const void *right) {
    return order_of((double)point_of(*(GArray *const *)left, 0)->frame,
                    (double)point_of(*(GArray *const *)right, 0)->frame);
}

const GPtrArray *tracker_finish(Tracker *tracker) {
    while (tracker->open->len)
        close_track(tracker, 0);
    g_ptr_array_sort(tracker->closed, earlier_first);
    return tracker->closed;
}

double track_speed(const GArray *track) {
    double sum = 0;
    for (size_t i = 0; i < track->len; i++)
        sum += distance(point_of(track, i)->velocity, (Point){});
    return sum / track->len;
}
