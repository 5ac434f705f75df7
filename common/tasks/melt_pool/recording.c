#include "common/tasks/melt_pool/recording.h"

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/formats/suffix.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/melt_pool/reel.h"
#include "common/tasks/melt_pool/resampler.h"
#include "common/tasks/vision/footage.h"

enum { DEEPEST_FOLDER = 8 };

static bool find_below(const char *folder, int depth, bool any_frames, GPtrArray *files, GError **error) {
    g_autofree char *table = g_build_filename(folder, REEL_TABLE, nullptr);
    if ((any_frames || g_file_test(table, G_FILE_TEST_EXISTS)) && footage_is_at(folder)) {
        g_ptr_array_add(files, g_strdup(folder));
        return true;
    }
    g_autoptr(GPtrArray) paths = folder_list(folder, error);
    for (size_t i = 0; paths && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
            if (suffix_is_table(path))
                g_ptr_array_add(files, g_strdup(path));
        } else if (depth == DEEPEST_FOLDER) {
            return FAIL(error, ERROR_TOO_LARGE, "%s: more than %d folders deep", path, DEEPEST_FOLDER);
        } else if (!find_below(path, depth + 1, any_frames, files, error)) {
            return false;
        }
    }
    return paths != nullptr;
}

bool recording_is_reel(const char *path) {
    return image_has_suffix(path) || g_file_test(path, G_FILE_TEST_IS_DIR);
}

GPtrArray *recording_find(char *const *paths, GError **error) {
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (; *paths; paths++) {
        size_t before = files->len;
        if (!g_file_test(*paths, G_FILE_TEST_IS_DIR))
            g_ptr_array_add(files, g_strdup(*paths));
        else if (!find_below(*paths, 0, false, files, error) ||
                 (files->len == before && !find_below(*paths, 0, true, files, error)))
            return nullptr;
        if (files->len == before)
            return FAIL_NULL(error, ERROR_INVALID, "%s holds no .csv, .tsv or .txt file, and no images",
                             *paths);
    }
    return g_steal_pointer(&files);
}

char *recording_name(const char *path) {
    g_autofree char *base = name_without_suffix(path);
    return text_is_name(base) ? g_steal_pointer(&base)
                              : g_compute_checksum_for_string(G_CHECKSUM_SHA1, base, -1);
}

/* Times in the wrong unit would otherwise give a file of "invalid" verdicts, or one with hardly any. */
static bool check_pace(const Weld *weld, const Config *config, GError **error) {
    Resampler pace = resampler_new(config);
    size_t usable = 0;
    for (size_t i = 1; i < weld->frame_count; i++) {
        int64_t step_us = weld->times_us[i] - weld->times_us[i - 1];
        usable += step_us > pace.period_us / 100 && step_us <= pace.longest_gap_us;
    }
    if (weld->frame_count > config->window_frames && 4 * usable < weld->frame_count)
        return FAIL(
            error, ERROR_INVALID,
            "weld %s has %zu frames in %g s, which does not fit the schema's %g Hz; times are in seconds "
            "unless their column is called time_ms or time_us",
            weld->name, weld->frame_count,
            seconds_from_us(weld->times_us[weld->frame_count - 1] - weld->times_us[0]),
            config->schema.rate_hz);
    return true;
}

/* The welds of one recording. */
typedef struct {
    const Config *config;
    const char *path;
    GPtrArray *welds;
} Reading;

static void add_row(const Reading *reading, const Row *row) {
    const Schema *schema = &reading->config->schema;
    Weld *weld = reading->welds->len ? reading->welds->pdata[reading->welds->len - 1] : nullptr;
    if (!weld || (*row->weld && !g_str_equal(row->weld, weld->name))) {
        g_autofree char *file_name = recording_name(reading->path);
        char condition[NAME_SIZE];
        row_condition(row, DEFAULT_CONDITION, condition);
        weld = weld_new(*row->weld ? row->weld : file_name, condition, schema_feature_count(schema));
        g_ptr_array_add(reading->welds, weld);
    }
    int64_t time_us = row->timed ? row->time_us : (int64_t)weld->frame_count * schema_period_us(schema);
    weld_append(weld, &(Frame){time_us, row->features, row->signals}, row->label);
}

