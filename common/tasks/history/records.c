#include "common/tasks/history/records.h"

#include "common/tasks/field/records.h"
#include "common/tasks/history/config.h"
#include "common/tasks/task.h"

#include <math.h>

/* A record starts with these, and goes on with a value for each point in each series. */
enum { POWER, SPEED, SPOT, LENGTH, TIME, HEAD_WIDTH };
enum { MEASURED, ACTIVE, SHADOW, SERIES };

static json_t *record_fields(size_t points) {
    static const char *const names[HEAD_WIDTH + SERIES] = {"power_w",    "speed_m_s",        "spot_um",
                                                           "length_mm",  "time_ms",          "temperature_k",
                                                           "forecast_k", "shadow_forecast_k"};
    json_t *fields = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        fields_add(fields, names[i], i < HEAD_WIDTH ? 1 : points);
    return fields;
}

Chunk *track_to_chunk(const Track *track, const float *active_k, const float *shadow_k) {
    const Scan *scan = &track->scan;
    ChunkHead head = {.task = HISTORY_TASK, .stream = THERMAL_ROLE};
    g_strlcpy(head.weld, track->name, NAME_SIZE);
    g_strlcpy(head.condition, *track->condition ? track->condition : DEFAULT_CONDITION, NAME_SIZE);
    g_autoptr(json_t) fields = record_fields(scan->points);
    Chunk *chunk = chunk_new(&head, fields);
    const float *const series[SERIES] = {track_temperatures_k(track, 0), active_k, shadow_k};
    int64_t time_us = -1;
    for (size_t sample = 0; sample < track_samples(track); sample++) {
        const double time_ms = track_times_ms(track)[sample];
        float record[HEAD_WIDTH + SERIES * TRACK_MOST_POINTS] = {(float)scan->power_w, (float)scan->speed_m_s,
                                                                 (float)scan->spot_um, (float)scan->length_mm,
                                                                 (float)time_ms};
        for (size_t i = 0; i < SERIES * scan->points; i++) {
            const float *values_k = series[i / scan->points];
            record[HEAD_WIDTH + i] = values_k ? values_k[sample * scan->points + i % scan->points] : NAN;
        }
        time_us = MAX(time_us + 1, llround(1000 * (time_ms - track_times_ms(track)[0])));
        chunk_append(chunk, &time_us, record, 1);
    }
    return chunk;
}

static size_t point_count(const Chunk *chunk) {
    return (MAX(chunk->width, HEAD_WIDTH) - HEAD_WIDTH) / SERIES;
}

Track *track_from_chunk(const Chunk *chunk, GError **error) {
    const size_t points = point_count(chunk);
    g_autoptr(json_t) fields = record_fields(points);
    if (chunk_count(chunk) == 0 || points == 0 || points > TRACK_MOST_POINTS ||
        !json_equal(fields, chunk->fields))
        return FAIL_NULL(error, ERROR_INVALID, "its records are not temperatures of a laser track");
    const float *head = chunk_record(chunk, 0);
    Scan scan = {head[POWER], head[SPEED], head[SPOT], head[LENGTH], points};
    scan_spread_points(&scan);
    g_autoptr(Track) track = track_new(chunk->head.weld, &scan);
    g_strlcpy(track->condition, chunk->head.condition, NAME_SIZE);
    for (size_t i = 0; i < chunk_count(chunk); i++) {
        const float *record = chunk_record(chunk, i);
        bool sound = isfinite(record[TIME]);
        for (size_t point = 0; point < points; point++)
            sound &= track_temperature_is_possible(record[HEAD_WIDTH + point]);
        if (!sound)
            return FAIL_NULL(error, ERROR_INVALID, "record %zu holds an impossible time or temperature",
                             i + 1);
        track_append(track, record[TIME], record + HEAD_WIDTH);
    }
    return scan_check(&scan, error) && track_check(track, error) ? g_steal_pointer(&track) : nullptr;
}

float track_chunk_forecast_k(const Chunk *chunk, size_t record, size_t point, bool shadow) {
    return chunk_record(chunk, record)[HEAD_WIDTH + (shadow ? SHADOW : ACTIVE) * point_count(chunk) + point];
}
