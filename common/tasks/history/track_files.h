/* Tracks from wherever users keep them: tables, folders of frames, and folders of either. */
#pragma once

#include "common/tasks/history/track_table.h"

/* The tables and the folders of frames at a path, in order. */
GPtrArray *track_sources_at(const char *path, GError **error);

/* Appends the tracks of one of those. */
[[nodiscard]] bool track_source_read(const char *source, const TrackDefaults *defaults, GPtrArray *tracks,
                                     GError **error);

/* At least one track. `paths` is NULL-terminated. */
GPtrArray *tracks_read(char **paths, const TrackDefaults *defaults, GError **error);

/* Whether the first source at the path holds tracks, and not some other task's data. */
bool tracks_recognised(const char *path);
