#include "common/tasks/history/track_files.h"

#include "common/base/files.h"
#include "common/formats/suffix.h"
#include "common/tasks/history/track_frames.h"

GPtrArray *track_sources_at(const char *path, GError **error) {
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(g_free);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR) || track_frames_exist(path)) {
        g_ptr_array_add(sources, g_strdup(path));
        return g_steal_pointer(&sources);
    }
    g_autoptr(GPtrArray) entries = folder_list(path, error);
    for (size_t i = 0; entries && i < entries->len; i++)
        if (suffix_is_table(entries->pdata[i]) || track_frames_exist(entries->pdata[i]))
            g_ptr_array_add(sources, g_strdup(entries->pdata[i]));
    return entries ? g_steal_pointer(&sources) : nullptr;
}

bool track_source_read(const char *source, const TrackDefaults *defaults, GPtrArray *tracks, GError **error) {
    if (!track_frames_exist(source))
        return track_table_read(source, defaults, tracks, error);
    Track *track = track_frames_read(source, error);
    if (track)
        g_ptr_array_add(tracks, track);
    return track != nullptr;
}

GPtrArray *tracks_read(char **paths, const TrackDefaults *defaults, GError **error) {
    g_autoptr(GPtrArray) tracks = tracks_new();
    for (; *paths; paths++) {
        g_autoptr(GPtrArray) sources = track_sources_at(*paths, error);
        if (!sources)
            return nullptr;
        if (sources->len == 0)
            return FAIL_NULL(error, ERROR_NOT_FOUND,
                             "%s: no tables, and no folders with " TRACK_SETTINGS_FILE, *paths);
        for (size_t i = 0; i < sources->len; i++)
            if (!track_source_read(sources->pdata[i], defaults, tracks, error))
                return nullptr;
    }
    return g_steal_pointer(&tracks);
}

bool tracks_recognised(const char *path) {
    g_autoptr(GPtrArray) sources = track_sources_at(path, nullptr);
    return sources && sources->len > 0 &&
           (track_frames_exist(sources->pdata[0]) || track_table_recognises(sources->pdata[0]));
}
