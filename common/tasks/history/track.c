#include "common/tasks/history/track.h"

#include <math.h>

constexpr double LEAST_RISE_K = 200.0;

void scan_spread_points(Scan *scan) {
    for (size_t i = 0; i < scan->points; i++)
        scan->position_mm[i] =
            scan->length_mm * (scan->points > 1 ? (double)i / (double)(scan->points - 1) : 0.5);
}

static bool check_range(const char *name, double value, double least, double most, const char *unit,
                        GError **error) {
    return (value >= least && value <= most) ||
           FAIL(error, ERROR_INVALID, "the %s is %g %s, and must be from %g to %g", name, value, unit, least,
                most);
}

bool scan_check(const Scan *scan, GError **error) {
    if (scan->speed_m_s == 0)
        return FAIL(error, ERROR_INVALID,
                    "the speed is 0, and a beam that stands still never finishes its track");
    bool sound = check_range("power", scan->power_w, 0, 1e5, "W", error) &&
                 check_range("speed", scan->speed_m_s, 1e-4, 50, "m/s", error) &&
                 check_range("spot size", scan->spot_um, 1, 2e4, "µm", error) &&
                 check_range("track's length", scan->length_mm, 0.01, 1e4, "mm", error);
    for (size_t i = 0; sound && i < scan->points; i++)
        sound = check_range("position of a point", scan->position_mm[i], 0, scan->length_mm * 1.000001, "mm",
                            error);
    return sound;
}

Track *track_new(const char *name, const Scan *scan) {
    Track *track = g_new(Track, 1);
    *track = (Track){.scan = *scan,
                     .times_ms = g_array_new(false, false, sizeof(double)),
                     .temperatures_k = g_array_new(false, false, sizeof(float))};
    g_strlcpy(track->name, name, NAME_SIZE);
    return track;
}

void track_free(Track *track) {
    if (!track)
        return;
    g_array_unref(track->times_ms);
    g_array_unref(track->temperatures_k);
    g_free(track);
}

GPtrArray *tracks_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)track_free);
}

GPtrArray *tracks_part(const GPtrArray *tracks, size_t first, size_t past) {
    GPtrArray *part = g_ptr_array_new();
    for (size_t i = first; i < past; i++)
        g_ptr_array_add(part, tracks->pdata[i]);
    return part;
}

void track_append(Track *track, double time_ms, const float *temperatures_k) {
    g_array_append_val(track->times_ms, time_ms);
    g_array_append_vals(track->temperatures_k, temperatures_k, track->scan.points);
}

static bool check_point_timing(const Track *track, size_t point, GError **error) {
    const Scan *scan = &track->scan;
    float coldest_k = INFINITY;
    float hottest_k = 0;
    for (size_t sample = 0; sample < track_samples(track); sample++) {
        coldest_k = fminf(coldest_k, track_temperatures_k(track, sample)[point]);
        hottest_k = fmaxf(hottest_k, track_temperatures_k(track, sample)[point]);
    }
    if (hottest_k - coldest_k < LEAST_RISE_K)
        return true;
    /* It passes half its rise between these two times. */
    double cold_ms = -INFINITY;
    size_t hot = 0;
    for (; !(track_temperatures_k(track, hot)[point] > (coldest_k + hottest_k) / 2); hot++)
        if (!isnan(track_temperatures_k(track, hot)[point]))
            cold_ms = track_times_ms(track)[hot];
    double hot_ms = track_times_ms(track)[hot];
    double arrival_ms = scan_arrival_ms(scan, point);
    double slack_ms = 2e-3 * scan->spot_um / scan->speed_m_s + 0.05 * arrival_ms;
    if (arrival_ms >= cold_ms - slack_ms && arrival_ms <= hot_ms + slack_ms)
        return true;
    return FAIL(
        error, ERROR_INVALID,
        "point %zu heats up at %.3g ms, and at %g m/s the beam reaches it, %g mm along, at %.3g ms; check the "
        "speed, the track's length, and that the laser comes on at time 0",
        point + 1, hot_ms, scan->speed_m_s, scan->position_mm[point], arrival_ms);
}

bool track_check(const Track *track, GError **error) {
    bool measured = false;
    for (size_t i = 0; i < track->temperatures_k->len; i++)
        measured |=
            track_times_ms(track)[i / track->scan.points] > 0 && !isnan(track_temperatures_k(track, 0)[i]);
    if (!measured || track_samples(track) < 2)
        return FAIL(error, ERROR_INVALID, "it needs two times or more, and a temperature after time 0");
    for (size_t point = 0; point < track->scan.points; point++)
        if (!check_point_timing(track, point, error))
            return false;
    return true;
}
