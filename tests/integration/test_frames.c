/* Recordings as cameras and robots write them. Each shows the same simulated wall. */
#include "common/base/files.h"
#include "common/formats/npy.h"
#include "common/sim/wall.h"
#include "common/tasks/field/recording.h"
#include "tests/support/small_walls.h"
#include "tests/support/testing.h"

#include <math.h>
#include <unistd.h>

enum { ROWS = 8, COLUMNS = 21, NODES = ROWS * COLUMNS };

#define PATH_TABLE "time_s,x_mm,z_mm,power_w\n2,40,2,1890\n7,0,2,0\n10,0,4,1890\n15,40,4,0\n"

static FieldSequence *wall;

static WallSettings wall_settings(void) {
    WallSettings settings = wall_settings_default();
    settings.wall.length_mm = 40;
    settings.wall.layers = 2;
    settings.plate.length_mm = settings.plate.width_mm = 80;
    settings.process.dwell_s = 3;
    settings.grid.rows = ROWS;
    settings.grid.columns = COLUMNS;
    return settings;
}

static int simulate(void **) {
    WallSettings settings = wall_settings();
    wall = wall_simulate(&settings, nullptr, nullptr);
    return wall == nullptr;
}

/* Starts a recording. Later keys in `more` take the place of earlier ones. */
static const char *recording(const char *name, const char *more) {
    assert_succeeds(folder_make(scratch(name), &error));
    scratch_file(format("%s/path.csv", name), PATH_TABLE);
    scratch_file(
        format("%s/recording.ini", name),
        format("[frames]\nunit = C\nrate_hz = 4\n[region]\npixel_width_mm = 2\npixel_height_mm = 1\n"
               "[grid]\nrows = %d\ncolumns = %d\n[path]\nbead_width_mm = %.9f\nbead_height_mm = 2\n%s\n",
               ROWS, COLUMNS, wall->wall_width_mm, more));
    return scratch(name);
}

/* A frame in °C, from the top row down. */
static Image *picture(const FieldSequence *sequence, size_t frame) {
    const FieldGrid *grid = &sequence->grid;
    Image *image = image_new(grid->rows, grid->columns, SAMPLE_FLOAT);
    for (size_t i = 0; i < image_pixels(image); i++) {
        size_t node = (grid->rows - 1 - i / grid->columns) * grid->columns + i % grid->columns;
        image->f32[i] = sequence->temperature_k[frame * image_pixels(image) + node] - (float)ZERO_CELSIUS_K;
    }
    return image;
}

typedef struct {
    const char *title;
    const char *first_label; /* of the first row, and of the others */
    const char *label;
    const char *separator;
    char decimal_mark;
} Dialect;

static const Dialect plain = {"", "", "", ",", '.'};

static char *as_text(const Image *image, const Dialect *dialect) {
    GString *text = g_string_new(dialect->title);
    for (size_t i = 0; i < image_pixels(image); i++) {
        bool starts_row = i % image->columns == 0;
        char number[32];
        g_snprintf(number, sizeof number, "%.3f", image->f32[i]);
        g_strdelimit(number, ".", dialect->decimal_mark);
        g_string_append_printf(text, "%s%s%s",
                               i == 0       ? dialect->first_label
                               : starts_row ? dialect->label
                                            : dialect->separator,
                               number, (i + 1) % image->columns ? "" : "\r\n");
    }
    return g_string_free(text, false);
}

static void write_text_frame(const char *name, size_t number, const Image *image, const Dialect *dialect) {
    g_autofree char *text = as_text(image, dialect);
    scratch_file(format("%s/wall_%zu.csv", name, number), text);
}

static void write_text_frames(const char *name, const Dialect *dialect) {
    for (size_t frame = 0; frame < wall->frames; frame++) {
        g_autoptr(Image) image = picture(wall, frame);
        write_text_frame(name, frame + 1, image, dialect);
    }
}

