#include "common/sim/film_files.h"

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/tasks/melt_pool/reel.h"

bool film_write_examples(const char *folder, View view, uint64_t seed, size_t count, GError **error) {
    g_autoptr(SegmenterDesign) design = film_design(view);
    g_autoptr(GPtrArray) examples = film_examples(view, seed, count);
    g_autofree char *path = g_build_filename(folder, FILM_SETTINGS_FILE, nullptr);
    g_autofree char *settings = g_strdup_printf(
        "[segmenter]\nversion = 1\nresolution = %zu\n\n[camera]\npixel_mm = %g\ntravel = %s\narc = %s\n\n[training]\nsteps = %zu\ncrop = %zu\n",
        design->resolution, design->camera.pixel_mm, towards_names[design->camera.travel],
        towards_names[design->camera.arc], design->steps, design->crop);
    return examples_write(examples, design, folder, error) &&
           file_write_text(path, settings, FILE_SHARED, error);
}

static void append_header(GString *table, const Schema *schema) {
    g_string_append(table, "time_s,weld,condition");
    for (size_t i = 0; i < CONTROLLER_SIGNALS; i++)
        g_string_append_printf(table, ",%s", signal_names[i]);
    for (char **name = schema->xray_features; *name; name++)
        g_string_append_printf(table, ",%s", *name);
    g_string_append(table, ",state\n");
}

static void append_row(GString *table, const Schema *schema, const Weld *weld, size_t index) {
    const Frame frame = weld_frame(weld, index);
    const Inputs xray = schema_group(schema, INPUTS_XRAY);
    g_string_append_printf(table, "%.2f,%s,%s", seconds_from_us(frame.time_us), weld->name, weld->condition);
    text_append_floats(table, frame.signals, CONTROLLER_SIGNALS);
    text_append_floats(table, frame.features + xray.features[0], xray.count);
    g_string_append_printf(table, ",%s\n", schema->classes[weld->labels[index]]);
}

bool film_write_weld(const char *folder, View view, const Weld *weld, GError **error) {
    g_autoptr(Config) config = config_new();
    g_autoptr(SeamFilm) seam = view == VIEW_SEAM ? seam_film_new(weld) : nullptr;
    g_autoptr(GString) table = g_string_new(seam ? "time_s,weld,speed_mm_s\n" : "");
    if (!seam)
        append_header(table, &config->schema);
    if (!folder_make(folder, error))
        return false;
    for (size_t i = 0; i < (seam ? seam_film_length(seam) : weld->frame_count); i++) {
        g_auto(Shot) shot = seam                ? seam_film_shoot(seam, i)
                            : view == VIEW_POOL ? film_pool(weld, i)
                                                : film_xray(weld, i, nullptr);
        g_autofree char *path = g_strdup_printf("%s/%06zu.png", folder, i);
        if (!image_write_png(path, shot.frame, error))
            return false;
        if (seam)
            g_string_append_printf(table, "%.2f,%s,%.9g\n", seconds_from_us(seam_film_time_us(i)), weld->name,
                                   seam_film_speed_mm_s(seam, i));
        else
            append_row(table, &config->schema, weld, i);
    }
    g_autofree char *path = g_build_filename(folder, REEL_TABLE, nullptr);
    return file_write_text(path, table->str, FILE_SHARED, error);
}
