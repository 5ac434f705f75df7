/* train, eval, predict and the thermal agent, on recordings of walls. */
#include "cloud/demo/process.h"
#include "common/base/files.h"
#include "common/formats/npy.h"
#include "common/tasks/field/model_file.h"
#include "common/tasks/field/recording.h"
#include "tests/support/fleet.h"
#include "tests/support/small_walls.h"

#include <math.h>
#include <signal.h>

static const char *model;
static const char *wall;

static int train(void **) {
    wall = small_wall_recording("wall", 3);
    model = scratch("field.model");
    run_successfully("weldloop", "train", "field", wall, "--layers", "1-2", "-o", model, "-s",
                     "training.steps=100", "-s", "model.known_frames=2", "-s", "model.channels=8");
    return 0;
}

static void eval_sets_the_model_beside_two_rules_and_writes_a_page(void **) {
    g_autoptr(json_t) scores =
        last_line_json(run_successfully("weldloop", "eval", "--model", model, wall, "--layers", "3",
                                        "--horizon-s", "3", "--json", "--report", scratch("page.html")));
    assert_int_equal(json_get_integer(scores, "windows"), 56);
    assert_int_equal(json_array_size(json_object_get(scores, "by_step")), 12);
    assert_between(json_get_number(scores, "max_error"), 0,
                   json_get_number(json_object_get(scores, "no_change"), "max_error") / 3);
    assert_between(
        json_get_number(json_object_get(json_object_get(scores, "physics"), "arc_off"), "max_error"), 0,
        json_get_number(json_object_get(json_object_get(scores, "no_change"), "arc_off"), "max_error"));
    g_autofree char *page = nullptr;
    assert_true(g_file_get_contents(scratch("page.html"), &page, nullptr, nullptr));
    const char *parts[] = {"wall layer 3",    "type='radio'",          "data:image/png",
                           "Point histories", "KL divergence against", "Training loss"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(page, parts[i]);
    assert_null(strstr(page, "<script"));
}

static void fine_tuning_names_its_parent(void **) {
    g_autoptr(json_t) report =
        last_line_json(run_successfully("weldloop", "train", "field", wall, "--from", model, "--replay", wall,
                                        "-s", "round.steps=2", "-o", scratch("tuned.model"), "--json"));
    g_autoptr(FieldModel) parent = field_model_read_file(model, nullptr);
    assert_string_equal(json_get_text(json_object_get(report, "lineage"), "parent"), parent->hash.text);
    assert_int_equal(json_get_integer(json_object_get(report, "lineage"), "prior_welds"), 3);
}

static void write_frame(const char *folder, const FieldSequence *sequence, size_t frame, size_t columns) {
    const FieldGrid *grid = &sequence->grid;
    g_autofree float *top_down = g_new(float, grid->rows *columns);
    for (size_t i = 0; i < grid->rows * columns; i++)
        top_down[i] = field_sequence_view(sequence, frame, 1)
                          .temperature_k[(grid->rows - 1 - i / columns) * grid->columns + i % columns];
    top_down[(grid->rows - 1) * columns + 7] = frame >= 10 ? NAN : top_down[(grid->rows - 1) * columns + 7];
    assert_succeeds(
        npy_write(format("%s/frame%04zu.npy", folder, frame), top_down, 1, grid->rows, columns, &error));
}

/* The wall's settings and path, with no frames yet. */
static const char *empty_recording(const char *name) {
    assert_succeeds(folder_make(scratch(name), &error));
    run_successfully("cp", format("%s/recording.ini", wall), format("%s/path.csv", wall), scratch(name));
    return scratch(name);
}

static const char *row_at(const char *csv, const char *time) {
    const char *row = strstr(csv, format("\n%s,", time));
    assert_non_null(row);
    return format("%.*s", (int)strcspn(row + 1, "\n"), row + 1);
}

static void predict_counts_down_to_the_interlayer_temperature(void **) {
    const char *csv = run_successfully("weldloop", "predict", "--model", model, wall, "--interlayer-c", "600",
                                       "--fields", scratch("fields.npy"));
    g_auto(GStrv) welding = g_strsplit(row_at(csv, "50.000"), ",", -1);
    g_auto(GStrv) cooling = g_strsplit(row_at(csv, "56.250"), ",", -1);
    enum { PEAK = 1, PEAK_X, PEAK_Z, COOLING, INTERLAYER };
    /* The third pass started from x = 100 at 43.2 s, at 8 mm/s. */
    assert_between(g_ascii_strtod(welding[PEAK], nullptr), 1300, 2000);
    assert_between(g_ascii_strtod(welding[PEAK_X], nullptr), 34, 46);
    assert_string_equal(welding[INTERLAYER], "");
    assert_between(g_ascii_strtod(cooling[COOLING], nullptr), 100, 1000);

    g_autoptr(FieldSequence) truth = field_recording_load(wall, nullptr);
    const size_t nodes = field_grid_nodes(&truth->grid);
    size_t last_hot = truth->frames * nodes - 1;
    while (truth->temperature_k[last_hot] <= 600 + ZERO_CELSIUS_K)
        last_hot--;
    const double true_s = field_sequence_time_s(truth, last_hot / nodes + 1) - 56.25;
    assert_between(g_ascii_strtod(cooling[INTERLAYER], nullptr), 0.6 * true_s, 1.6 * true_s);
    Npy *fields = npy_open(scratch("fields.npy"), nullptr);
    assert_int_equal(npy_page_count(fields), truth->frames - 1);
    npy_close(fields);
}

static void the_agent_forecasts_from_the_past_and_runs_on_through_bad_frames(void **) {
    const char *folder = empty_recording("=live");
    g_autoptr(FieldSequence) truth = field_recording_load(wall, nullptr);
    g_autoptr(Process) agent = process_new(scratch("agent.log"), program_path("weldloop-edge"), "thermal",
                                           "--model", model, "--follow", folder, nullptr);
    assert_succeeds(process_start(agent, &error));
    for (size_t frame = 0; frame <= 9; frame++)
        write_frame(folder, truth, frame, truth->grid.columns);
    await_log(agent, "\n2.250,'=live,");
    const char *offline = row_at(run_successfully("weldloop", "predict", "--model", model, wall), "2.250");
    assert_contains(row_at(log_text(agent), "2.250"), offline + strlen("2.250"));

    /* From here on one pixel is dead. Frame 20 is dropped, and frame 30 has the wrong size. */
    for (size_t frame = 10; frame <= 40; frame++)
        if (frame != 20)
            write_frame(folder, truth, frame, truth->grid.columns - (frame == 30));
    await_log(agent, "\n10.000,");
    assert_contains(row_at(log_text(agent), "5.000"), ",frame_dropped,");
    assert_contains(log_text(agent), "frame0030.npy");
    g_auto(GStrv) last = g_strsplit(row_at(log_text(agent), "10.000"), ",", -1);
    assert_between(g_ascii_strtod(last[2], nullptr), 1300, 2000);
    assert_int_equal(process_stop(agent, SIGTERM), 0);
}

static void a_following_agent_takes_walls_in_the_order_that_people_count(void **) {
    g_autoptr(FieldSequence) truth = field_recording_load(wall, nullptr);
    write_frame(empty_recording("shift/wall-9"), truth, 0, truth->grid.columns);
    g_autoptr(Process) agent = process_new(scratch("shift.log"), program_path("weldloop-edge"), "thermal",
                                           "--model", model, "--follow", scratch("shift"), nullptr);
    assert_succeeds(process_start(agent, &error));
    await_log(agent, "\n0.000,wall-9,");
    write_frame(empty_recording("shift/wall-10"), truth, 0, truth->grid.columns);
    await_log(agent, "\n0.000,wall-10,");
}

static void what_does_not_fit_is_named(void **) {
    const char *pathless = empty_recording("pathless");
    assert_int_equal(remove(format("%s/path.csv", pathless)), 0);
    assert_contains(run_program("weldloop-edge", "thermal", "--model", model, pathless).err, "path.csv");
    run_successfully("weldloop", "simulate", "field", "-o", scratch("coarse"), "-s", "wall.layers=1", "-s",
                     "process.dwell_s=1", "-s", "grid.row_spacing_mm=2");
    assert_contains(run_program("weldloop", "eval", "--model", model, scratch("coarse")).err,
                    "2 mm up it, and the model needs 2 and 1 mm");
    assert_contains(run_program("weldloop-edge", "thermal", "--model", model, scratch("coarse")).err,
                    "the model needs 2 and 1 mm");
    assert_contains(run_program("weldloop", "eval", "--model", model, wall, "--layers", "4-").err,
                    "no recording has frames of layer 4");
    assert_contains(run_program("weldloop", "eval", "--model", model, wall, "--layers", "3-1").err,
                    "expected a rising range");
    assert_contains(
        run_program("weldloop", "train", "field", scratch("coarse/sequences"), "-o", scratch("none.model"))
            .err,
        "there is no recording.ini");
    assert_contains(run_program("weldloop", "predict", "--model", model, wall, "--interlayer-c", "10").err,
                    "never cools to 10");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eval_sets_the_model_beside_two_rules_and_writes_a_page),
        cmocka_unit_test(fine_tuning_names_its_parent),
        cmocka_unit_test(predict_counts_down_to_the_interlayer_temperature),
        cmocka_unit_test(the_agent_forecasts_from_the_past_and_runs_on_through_bad_frames),
        cmocka_unit_test(a_following_agent_takes_walls_in_the_order_that_people_count),
        cmocka_unit_test(what_does_not_fit_is_named),
    };
    return cmocka_run_group_tests(tests, train, nullptr);
}