static void write_stack(const char *name, const GPtrArray *images) {
    assert_succeeds(image_write_tiff(scratch(format("%s/stack.tif", name)), images, &error));
}

static GPtrArray *pictures(const FieldSequence *sequence) {
    GPtrArray *images = images_new();
    for (size_t frame = 0; frame < sequence->frames; frame++)
        g_ptr_array_add(images, picture(sequence, frame));
    return images;
}

static const char *stacked_recording(const char *name, const char *more) {
    g_autoptr(GPtrArray) images = pictures(wall);
    const char *folder = recording(name, more);
    write_stack(name, images);
    return folder;
}

static void check_loads_the_wall(const char *folder, double tolerance_k) {
    g_autoptr(FieldSequence) loaded = nullptr;
    assert_succeeds(loaded = field_recording_load(folder, &error));
    assert_int_equal(loaded->frames, wall->frames);
    assert_all_within(loaded->deposit, wall->deposit, wall->frames * NODES, 0);
    assert_all_within(loaded->source_w_m3, wall->source_w_m3, wall->frames * NODES, 1e6);
    assert_all_within(loaded->temperature_k, wall->temperature_k, wall->frames * NODES, tolerance_k);
}

static void the_simulate_command_writes_a_recording_that_reads_back(void **) {
    const char *config =
        scratch_file("wall.ini", "[wall]\nlength_mm = 40\nlayers = 2\n[plate]\nlength_mm = 80\n"
                                 "width_mm = 80\n[grid]\nrows = 8\ncolumns = 21\n");
    const char *folder = scratch("simulated");
    run_successfully("weldloop", "simulate", "field", "-o", folder, "-c", config, "-s", "process.dwell_s=3");
    check_loads_the_wall(folder, 0.001);
    Npy *deposit = npy_open(scratch("simulated/sequences/G.npy"), nullptr);
    g_autoptr(Image) last = npy_page(deposit, wall->frames - 1);
    assert_all_within(last->f32, wall->deposit + (wall->frames - 1) * NODES, NODES, 0);
    npy_close(deposit);

    run_successfully("weldloop", "simulate", "field", "-o", folder, "-c", config, "-s", "process.dwell_s=3",
                     "--camera");
    WallSettings settings = wall_settings();
    g_autoptr(FieldSequence) film = wall_film(&settings, 1, true, nullptr);
    g_autoptr(FieldSequence) loaded = field_recording_load(folder, nullptr);
    /* Only a few drops of spatter are taken out. */
    size_t cooled = 0;
    for (size_t i = 0; i < film->frames * NODES; i++) {
        assert_true(loaded->temperature_k[i] < film->temperature_k[i] + 0.1);
        cooled += loaded->temperature_k[i] < film->temperature_k[i] - 0.1;
    }
    assert_in_range(cooled, 0, film->frames / 4);
    assert_contains(run_program("weldloop", "simulate", "field", "-o", recording("measured", "")).err,
                    "holds other files");
}

static void text_frames_read_the_same_in_every_dialect(void **) {
    const Dialect dialects[] = {
        plain,
        {"", "", "", "\t", '.'},
        {"Filename = wall.seq\nUnits = Temperature (C)\nTime = 105:14:02:11.25\nFrameNumber = 7\n\n", "", "",
         ",", '.'},
        {"File:;C:\\wall.seq\n\n", "Frame 1;", ";", ";", ','},
        {" ,X0,X1,X2\n", "Y0,", "Y1,", ",", '.'},
        {",0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20\n", "0,", "1,", ",", '.'},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++) {
        const char *name = format("dialect-%zu", i);
        const char *folder = recording(name, "");
        write_text_frames(name, &dialects[i]);
        check_loads_the_wall(folder, 0.002);
    }
    const char *folder = recording("one-file", "");
    g_autoptr(GString) all = g_string_new(nullptr);
    for (size_t frame = 0; frame < wall->frames; frame++) {
        g_autoptr(Image) image = picture(wall, frame);
        g_autofree char *text = as_text(image, &(Dialect){"", "Frame 1,", ",", ",", '.'});
        g_string_append(all, text);
    }
    scratch_file("one-file/all.csv", all->str);
    check_loads_the_wall(folder, 0.002);
}

