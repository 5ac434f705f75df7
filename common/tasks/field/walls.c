#include "common/tasks/field/walls.h"

#include "common/base/files.h"
#include "common/tasks/field/recording.h"
#include "common/tasks/field/records.h"

bool layer_range_parse(const char *text, LayerRange *range, GError **error) {
    *range = ALL_LAYERS;
    if (!text)
        return true;
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    guint64 first = 0;
    guint64 last = SIZE_MAX;
    const char *last_text = ends[0] && ends[1] ? ends[1] : text;
    if (!ends[0] || !g_ascii_string_to_unsigned(ends[0], 10, 1, SIZE_MAX, &first, nullptr) ||
        (*last_text && !g_ascii_string_to_unsigned(last_text, 10, first, SIZE_MAX, &last, nullptr)))
        return FAIL(error, ERROR_INVALID, "layers \"%s\": expected a rising range from 1 on, such as 1-15",
                    text);
    *range = (LayerRange){first, last};
    return true;
}

FieldWalls *field_walls_new(void) {
    FieldWalls walls = {g_ptr_array_new_with_free_func((GDestroyNotify)field_sequence_free),
                        g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free),
                        g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&walls, sizeof walls);
}

void field_walls_free(FieldWalls *walls) {
    if (!walls)
        return;
    GPtrArray *arrays[] = {walls->sequences, walls->spans, walls->layers, walls->names};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_free(walls);
}

char *field_wall_name(const char *folder) {
    enum { MOST_LETTERS = (NAME_SIZE - 20) / 4 };
    g_autofree char *whole = g_canonicalize_filename(folder, nullptr);
    g_autofree char *shown = g_filename_display_basename(whole);
    for (char *letter = shown; *letter; letter++)
        *letter = g_ascii_iscntrl(*letter) ? '?' : *letter;
    return strlen(shown) <= 4 * (size_t)MOST_LETTERS ? g_steal_pointer(&shown)
                                                     : g_utf8_substring(shown, 0, MOST_LETTERS);
}

char *field_layer_name(const char *wall, size_t index) {
    return g_strdup_printf("%s layer %zu", wall, index + 1);
}

static size_t first_frame(const FieldSequence *sequence, const FieldSequence *view) {
    return (size_t)(view->temperature_k - sequence->temperature_k) / field_grid_nodes(&sequence->grid);
}

void field_walls_add(FieldWalls *walls, const char *name, const FieldSequence *sequence,
                     const TorchPath *path, LayerRange range) {
    size_t start = sequence->frames;
    size_t end = sequence->frames;
    for (size_t index = range.first - 1; index < path->pass_count && end == sequence->frames; index++) {
        FieldSequence layer = field_layer_view(sequence, path, index);
        if (layer.frames > 0 && index >= range.last) {
            end = first_frame(sequence, &layer);
        } else if (layer.frames > 0) {
            start = MIN(start, first_frame(sequence, &layer));
            g_ptr_array_add(walls->layers, g_memdup2(&layer, sizeof layer));
            g_ptr_array_add(walls->names, field_layer_name(name, index));
        }
    }
    FieldSequence span = field_sequence_view(sequence, start, end - MIN(start, end));
    g_ptr_array_add(walls->spans, g_memdup2(&span, sizeof span));
}

GPtrArray *field_recordings_at(const char *path, GError **error) {
    if (field_recording_exists(path)) {
        GPtrArray *itself = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(itself, g_strdup(path));
        return itself;
    }
    GPtrArray *folders = folder_list(path, error);
    for (size_t i = folders ? folders->len : 0; i-- > 0;)
        if (!field_recording_exists(folders->pdata[i]))
            g_ptr_array_remove_index(folders, i);
    return folders;
}

GPtrArray *field_recordings_named(char *const *paths, GError **error) {
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    for (; *paths; paths++) {
        g_autoptr(GPtrArray) folders = field_recordings_at(*paths, error);
        if (!folders)
            return nullptr;
        if (folders->len == 0)
            return FAIL_NULL(error, ERROR_NOT_FOUND,
                             "there is no recording.ini in %s, or in any folder in it; see docs/frames.md",
                             *paths);
        g_ptr_array_extend_and_steal(all, g_steal_pointer(&folders));
    }
    return g_steal_pointer(&all);
}

static bool load_wall(FieldWalls *walls, const char *folder, LayerRange range, const FieldSequence *like,
                      GError **error) {
    g_autoptr(FieldReader) reader = field_reader_open(folder, false, error);
    if (!reader)
        return false;
    if (like && !field_sequence_check_like(field_reader_shape(reader), like, error))
        return FAIL_WITHIN(error, "%s: ", folder);
    FieldSequence *sequence = field_reader_load(reader, error);
    if (!sequence)
        return false;
    g_autofree char *name = field_wall_name(folder);
    g_ptr_array_add(walls->sequences, sequence);
    field_walls_add(walls, name, sequence, field_reader_path(reader), range);
    return true;
}

FieldWalls *field_walls_load(char *const *paths, LayerRange range, const FieldSequence *like,
                             GError **error) {
    g_autoptr(GPtrArray) folders = field_recordings_named(paths, error);
    if (!folders)
        return nullptr;
    g_autoptr(FieldWalls) walls = field_walls_new();
    for (size_t i = 0; i < folders->len; i++) {
        if (!load_wall(walls, folders->pdata[i], range, like, error))
            return nullptr;
        like = like ? like : walls->sequences->pdata[0];
    }
    if (walls->layers->len == 0)
        return FAIL_NULL(error, ERROR_NOT_FOUND, "no recording has frames of layer %zu or a later one",
                         range.first);
    return g_steal_pointer(&walls);
}
