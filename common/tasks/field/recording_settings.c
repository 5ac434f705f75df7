#include "common/tasks/field/recording_settings.h"

#include "common/base/files.h"

#include <math.h>

#define NUMBER(section, key, member, least, most)                                                            \
    {section, key, SETTING_NUMBER, offsetof(RecordingSettings, member), least, most}
#define CHOICE(section, key, member, choices)                                                                \
    {section, key, SETTING_CHOICE, offsetof(RecordingSettings, member), 0, 0, choices}

static const char *const directions[] = {"right", "left", nullptr};
static const char *const axes[] = {"x", "y", nullptr};
static const char *const checks[] = {"yes", "no", nullptr};

static const Setting table[] = {
    FRAME_SETTINGS(RecordingSettings),
    NUMBER("frames", "start_s", start_s, -1e10, 1e10),
    NUMBER("frames", "longest_gap_s", longest_gap_s, 0.001, 3600),
    NUMBER("region", "pixel_width_mm", region.pixel_width_mm, 1e-4, 100),
    NUMBER("region", "pixel_height_mm", region.pixel_height_mm, 1e-4, 100),
    NUMBER("region", "corner_column", region.corner_column, -1e5, 1e5),
    NUMBER("region", "corner_row", region.corner_row, -1e5, 1e5),
    CHOICE("region", "x_runs", region.x_runs, directions),
    FIELD_GRID_SETTINGS(RecordingSettings),
    NUMBER("path", "bead_width_mm", path.bead.width_mm, 0.01, 1000),
    NUMBER("path", "bead_height_mm", path.bead.height_mm, 0.01, 100),
    CHOICE("path", "source", path.bead.source, source_shapes),
    CHOICE("path", "axis", path.axis, axes),
    NUMBER("path", "z_offset_mm", path.z_offset_mm, -1e5, 1e5),
    NUMBER("path", "power_w", path.power_w, 1, 1e5),
    NUMBER("path", "efficiency", path.efficiency, 0.01, 1),
    NUMBER("path", "rapid_m_min", path.rapid_m_min, 0.01, 1000),
    CHOICE("path", "check", path_check, checks),
    NUMBER("process", "ambient_c", ambient_c, -100, 1000),
    {"process", "condition", SETTING_NAMES, offsetof(RecordingSettings, condition), 0, 1},
    MATERIAL_SETTINGS(RecordingSettings),
    {},
};

static RecordingSettings defaults(void) {
    return (RecordingSettings){
        .frames = frame_settings_default,
        .longest_gap_s = 1,
        .region = {NAN, NAN, NAN, NAN},
        .grid = field_default_grid,
        .interval_s = FIELD_DEFAULT_INTERVAL_S,
        .path = {.bead = {NAN, NAN}, .power_w = NAN, .efficiency = NAN, .rapid_m_min = 6},
        .ambient_c = 25,
        .material = material_settings_default(MATERIAL_STEEL),
    };
}

bool recording_settings_read(const char *folder, RecordingSettings *settings, GError **error) {
    *settings = defaults();
    g_autofree char *path = g_build_filename(folder, RECORDING_SETTINGS_FILE, nullptr);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return FAIL(error, ERROR_NOT_FOUND,
                    "%s: not a recording, which is a folder with " RECORDING_SETTINGS_FILE
                    "; see docs/frames.md",
                    folder);
    if (!settings_read_file(table, path, settings, error))
        return false;
    if (isnan(settings->region.pixel_width_mm))
        return FAIL(error, ERROR_INVALID, "%s: give a pixel's size on the wall, with [region] pixel_width_mm",
                    path);
    if (isnan(settings->region.pixel_height_mm))
        settings->region.pixel_height_mm = settings->region.pixel_width_mm;
    return !isnan(settings->path.bead.width_mm + settings->path.bead.height_mm) ||
           FAIL(error, ERROR_INVALID, "%s: give [path] bead_width_mm and bead_height_mm", path);
}

void recording_settings_clear(RecordingSettings *settings) {
    settings_clear(table, settings);
}

/* Leaves out what is unset. */
static bool write_ini(const json_t *sections, const char *path, GError **error) {
    g_autoptr(GString) text = g_string_new("[recording]\nversion = 1\n");
    const char *section = nullptr;
    json_t *members = nullptr;
    json_object_foreach ((json_t *)sections, section, members) {
        g_string_append_printf(text, "\n[%s]\n", section);
        const char *key = nullptr;
        json_t *value = nullptr;
        json_object_foreach (members, key, value) {
            if (json_is_number(value))
                g_string_append_printf(text, "%s = %.15g\n", key, json_number_value(value));
            else if (json_is_string(value))
                g_string_append_printf(text, "%s = %s\n", key, json_string_value(value));
            for (size_t i = 0; i < json_array_size(value); i++)
                g_string_append_printf(text, "%s%s%s%s", i ? "" : key, i ? ", " : " = ",
                                       json_string_value(json_array_get(value, i)),
                                       i + 1 < json_array_size(value) ? "" : "\n");
        }
    }
    return file_write_text(path, text->str, FILE_SHARED, error);
}

bool recording_settings_write(const char *folder, const FieldSequence *shape, Bead bead,
                              const MaterialSettings *material, GError **error) {
    RecordingSettings settings = defaults();
    settings.frames.unit = UNIT_KELVIN;
    settings.frames.rate_hz = 1 / shape->interval_s;
    settings.start_s = shape->start_s;
    settings.longest_gap_s = MAX(settings.longest_gap_s, 2 * shape->interval_s);
    settings.region.pixel_width_mm = shape->grid.column_spacing_mm;
    settings.region.pixel_height_mm = shape->grid.row_spacing_mm;
    settings.grid = shape->grid;
    settings.interval_s = shape->interval_s;
    settings.path.bead = bead;
    settings.ambient_c = shape->ambient_k - ZERO_CELSIUS_K;
    settings.condition = (char *[]){*shape->condition ? (char *)shape->condition : nullptr, nullptr};
    settings.material = *material;
    g_autofree char *path = g_build_filename(folder, RECORDING_SETTINGS_FILE, nullptr);
    g_autoptr(json_t) sections = settings_to_json(table, &settings);
    return write_ini(sections, path, error);
}