static void tiff_stacks_hold_floats_or_scaled_counts(void **) {
    check_loads_the_wall(stacked_recording("floats", ""), 0.001);
    g_autoptr(GPtrArray) floats = pictures(wall);
    g_autoptr(GPtrArray) counts = images_new();
    for (size_t frame = 0; frame < floats->len; frame++) {
        Image *image = image_new(ROWS, COLUMNS, SAMPLE_U16);
        for (size_t i = 0; i < NODES; i++)
            image->u16[i] = (uint16_t)lrint((image_at(floats->pdata[frame], i) + ZERO_CELSIUS_K) * 10);
        g_ptr_array_add(counts, image);
    }
    const char *folder = recording("counts", "[frames]\nunit = K\nscale = 0.1");
    write_stack("counts", counts);
    check_loads_the_wall(folder, 0.051);
    assert_fails(field_recording_load(recording("counts", "[frames]\nunit = K\nscale = 0.01"), &error),
                 "check [frames] unit, scale and offset");
}

static void npy_files_have_any_type_and_order(void **) {
    static const char file[] =
        "\x93NUMPY\x01\0\x39\0{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)}\n"
        "\0\1\0\4\0\2\0\5\0\3\xff\xfa";
    const char *path = scratch("small.npy");
    assert_true(g_file_set_contents(path, file, sizeof file - 1, nullptr));
    Npy *npy = npy_open(path, nullptr);
    g_autoptr(Image) image = npy_page(npy, 0);
    assert_all_within(image->f32, ((float[]){1, 2, 3, 4, 5, -6}), 6, 0);
    npy_close(npy);
    for (off_t length = sizeof file - 2; length >= 0; length--) {
        assert_int_equal(truncate(path, length), 0);
        assert_fails(npy_open(path, &error), length < 10 ? "not a .npy file" : "cut short");
    }
}

/* Four times the pixels, 2.5 times the frames, mirrored, and with a margin. */
static void a_finer_and_faster_camera_is_resampled(void **) {
    WallSettings settings = wall_settings();
    settings.grid = (FieldGrid){40, 101, 0.25, 0.5, -5, -1};
    settings.interval_s = 0.1;
    g_autoptr(FieldSequence) fine = wall_simulate(&settings, nullptr, nullptr);
    const char *folder =
        recording("fine", "[frames]\nrate_hz = 10\n[region]\npixel_width_mm = 0.5\n"
                          "pixel_height_mm = 0.25\ncorner_column = 90\ncorner_row = 35\nx_runs = left");
    for (size_t frame = 0; frame < fine->frames; frame++) {
        g_autoptr(Image) image = picture(fine, frame);
        g_autoptr(Image) mirrored = image_copy(image);
        for (size_t i = 0; i < image_pixels(image); i++)
            mirrored->f32[i] = image->f32[i - i % 101 + 100 - i % 101];
        assert_succeeds(
            npy_write(scratch(format("fine/%04zu.npy", frame)), mirrored->f32, 1, 40, 101, &error));
    }
    g_autoptr(FieldSequence) loaded = nullptr;
    assert_succeeds(loaded = field_recording_load(folder, &error));
    assert_int_equal(loaded->frames, wall->frames);
    double error_k = 0;
    double metal = 0;
    for (size_t i = 0; i < wall->frames * NODES; i++) {
        error_k += fabsf(loaded->temperature_k[i] - wall->temperature_k[i]);
        metal += wall->deposit[i];
    }
    assert_between(error_k / metal, 0, 10);
}

