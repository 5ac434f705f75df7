#include "cloud/learn/train_saddle.h"
#include "common/base/files.h"
#include "common/formats/safetensors.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/predictor.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/saddle_accuracy.h"
#include "common/tasks/melt_pool/saddle_file.h"
#include "common/tasks/task.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

#include <math.h>

enum { FEATURES = 18, FIRST_XRAY = 3, OUTPUTS = 5 };

static GPtrArray *training;
static GPtrArray *testing;
static const char *training_folder;
static const char *saddle_path;
static Saddle *saddle;

static int train(void **) {
    training = weld_simulate_series("nominal", 1, 21, 3);
    testing = weld_simulate_series("nominal", 2, 14, 3);
    training_folder = save_welds("training", training);
    saddle_path = scratch("saddle.model");
    run_successfully("weldloop", "train", "saddle", training_folder, "-o", saddle_path, "-s",
                     "saddle.steps=600");
    saddle = saddle_read_file(saddle_path, nullptr);
    return saddle ? 0 : -1;
}

static void it_beats_the_median_and_its_unconditioned_self_on_new_welds(void **) {
    g_autoptr(json_t) report = last_line_json(
        run_successfully("weldloop", "eval", "-m", saddle_path, save_welds("testing", testing), "--json"));
    assert_between(json_get_number(report, "mean_r2"), 0.4, 1);
    assert_between(json_get_number(report, "median_mean_r2"), -1, 0);

    g_autoptr(GPtrArray) blind_welds = welds_without_arc(training);
    g_autoptr(Saddle) blind = train_saddle(saddle->config, blind_welds, nullptr, nullptr);
    SaddleAccuracy accuracy = saddle_accuracy(blind, testing);
    double blind_r2 = residuals_mean_r2(accuracy.model, OUTPUTS);
    assert_between(json_get_number(report, "mean_r2") - blind_r2, 0.05, 1);

    /* Settings that it has never seen vary have no effect. */
    g_autoptr(GPtrArray) blind_testing = welds_without_arc(testing);
    accuracy = saddle_accuracy(blind, blind_testing);
    assert_true(residuals_mean_r2(accuracy.model, OUTPUTS) == blind_r2);
}

static void one_net_for_each_output_survives_export_and_import(void **) {
    const char *model = scratch("separate.model");
    const char *weld = format("%s/nominal-1-001.csv", training_folder);
    run_successfully("weldloop", "train", "saddle", weld, "-o", model, "-s", "saddle.nets=separate", "-s",
                     "saddle.steps=20");
    g_autoptr(Bundle) bundle = bundle_read_file(model, nullptr);
    assert_succeeds(task_check_bundle(bundle, &error));
    assert_non_null(tensors_find(bundle->weights, "nets.4.condition_proj.0.weight"));
    tensors_find(bundle->weights, "nets.4.backbone.9.bias")->data[0] += 0.1f;
    assert_fails(task_check_bundle(bundle, &error), "fails its test vectors");

    run_successfully("weldloop", "export", model, "-o", scratch("s.safetensors"));
    run_successfully("weldloop", "import", "saddle", scratch("s.safetensors"), "-o", scratch("back.model"));
    assert_contains(run_program("weldloop", "import", "saddle", scratch("s.safetensors"), "--scale-from",
                                weld, "-o", scratch("other.model"))
                        .err,
                    "carries its own");
    g_autoptr(Bundle) trained = bundle_read_file(model, nullptr);
    g_autoptr(GBytes) bare = safetensors_encode(trained->weights, nullptr);
    assert_succeeds(file_write(scratch("bare.safetensors"), bare, FILE_SHARED, &error));
    assert_contains(run_program("weldloop", "import", "saddle", scratch("bare.safetensors"), "--scale-from",
                                weld, "-o", scratch("other.model"))
                        .err,
                    "saddle.origin=zero");
    assert_contains(
        run_program("weldloop", "import", "saddle", scratch("bare.safetensors"), "-o", scratch("other.model"))
            .err,
        "weights hold no scaling");
    assert_false(g_file_test(scratch("other.model"), G_FILE_TEST_EXISTS));
    const char *before = run_successfully("weldloop", "predict", "-m", model, weld);
    assert_true(g_str_has_prefix(before, "frame,saddle_depth,saddle_offset,"));
    assert_string_equal(run_successfully("weldloop", "predict", "-m", scratch("back.model"), weld), before);
}