static bool read_table(const Reading *reading, RowReader *reader, GError **error) {
    g_autoptr(Table) table = table_open(reading->path, error);
    if (!table)
        return false;
    TableResult result = TABLE_ROW;
    row_reader_restart(reader);
    while ((result = table_next(table, error)) == TABLE_ROW) {
        Row row = {};
        result = row_reader_take(reader, table, &row, error);
        if (result == TABLE_FAILED)
            return false;
        if (result == TABLE_ROW)
            add_row(reading, &row);
    }
    return result != TABLE_FAILED &&
           (reading->welds->len > 0 ||
            FAIL(error, ERROR_INVALID,
                 "%s: no rows of %zu numbers; for other features, give a schema with --config", reading->path,
                 schema_feature_count(&reading->config->schema)));
}

static bool read_reel(const Reading *reading, GError **error) {
    g_autoptr(Gauge) gauge = gauge_new(reading->config);
    g_autoptr(Reel) reel = reel_open(reading->path, reading->config, 0, error);
    ReelEvent event = REEL_FAILED;
    for (Row row; reel && (event = reel_next(reel, &row, error)) == REEL_FRAME;) {
        if (!gauge_read(gauge, row.image, row.features, row.signals, error))
            return FAIL_WITHIN(error, "%s: ", reel_file(reel));
        add_row(reading, &row);
    }
    return event == REEL_END;
}

static bool read_recording(const char *path, const Config *config, RowReader *reader, GPtrArray *all,
                           GError **error) {
    g_autoptr(GPtrArray) welds = weld_array_new();
    const Reading reading = {config, path, welds};
    if (!(recording_is_reel(path) ? read_reel(&reading, error) : read_table(&reading, reader, error)))
        return false;
    for (size_t i = 0; i < welds->len; i++)
        if (!check_pace(welds->pdata[i], config, error))
            return FAIL_WITHIN(error, "%s: ", path);
    g_ptr_array_extend_and_steal(all, g_steal_pointer(&welds));
    return true;
}

GPtrArray *recording_read(char *const *paths, const Config *config, RowNeeds needs, GError **error) {
    g_autoptr(GPtrArray) files = recording_find(paths, error);
    g_autoptr(RowReader) reader = row_reader_new(config, needs);
    g_autoptr(GPtrArray) welds = weld_array_new();
    for (size_t i = 0; files && i < files->len; i++)
        if (!read_recording(files->pdata[i], config, reader, welds, error))
            return nullptr;
    return files ? g_steal_pointer(&welds) : nullptr;
}

void recording_append_header(GString *text, const Schema *schema) {
    g_string_append(text, "time_s,weld,condition");
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        g_string_append_printf(text, ",%s", signal_names[i]);
    for (char **name = schema->features; *name; name++)
        text_append_cell(g_string_append_c(text, ','), *name);
    g_string_append(text, ",state");
}

void recording_append_frame(GString *text, const Schema *schema, const Weld *weld, size_t index) {
    Frame frame = weld_frame(weld, index);
    g_string_append_printf(text, "%.6f,", seconds_from_us(frame.time_us));
    text_append_cell(text, weld->name);
    text_append_cell(g_string_append_c(text, ','), weld->condition);
    text_append_floats(text, frame.signals, SIGNAL_COUNT);
    text_append_floats(text, frame.features, weld->feature_count);
    text_append_cell(g_string_append_c(text, ','),
                     weld->labels[index] == STATE_NONE ? "" : schema->classes[weld->labels[index]]);
}

bool recording_write(const char *path, const Schema *schema, const Weld *weld, GError **error) {
    g_autoptr(GString) text = g_string_new(nullptr);
    recording_append_header(text, schema);
    for (size_t i = 0; i < weld->frame_count; i++)
        recording_append_frame(g_string_append_c(text, '\n'), schema, weld, i);
    return file_write_text(path, g_string_append_c(text, '\n')->str, FILE_SHARED, error);
}

bool recording_write_all(const char *folder, const Schema *schema, const GPtrArray *welds, GError **error) {
    bool written = folder_make(folder, error);
    for (size_t i = 0; written && i < welds->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/%06zu.csv", folder, i);
        written = recording_write(path, schema, welds->pdata[i], error);
    }
    return written;
}
