/* Every CSV that we write with a user's text in it is safe to open in a spreadsheet. The thermal agent's
 * walls are in test_field_commands.c. */
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/tasks/history/model_file.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/saddle_file.h"
#include "common/tasks/vision/segmenter_file.h"
#include "tests/support/fleet.h"
#include "tests/support/tiny_models.h"

#define NAME "=evil;@evil"
#define SCHEMA                                                                                               \
    "[schema]\nfeatures = +evil, @evil\nxray_features = @evil\nsettling_features =\nclasses = @evil, =evil\nseam_classes =\n"

/* As a spreadsheet of any locale would cut it up, which may overlook the quotes. */
static bool holds_formula(const char *csv) {
    return g_regex_match_simple("(^|[,;\\t\\r\\n])[\\s\"]*([=+@]|-(?![\\d.]))", csv, 0, 0);
}

static void check_safe(const char *csv) {
    assert_contains(csv, "evil");
    if (holds_formula(csv))
        fail_msg("a formula in:\n%s", csv);
}

static const char *cell_of(const char *text) {
    g_autoptr(GString) line = g_string_new(nullptr);
    text_append_cell(line, text);
    return format("%s", line->str);
}

static void a_cell_is_text_wherever_it_is_cut(void **) {
    assert_string_equal(cell_of("=SUM(1,\"2\")"), "\"'=SUM(1,\"\"2\"\")\"");
    assert_string_equal(cell_of("a-b = c"), "a-b = c");
    assert_true(holds_formula("1,\"a; =1\""));
    Random random = random_seeded(1);
    for (size_t trial = 0; trial < 2000; trial++) {
        static const char letters[] = "=+-@;\t\r\n\" a";
        char text[6] = "";
        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = letters[random_below(&random, strlen(letters))];
        assert_false(holds_formula(cell_of(text)));
    }
}

static Config *named_config(void) {
    Config *config = config_new();
    assert_succeeds(config_apply(config, scratch_file("schema.ini", SCHEMA),
                                 (char *[]){"model.window_frames=2", "model.hidden_units=2", nullptr},
                                 &error));
    return config;
}

static const char *recording(void) {
    g_autoptr(GString) text = g_string_new("weld,condition,+evil,@evil,state\n");
    for (int i = 0; i < 100; i++)
        g_string_append_printf(text, "\"" NAME "\",\"" NAME "\",%d,-2,%s\n", i, i < 50 ? "@evil" : "=evil");
    return scratch_file("weld.csv", text->str);
}

static void welds_and_their_verdicts(void **) {
    g_autoptr(Config) config = named_config();
    g_autoptr(GPtrArray) welds = nullptr;
    assert_succeeds((welds = recording_read((char *[]){(char *)recording(), nullptr}, config,
                                            NEED_FEATURES | NEED_LABELS, &error)));
    const Scaling scaling = scaling_fit(config, welds);
    const SaddleScaling saddle_scaling = saddle_scaling_fit(&config->schema, welds);
    g_autoptr(Model) model = model_new(config, &scaling);
    g_autoptr(Saddle) saddle = saddle_new(config, &saddle_scaling, nullptr, nullptr);
    assert_succeeds(model_write_file(model, scratch("pool.model"), &error) &&
                    saddle_write_file(saddle, scratch("saddle.model"), &error) &&
                    recording_write(scratch("written.csv"), &config->schema, welds->pdata[0], &error));
    check_safe(run_successfully("cat", scratch("written.csv")));
    check_safe(run_successfully("weldloop", "predict", "--alarms", "-m", scratch("pool.model"), recording()));
    check_safe(run_successfully("weldloop", "predict", "-m", scratch("saddle.model"), recording()));
    check_safe(run_successfully("weldloop-edge", "predictor", "-m", scratch("pool.model"), recording()));

    /* The apostrophes do not stop us from reading our own file. */
    g_autoptr(GPtrArray) again = nullptr;
    assert_succeeds((again = recording_read((char *[]){(char *)scratch("written.csv"), nullptr}, config,
                                            NEED_FEATURES | NEED_LABELS, &error)));
    assert_memory_equal(((Weld *)again->pdata[0])->labels, ((Weld *)welds->pdata[0])->labels, 100);
}

static void a_weld_from_the_server(void **) {
    assert_succeeds(plant_start_server(plant, &error));
    run_successfully("weldloop", "data", "import", "--config", scratch_file("schema.ini", SCHEMA),
                     recording());
    check_safe(run_successfully("weldloop", "data", "export", "1"));
}

static void frames_and_masks(void **) {
    g_autoptr(GBytes) frame = tiny_frame_png();
    g_autoptr(Image) mask = image_new(TINY_SIDE, TINY_SIDE, SAMPLE_U8);
    assert_succeeds(folder_make(scratch(NAME "/masks"), &error) &&
                    file_write(scratch(NAME "/" NAME ".png"), frame, FILE_PRIVATE, &error) &&
                    image_write_png(scratch(NAME "/masks/" NAME ".png"), mask, &error) &&
                    segmenter_write_file(tiny_segmenter(), scratch("eye.model"), &error));
    check_safe(
        run_successfully("weldloop", "predict", "-m", scratch("eye.model"), scratch(NAME "/" NAME ".png")));
    check_safe(run_successfully("weldloop", "vision", "measure", "--set",
                                "segmenter.classes=pool,inlet,outlet", scratch(NAME)));
}

#define TRACK_ROW(rest) "\"" NAME "\",200,1,100," rest "\n"

static void laser_tracks(void **) {
    const char *tracks = scratch_file(
        "tracks.csv", "run,power_w,speed_m_s,spot_um,time_ms,start_k,middle_k,end_k\n" TRACK_ROW(
                          "0.1,2000,300,300") TRACK_ROW("1,900,2000,300") TRACK_ROW("2,700,900,2000"));
    assert_succeeds(history_model_write_file(tiny_history_model(), scratch("track.model"), &error));
    check_safe(run_successfully("weldloop", "predict", "-m", scratch("track.model"), tracks));
    check_safe(run_successfully("weldloop-edge", "thermal", "-m", scratch("track.model"), tracks));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cell_is_text_wherever_it_is_cut),
        cmocka_unit_test(welds_and_their_verdicts),
        cmocka_unit_test_setup_teardown(a_weld_from_the_server, plant_prepared, plant_down),
        cmocka_unit_test(frames_and_masks),
        cmocka_unit_test(laser_tracks),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