/* With no header. The layout has c for camera, x for X-ray and a for arc columns. */
static const char *save_bare(const Weld *weld, const char *layout) {
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t i = 0; i < weld->frame_count; i++) {
        Frame frame = weld_frame(weld, i);
        g_autoptr(GString) line = g_string_new(nullptr);
        text_append_floats(line, frame.features, FIRST_XRAY);
        text_append_floats(line, frame.features + FIRST_XRAY + OUTPUTS, FEATURES - FIRST_XRAY - OUTPUTS);
        text_append_floats(line, frame.features + FIRST_XRAY, strchr(layout, 'x') ? OUTPUTS : 0);
        text_append_floats(line, frame.signals + SIGNAL_EN_CURRENT_A, strchr(layout, 'a') ? ARC_SIGNALS : 0);
        g_string_append_printf(text, "%s\n", line->str + 1);
    }
    return scratch_file(format("%s.csv", layout), text->str);
}

static void the_authors_layout_reads_as_a_recording_does(void **) {
    g_autoptr(Weld) weld = weld_copy(testing->pdata[0]);
    /* A gas flow of 2 could pass for a state. */
    for (size_t i = 0; i < weld->frame_count; i++)
        weld->signals[i * SIGNAL_COUNT + SIGNAL_ION_GAS_L_MIN] = 2;
    const char *headed = scratch("headed.csv");
    assert_succeeds(recording_write(headed, &saddle->config->schema, weld, &error));
    assert_string_equal(run_successfully("weldloop", "eval", "-m", saddle_path, save_bare(weld, "cxa")),
                        run_successfully("weldloop", "eval", "-m", saddle_path, headed));
    const char *expected = run_successfully("weldloop", "predict", "-m", saddle_path, headed);
    assert_string_equal(run_successfully("weldloop", "predict", "-m", saddle_path, save_bare(weld, "ca")),
                        expected);
    assert_string_not_equal(run_successfully("weldloop", "predict", "-m", saddle_path, save_bare(weld, "c")),
                            expected);
}

static void only_what_a_frame_lacks_is_estimated(void **) {
    Random random = random_seeded(1);
    for (int trial = 0; trial < 500; trial++) {
        const Weld *weld = testing->pdata[random_below(&random, testing->len)];
        Frame frame = weld_frame(weld, random_below(&random, weld->frame_count));
        float given[FEATURES];
        float expected[FEATURES];
        float estimates[MAX_FEATURES];
        memcpy(given, frame.features, sizeof given);
        saddle_estimate(saddle, &frame, estimates);
        bool measured = false;
        for (size_t i = FIRST_XRAY; i < FIRST_XRAY + OUTPUTS; i++) {
            size_t kind = random_below(&random, 5);
            given[i] = (const float[]){0, 0, NAN, INFINITY, 7}[kind];
            measured |= kind == 4;
        }
        memcpy(expected, given, sizeof given);
        for (size_t i = 0; i < OUTPUTS; i++)
            if (!measured || !isfinite(given[FIRST_XRAY + i]))
                expected[FIRST_XRAY + i] = estimates[i];
        float found[FEATURES];
        saddle_complete(saddle, &(Frame){0, given, frame.signals}, found);
        assert_memory_equal(found, expected, sizeof found);
    }
}

static void missing_settings_count_as_their_medians(void **) {
    float signals[SIGNAL_COUNT] = {[SIGNAL_EN_CURRENT_A] = NAN, NAN, NAN};
    Frame frame = {0, weld_frame(testing->pdata[0], 0).features, signals};
    float without[MAX_FEATURES];
    float with[MAX_FEATURES];
    saddle_estimate(saddle, &frame, without);
    memcpy(signals + SIGNAL_EN_CURRENT_A, saddle->scaling.parts[SADDLE_ARC].median,
           ARC_SIGNALS * sizeof(float));
    saddle_estimate(saddle, &frame, with);
    assert_all_near(without, with, OUTPUTS, 0);
}

