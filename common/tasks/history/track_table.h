/* Tracks in a table with a row for each time. See docs/history.md. */
#pragma once

#include "common/tasks/history/track.h"

typedef struct {
    double length_mm;      /* for a table without that column */
    size_t planned_points; /* above 0, a table may hold settings alone; its tracks have these points, and no
                              samples */
} TrackDefaults;

/* Appends the table's tracks. A table of measurements without a column "run" is one, named after the file. */
[[nodiscard]] bool track_table_read(const char *path, const TrackDefaults *defaults, GPtrArray *tracks,
                                    GError **error);

/* Whether it has a header that names a power, a speed and a spot size. */
bool track_table_recognises(const char *path);

GString *track_table_header(size_t points);
void track_table_append(GString *text, const Track *track);

/* "start", "middle" and "end" for three points, else "t1", "t2" and so on. */
char *track_point_name(size_t point, size_t points);
