/* Files as people and programs really save them give the same values as clean ones, or a message that names
 * the cause. Recordings are in test_recording.c, and whole folders of frames in test_frames.c. */
#include "common/base/files.h"
#include "common/formats/matrix.h"
#include "common/tasks/field/frame_times.h"
#include "common/tasks/field/path_file.h"
#include "common/tasks/history/track_table.h"
#include "common/tasks/vision/examples.h"
#include "tests/support/testing.h"

#include <math.h>

/* What a reader makes of the file, as text; NULL after a failure. */
typedef const char *Reader(const char *folder, const char *path, GError **error);

static const char *read_path(const char *folder, [[maybe_unused]] const char *path, GError **error) {
    const PathSettings settings = {{6, 2}, .power_w = NAN, .efficiency = 1, .rapid_m_min = 6};
    g_autoptr(TorchPath) torch = path_file_read(folder, &settings, error);
    const char *text = torch ? "" : nullptr;
    for (size_t i = 0; torch && i < torch->point_count; i++)
        text = format("%s%g %g %g %g;", text, torch->points[i].time_s, torch->points[i].x_mm,
                      torch->points[i].z_mm, torch->points[i].power_w);
    return text;
}

static const char *read_times(const char *folder, [[maybe_unused]] const char *path, GError **error) {
    g_autoptr(GArray) times_s = nullptr;
    const char *text = frame_times_read(folder, &times_s, error) ? "" : nullptr;
    for (size_t i = 0; text && times_s && i < times_s->len; i++)
        text = format("%s%g;", text, g_array_index(times_s, double, i));
    return text;
}

static const char *read_tracks([[maybe_unused]] const char *folder, const char *path, GError **error) {
    g_autoptr(GPtrArray) tracks = tracks_new();
    g_autoptr(GString) text = g_string_new(nullptr);
    if (!track_table_read(path, &(TrackDefaults){2}, tracks, error))
        return nullptr;
    track_table_append(text, tracks->pdata[0]);
    return format("%s", text->str);
}

static const char *read_matrix([[maybe_unused]] const char *folder, const char *path, GError **error) {
    g_autoptr(MatrixFile) file = matrix_file_open(path, error);
    g_autoptr(Image) image = file ? matrix_file_next(file, error) : nullptr;
    const char *text = image ? "" : nullptr;
    for (size_t i = 0; image && i < image_pixels(image); i++)
        text = format("%s%g;", text, image->f32[i]);
    return text;
}

/* A folder of masks gets one, with its frame. */
static const char *read_classes(const char *folder, const char *path, GError **cause) {
    g_autoptr(Image) blank = image_new(2, 4, SAMPLE_U8);
    g_autoptr(SegmenterDesign) design = design_new();
    assert_succeeds(image_write_png(format("%s/a.png", folder), blank, &error));
    if (g_str_has_suffix(path, ".txt"))
        assert_succeeds(folder_make(format("%s/masks", folder), &error) &&
                        image_write_png(format("%s/masks/a.png", folder), blank, &error));
    g_autoptr(GPtrArray) examples = examples_read((char *[]){(char *)folder, nullptr}, design, cause);
    g_autofree char *classes = g_strjoinv(";", design->classes);
    return examples ? format("%s %d", classes, ((Example *)examples->pdata[0])->mask->u8[0]) : nullptr;
}

static const char *read_text(Reader *read, const char *name, const char *text, GError **cause) {
    static int count;
    const char *folder = format("%d", ++count);
    assert_succeeds(folder_make(scratch(folder), &error));
    return read(scratch(folder), scratch_file(format("%s/%s", folder, name), text), cause);
}

static const char *replaced(const char *text, const char *old, const char *new) {
    g_autoptr(GString) changed = g_string_new(text);
    g_string_replace(changed, old, new, 0);
    return format("%s", changed->str);
}