static void dead_pixels_take_their_neighbours_value(void **) {
    g_autoptr(GPtrArray) images = pictures(wall);
    const struct {
        size_t row, column;
        float value;
    } faults[] = {{6, 4, NAN}, {5, 8, 0}, {6, 12, 1200}, {6, 13, 1200}, {4, 16, 65535}, {7, 10, -273}};
    for (size_t frame = 0; frame < images->len; frame++)
        for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
            ((Image *)images->pdata[frame])->f32[faults[i].row * COLUMNS + faults[i].column] =
                faults[i].value;
    const char *folder = recording("dead", "");
    write_stack("dead", images);
    g_autoptr(FieldSequence) loaded = field_recording_load(folder, nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        double error_k = 0;
        size_t node = (ROWS - 1 - faults[i].row) * COLUMNS + faults[i].column;
        for (; node < wall->frames * NODES; node += NODES)
            error_k += fabsf(loaded->temperature_k[node] - wall->temperature_k[node]) / (double)wall->frames;
        assert_between(error_k, 0, 20);
    }
}

/* The metal in a lost frame lies on the straight line between the frames around it. */
static void check_bridges(const char *folder, bool (*is_lost)(size_t frame)) {
    g_autoptr(FieldSequence) loaded = nullptr;
    assert_succeeds(loaded = field_recording_load(folder, &error));
    assert_int_equal(loaded->frames, wall->frames);
    for (size_t frame = 0; frame < wall->frames; frame++) {
        size_t before = frame;
        size_t after = frame;
        while (is_lost(before))
            before--;
        while (is_lost(after))
            after++;
        const float share = (float)(frame - before) / (float)MAX(after - before, 1);
        for (size_t node = 0; node < NODES; node++) {
            const float *true_k = wall->temperature_k + node;
            float expected_k = (1 - share) * true_k[before * NODES] + share * true_k[after * NODES];
            if (wall->deposit[before * NODES + node] > 0)
                assert_all_within(&loaded->temperature_k[frame * NODES + node], &expected_k, 1, 0.01);
        }
    }
}

static bool is_in_a_gap(size_t frame) {
    return frame == 35 || frame == 36 || frame == 69;
}

static bool is_dropped(size_t frame) {
    return frame % 2 == 1 && (frame < 8 || (frame >= 33 && frame <= 40));
}

static void a_short_gap_is_bridged_and_a_long_one_is_named(void **) {
    const char *folder = recording("gaps", "");
    write_text_frames("gaps", &plain);
    assert_int_equal(unlink(scratch("gaps/wall_36.csv")) + unlink(scratch("gaps/wall_37.csv")), 0);
    g_autoptr(Image) shutter = image_new(ROWS, COLUMNS, SAMPLE_FLOAT);
    write_text_frame("gaps", 70, shutter, &plain);
    check_bridges(folder, is_in_a_gap);
    assert_int_equal(unlink(scratch("gaps/wall_38.csv")) + unlink(scratch("gaps/wall_39.csv")), 0);
    assert_fails(field_recording_load(folder, &error), "frames are missing from 8.5 s to 9.75 s");
}

static void a_stack_with_dropped_frames_needs_its_times(void **) {
    g_autoptr(GPtrArray) images = images_new();
    g_autoptr(GString) times = g_string_new("frame,time_s\n");
    for (size_t frame = 0; frame < wall->frames; frame++)
        if (!is_dropped(frame)) {
            g_ptr_array_add(images, picture(wall, frame));
            g_string_append_printf(times, "%u,%g\n", images->len, 100 + 0.25 * (double)frame);
        }
    const char *folder = recording("timed", "");
    write_stack("timed", images);
    assert_fails(field_recording_load(folder, &error), "no hot spot there");
    scratch_file("timed/times.csv", times->str);
    check_bridges(folder, is_dropped);
    scratch_file("timed/times.csv", format("%s99,200\n", times->str));
    assert_fails(field_recording_load(folder, &error), "65 frames, and times.csv has 66 times");
}

