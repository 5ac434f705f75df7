/* One straight track of a laser, and the temperatures at some points along it. */
#pragma once

#include "common/base/text.h"

enum { TRACK_MOST_POINTS = 32, TRACK_MOST_SAMPLES = 1000000 };

/* The laser comes on at time 0 and position 0, and goes off at the track's end. */
typedef struct {
    double power_w;
    double speed_m_s; /* which is also mm/ms */
    double spot_um;   /* the diameter at which the intensity is 1/e² of its peak */
    double length_mm;
    size_t points;
    double position_mm[TRACK_MOST_POINTS];
} Scan;

/* Spreads the points evenly from start to end. A lone one is in the middle. */
void scan_spread_points(Scan *scan);

static inline double scan_arrival_ms(const Scan *scan, size_t point) {
    return scan->position_mm[point] / scan->speed_m_s;
}

/* Fails unless a laser could run it. */
[[nodiscard]] bool scan_check(const Scan *scan, GError **error);

typedef struct {
    char name[NAME_SIZE];
    char condition[NAME_SIZE]; /* may be empty */
    Scan scan;
    GArray *times_ms;       /* of double, rising but not always evenly */
    GArray *temperatures_k; /* of float, [sample][point]; NaN where there is no measurement */
} Track;

Track *track_new(const char *name, const Scan *scan);
void track_free(Track *track);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Track, track_free)

/* For an array that owns its tracks. */
GPtrArray *tracks_new(void);

/* Tracks `first` to `past` - 1, in an array that does not own them. */
GPtrArray *tracks_part(const GPtrArray *tracks, size_t first, size_t past);

/* NaN, which is a missing one, is possible. */
static inline bool track_temperature_is_possible(float temperature_k) {
    return !(temperature_k < 100 || temperature_k > 10000);
}

void track_append(Track *track, double time_ms, const float *temperatures_k);

static inline size_t track_samples(const Track *track) {
    return track->times_ms->len;
}

static inline const double *track_times_ms(const Track *track) {
    return (const double *)track->times_ms->data;
}

static inline const float *track_temperatures_k(const Track *track, size_t sample) {
    return (const float *)track->temperatures_k->data + sample * track->scan.points;
}

/* Fails unless it has measurements after the laser came on, and each point heats up about when the beam
 * reaches it. Otherwise a wrong unit, length or time origin would be learned. */
[[nodiscard]] bool track_check(const Track *track, GError **error);