static void assert_same_verdicts(const Model *left, const Weld *left_weld, const Model *right,
                                 const Weld *right_weld) {
    g_autoptr(Predictor) left_predictor = predictor_new(left, &left->config->alarm);
    g_autoptr(Predictor) right_predictor = predictor_new(right, &right->config->alarm);
    g_autofree Verdict *found = predictor_run(left_predictor, left_weld);
    g_autofree Verdict *expected = predictor_run(right_predictor, right_weld);
    assert_int_not_equal(found[left_weld->frame_count - 1].state, STATE_NONE);
    for (size_t i = 0; i < left_weld->frame_count; i++)
        assert_memory_equal(found[i].probabilities, expected[i].probabilities, 3 * sizeof(float));
}

static void one_file_serves_a_cell_with_only_cameras_through_a_round(void **) {
    const char *path = scratch("both.model");
    run_successfully("weldloop", "train", "melt-pool", training_folder, "--saddle", saddle_path, "-o", path,
                     "-s", "model.hidden_units=16", "-s", "model.layers=1", "-s", "training.steps=300", "-s",
                     "round.steps=10", "-s", "round.frozen_layers=0");
    g_autoptr(Model) model = model_read_file(path, nullptr);
    g_autoptr(GPtrArray) bare = welds_without_xray(testing, &model->config->schema);
    g_autoptr(json_t) report =
        last_line_json(run_successfully("weldloop", "eval", "-m", path, save_welds("bare", bare), "--json"));
    assert_between(json_get_number(report, "balanced_accuracy"), 0.7, 1);
    assert_contains(run_successfully("weldloop", "predict", "-m", path, save_bare(testing->pdata[0], "c")),
                    "\n99,");

    g_autoptr(Model) tuned = train_fine_tune(model, bare, training, nullptr, nullptr);
    g_autoptr(GBytes) file = model_encode(tuned, nullptr);
    g_autoptr(Model) reread = model_decode(file, nullptr);
    g_autoptr(Weld) completed = saddle_complete_weld(saddle, bare->pdata[0]);
    g_clear_pointer(&tuned->config->xray_estimator, saddle_unref);
    assert_same_verdicts(reread, bare->pdata[0], tuned, completed);

    g_autoptr(Bundle) bundle = bundle_decode(file, nullptr, nullptr);
    tensors_find(bundle->weights, "saddle.backbone.9.bias")->data[1] += 5;
    assert_fails(task_check_bundle(bundle, &error), "fails its test vectors");
}

static void mistakes_are_named(void **) {
    g_autoptr(Config) config = config_new();
    g_autoptr(GPtrArray) bare = welds_without_xray(testing, &config->schema);
    assert_fails(train_saddle(config, bare, nullptr, &error), "0 frames have both camera and X-ray features");
    assert_fails(model_read_file(saddle_path, &error), "a model for the task \"saddle\", not melt-pool");
    config->inputs = INPUTS_CAMERA;
    assert_fails(saddle_attach(saddle, config, &error), "nothing to fill in");
    assert_succeeds(config_apply(config, nullptr, (char *[]){"schema.features=volts,amps", nullptr}, &error));
    assert_fails(saddle_attach(saddle, config, &error), "other features");
    assert_fails(train_saddle(config, bare, nullptr, &error), "xray_features must name some");
    assert_contains(
        run_program("weldloop", "eval", "-m", saddle_path, save_bare(testing->pdata[0], "ca")).err,
        "16 columns and no header; expected 21");
    g_autoptr(Weld) no_gas = weld_copy(testing->pdata[0]);
    for (size_t i = 0; i < no_gas->frame_count; i++)
        no_gas->signals[i * SIGNAL_COUNT + SIGNAL_ION_GAS_L_MIN] = NAN;
    assert_contains(run_program("weldloop", "eval", "-m", saddle_path, save_bare(no_gas, "cxa")).err,
                    "20 columns and no header; expected 21");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_beats_the_median_and_its_unconditioned_self_on_new_welds),
        cmocka_unit_test(one_net_for_each_output_survives_export_and_import),
        cmocka_unit_test(the_authors_layout_reads_as_a_recording_does),
        cmocka_unit_test(only_what_a_frame_lacks_is_estimated),
        cmocka_unit_test(missing_settings_count_as_their_medians),
        cmocka_unit_test(one_file_serves_a_cell_with_only_cameras_through_a_round),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, train, nullptr);
}