static const struct {
    Reader *read;
    const char *name;
    const char *text;
    const char *expected;
} samples[] = {
    {read_path, "path.csv", "time_s,x_mm,z_mm,power_w\n0,0.5,2,1850.5\n5,40.5,2,0\n",
     "0 0.5 2 1850.5;5 40.5 2 0;"},
    {read_path, "path.nc", "G0 X0.5 Z2\nM3 S1850.5\nM104 S200\nM203 X500\nG1 X40.5 F480\nM5\n",
     "0 0.5 2 1850.5;5 40.5 2 0;"},
    {read_times, "times.csv", "frame,time_s\n1,0.5\n2,0.75\n", "0.5;0.75;"},
    {read_times, "times.csv", "time_ms,frame,note\n500,1,a\n750.0,2,b\n", "0.5;0.75;"},
    {read_tracks, "a.csv",
     "run,power_w,speed_m_s,spot_um,time_ms,t1_k\n7,200,1,100,0.5,300\n7,200,1,100,1,2000.5\n",
     "7,200,1,100,2,0.5,300.0\n7,200,1,100,2,1,2000.5\n"},
    {read_matrix, "a.csv", "20.5,21,22\n23,24,25.25\n", "20.5;21;22;23;24;25.25;"},
    {read_classes, "class_names.txt", "_background_\npool\ninlet\n", "pool;inlet 0"},
    {read_classes, "a.json",
     "{\"imagePath\": \"a.png\",\n\"shapes\": [{\"label\": \"pool\", \"points\": [[0, 0], [4, 0], [0, 2]]}]}\n",
     "pool 1"},
};

static void check_reads(size_t sample, const char *name, const char *text) {
    const char *found = nullptr;
    assert_succeeds((found = read_text(samples[sample].read, name, text, &error)));
    assert_string_equal(found, samples[sample].expected);
}

static void any_file_may_come_from_any_system(void **) {
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        const char *text = samples[i].text;
        const char *variants[] = {text,
                                  format("\xEF\xBB\xBF%s", text),
                                  replaced(text, "\n", "\r\n"),
                                  replaced(text, "\n", "\r"),
                                  replaced(text, "\n", " \n\n"),
                                  format("%.*s", (int)strlen(text) - 1, text)};
        for (size_t v = 0; v < G_N_ELEMENTS(variants); v++)
            check_reads(i, samples[i].name, variants[v]);
        g_autofree char *shouted = g_ascii_strup(samples[i].name, -1);
        if (samples[i].read != read_classes)
            check_reads(i, shouted, text);
    }
}

static void any_table_may_come_from_any_spreadsheet(void **) {
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        const char *text = samples[i].text;
        g_autofree char *upper = g_ascii_strup(text, -1);
        const char *variants[] = {upper,
                                  replaced(replaced(text, ",", ";"), ".", ","),
                                  replaced(text, ",", "\t"),
                                  replaced(text, ",", " , "),
                                  replaced(text, "\n", ",,\n,,\n"),
                                  format("Cell 3 at night\n\n%s", text)};
        for (size_t v = 0; v < G_N_ELEMENTS(variants) && g_str_has_suffix(samples[i].name, ".csv"); v++)
            check_reads(i, samples[i].name, variants[v]);
    }
}

static void what_could_be_misread_is_refused(void **) {
    assert_string_equal(read_text(read_times, "times.csv", "1,0.5\n2,0.75\n", nullptr), "0.5;0.75;");
    assert_fails(read_text(read_times, "times.csv", "when,frame\n0.5,1\n0.75,2\n", &error),
                 "head one column time_s");
    assert_fails(read_text(read_times, "times.csv", "1,0.5,7\n2,0.75,8\n", &error), "head one column time_s");
    assert_fails(read_text(read_times, "times.csv", "frame,time_s\n1,n/a\n2,0.75\n", &error),
                 "line 2: column 2 is \"n/a\"");
    assert_fails(read_text(read_times, "times.csv", "frame,time_s\n", &error), "holds no times");
    assert_fails(read_text(read_matrix, "a.csv", "about 20,21,22\n23,24,25\n", &error),
                 "the column starts with text");
    assert_fails(read_text(read_classes, "class_names.txt", "pool, front\ninlet\n", &error), "has a comma");
    assert_fails(read_text(read_path, "path.nc", "G0 X0,5 Z2\n", &error),
                 "line 1: expected letters with numbers");
}

static void a_slip_in_a_json_file_is_placed_but_not_quoted(void **) {
    g_autoptr(GError) error = nullptr;
    assert_null(json_read_file(scratch_file("a.json", "{\"version\": 1,\n\"token\": secret}"), 1, &error));
    assert_contains(error->message, "not JSON at line 2");
    assert_null(strstr(error->message, "secret"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_file_may_come_from_any_system),
        cmocka_unit_test(any_table_may_come_from_any_spreadsheet),
        cmocka_unit_test(what_could_be_misread_is_refused),
        cmocka_unit_test(a_slip_in_a_json_file_is_placed_but_not_quoted),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