static void names_may_hold_milliseconds(void **) {
    const char *folder = recording("stamped", "");
    for (size_t frame = 0; frame < wall->frames; frame++) {
        g_autoptr(Image) image = picture(wall, frame);
        write_text_frame("stamped", 1700000000000 + 250 * frame, image, &plain);
    }
    assert_fails(field_recording_load(folder, &error), "[frames] numbering");
    check_loads_the_wall(recording("stamped", "[frames]\nnumbering = milliseconds"), 0.002);
}

static void frames_of_the_wrong_size_are_named(void **) {
    const char *folder = recording("sizes", "");
    write_text_frames("sizes", &plain);
    assert_fails(
        field_recording_load(recording("sizes", "[region]\npixel_width_mm = 1"), &error),
        "the frame is 21x8 pixels, and the metal at x = 22 mm, z = 0 mm would be at column 22, row 7");
    recording("sizes", "");
    scratch_file("sizes/wall_9.csv", "20,21,22\n20,21,22\n");
    assert_fails(field_recording_load(folder, &error),
                 "wall_9.csv: a frame of 3x2 pixels, and the first was 21x8");
    scratch_file("sizes/wall_9.csv", "20,21,22\n20,21\n");
    assert_fails(field_recording_load(folder, &error),
                 "wall_9.csv line 2: 2 cells, and the matrix's first row has 3");
    scratch_file("sizes/wall_9.csv", "20,21,22\n20,hot,22\n");
    assert_fails(field_recording_load(folder, &error), "wall_9.csv line 2: column 2 is \"hot\"");
}

static void a_path_may_be_a_robots_log_or_g_code(void **) {
    const char *folder = stacked_recording("paths", "axis = y\nz_offset_mm = -100\nefficiency = 0.75");
    g_autoptr(GString) log =
        g_string_new("Robot 3\n\nTime (ms);X [mm];Y [mm];Z [mm];Current (A);Voltage (V);Arc\n");
    for (int ms = 0; ms <= 18000; ms += 10) {
        bool second = ms >= 10000;
        int um = second ? MIN(8 * (ms - 10000), 40000) : CLAMP(40000 - 8 * (ms - 2000), 0, 40000);
        g_string_append_printf(log, "%d;500;%d,%03d;%d;126;20;%d\n", ms, um / 1000, um % 1000,
                               second ? 104 : 102, (ms >= 2000 && ms < 7000) || (second && ms < 15000));
    }
    scratch_file("paths/path.csv", log->str);
    check_loads_the_wall(folder, 0.001);
    recording("paths", "axis = y\nz_offset_mm = -100");
    scratch_file("paths/path.csv", log->str);
    assert_fails(field_recording_load(folder, &error), "[path] efficiency");

    recording("paths", "rapid_m_min = 0.12");
    scratch_file("paths/path.gcode",
                 "%\nG21 G90 (two layers)\nG0X40Y0Z2\nG4 P2\nM3 S1890\nN10 G1 X0 F480 ; back\nM5\n"
                 "g91 g0 z2\nG4 P2\nM03\nG1 X40\nM05\nM30\n");
    assert_fails(field_recording_load(folder, &error), "both torch paths");
    unlink(scratch("paths/path.csv"));
    check_loads_the_wall(folder, 0.001);
}

static void a_missing_or_wrong_path_is_named(void **) {
    const char *folder = stacked_recording("no-path", "");
    unlink(scratch("no-path/path.csv"));
    assert_fails(field_recording_load(folder, &error), "the torch path is missing");
    const char *const cases[][3] = {
        {"csv", "time,x,power\n2,40,1890\n", "no column is headed z or z_mm or z_m"},
        {"csv", "time,x,z\n2,40,2\n", "no power"},
        {"csv", "time,x,z,power\n2,40,2,1890\n1,0,2,0\n", "line 3: the time goes back"},
        {"csv", "time,x,z,power\n2,40,2,0\n7,0,2,0\n", "the arc is never on"},
        {"csv", "time,x,z,power\n2,40,0,1890\n7,0,0,0\n", "add 2 to [path] z_offset_mm"},
        {"csv", "time,x,z,power\n2,840,2,1890\n7,800,2,0\n", "never crosses the grid"},
        {"csv", "time,x,z,power\n92,40,2,1890\n97,0,2,0\n", "before the arc starts"},
        {"csv", "time,x,z,power\n2,0,2,1890\n7,40,2,0\n10,40,4,1890\n15,0,4,0\n", "no hot spot there"},
        {"nc", "G0 X0 Z2\nM3 S1890\nG2 X40 I20\n", "line 3: G2 is not supported"},
        {"nc", "G0 X0 Z2\nM3 S1890\nG1 X40\n", "needs a feed rate"},
        {"nc", "G0 X0 Z2\nM3\nG1 X40 F480\n", "no power"},
        {"nc", "G0 X0 Y0 Z2\nM3 S1890\nG1 Y40 F480\n", "the arc moves along Y"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *path = scratch_file(format("no-path/path.%s", cases[i][0]), cases[i][1]);
        assert_fails(field_recording_load(folder, &error), cases[i][2]);
        unlink(path);
    }
}

static FrameEvent wait_for_frame(FieldReader *reader, FieldFrame *frame, GError **error) {
    FrameEvent event;
    while ((event = field_reader_next(reader, frame, error)) == FRAME_PENDING)
        g_usleep(2000);
    return event;
}

static void a_growing_folder_is_followed_past_half_written_and_lost_frames(void **) {
    g_autoptr(FieldReader) reader = field_reader_open(recording("live", ""), true, nullptr);
    g_autoptr(GPtrArray) images = pictures(wall);
    FieldFrame frame;
    assert_int_equal(field_reader_next(reader, &frame, nullptr), FRAME_PENDING);
    assert_succeeds(folder_make(scratch("live/frames"), &error));
    write_text_frame("live/frames", 0, images->pdata[0], &plain);
    for (size_t index = 0; index < 12; index++) {
        scratch_file(format("live/frames/wall_%zu.csv", index + 1), "25,25,25\n25,2");
        assert_int_equal(wait_for_frame(reader, &frame, nullptr), FRAME_READY);
        assert_int_equal(frame.index, index);
        assert_all_within(frame.temperature_k, wall->temperature_k + index * NODES, NODES, 0.002);
        assert_int_equal(field_reader_next(reader, &frame, nullptr), FRAME_PENDING);
        write_text_frame("live/frames", index + 1, images->pdata[index + 1], &plain);
    }
    assert_int_equal(wait_for_frame(reader, &frame, nullptr), FRAME_READY);
    write_text_frame("live/frames", 20, images->pdata[20], &plain);
    assert_fails(wait_for_frame(reader, &frame, &error) != FRAME_FAILED,
                 "frames are missing from 3 s to 5 s");
    assert_int_equal(wait_for_frame(reader, &frame, nullptr), FRAME_READY);
    assert_int_equal(frame.index, 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_simulate_command_writes_a_recording_that_reads_back),
        cmocka_unit_test(text_frames_read_the_same_in_every_dialect),
        cmocka_unit_test(tiff_stacks_hold_floats_or_scaled_counts),
        cmocka_unit_test(npy_files_have_any_type_and_order),
        cmocka_unit_test(a_finer_and_faster_camera_is_resampled),
        cmocka_unit_test(dead_pixels_take_their_neighbours_value),
        cmocka_unit_test(a_short_gap_is_bridged_and_a_long_one_is_named),
        cmocka_unit_test(a_stack_with_dropped_frames_needs_its_times),
        cmocka_unit_test(names_may_hold_milliseconds),
        cmocka_unit_test(frames_of_the_wrong_size_are_named),
        cmocka_unit_test(a_path_may_be_a_robots_log_or_g_code),
        cmocka_unit_test(a_missing_or_wrong_path_is_named),
        cmocka_unit_test(a_growing_folder_is_followed_past_half_written_and_lost_frames),
    };
    return cmocka_run_group_tests(tests, simulate, nullptr);
}
