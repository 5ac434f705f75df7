#include "common/base/files.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

static const char *model;
static const char *held_out;

static int train(void **) {
    g_autoptr(GPtrArray) training = weld_simulate_series("nominal", 1, 10, 5);
    g_autoptr(GPtrArray) testing = weld_simulate_series("nominal", 2, 6, 5);
    held_out = save_welds("held-out", testing);
    model = scratch("small.model");
    const char *config =
        scratch_file("small.ini", "[model]\nhidden_units = 24\nlayers = 2\nwindow_frames = 12\n"
                                  "[training]\nsteps = 500\n");
    run_successfully("weldloop", "train", "melt-pool", save_welds("training", training), "-o", model, "-c",
                     config);
    return 0;
}

static void a_trained_model_beats_the_trivial_baseline_on_new_welds(void **) {
    g_autoptr(json_t) report =
        last_line_json(run_successfully("weldloop", "eval", "--model", model, held_out, "--json"));
    assert_between(json_get_number(report, "balanced_accuracy"), 0.8, 1);
    assert_between(json_get_number(report, "accuracy"), json_get_number(report, "majority_accuracy"), 1);
    assert_int_equal(json_array_size(json_object_get(report, "by_weld")), 6);
    assert_contains(run_successfully("weldloop", "eval", "--model", model, held_out), "balanced accuracy");
}

static void an_export_imports_to_the_same_predictions(void **) {
    const char *weld = format("%s/nominal-2-001.csv", held_out);
    run_successfully("weldloop", "export", model, "-o", scratch("w.safetensors"));
    run_successfully("weldloop", "import", "melt-pool", scratch("w.safetensors"), "-o",
                     scratch("back.model"));
    const char *before = run_successfully("weldloop", "predict", "--model", model, weld);
    assert_true(g_str_has_prefix(before, "frame,state,p_quasistable,p_nonstationary,p_instability\n11,"));
    assert_string_equal(run_successfully("weldloop", "predict", "--model", scratch("back.model"), weld),
                        before);
}

static void any_process_can_be_described_by_a_schema(void **) {
    Random random = random_seeded(1);
    g_autoptr(GString) text = g_string_new("Volts;Amps;Unused;State\n");
    for (int i = 0; i < 900; i++) {
        bool spatter = i / 150 % 2;
        g_string_append_printf(text, "%d;%d;0;%s\n", 20 + (int)random_below(&random, 3),
                               (spatter ? 160 : 110) + (int)random_below(&random, 20),
                               spatter ? "SPATTER" : "ok");
    }
    const char *data = scratch_file("mig.csv", text->str);
    const char *schema =
        scratch_file("mig.ini", "[schema]\nfeatures = amps, volts, unused\nclasses = ok, spatter\n"
                                "rate_hz = 25\n[model]\nwindow_frames = 5\nhorizon_frames = 1\n"
                                "layers = 1\nhidden_units = 8\n[training]\nsteps = 400\n");
    run_successfully("weldloop", "train", "melt-pool", data, "--config", schema, "-o", scratch("mig.model"));
    assert_contains(run_successfully("weldloop", "predict", "-m", scratch("mig.model"), data),
                    "frame,state,p_ok,p_spatter\n4,ok,");
    g_autoptr(json_t) report =
        last_line_json(run_successfully("weldloop", "eval", "-m", scratch("mig.model"), data, "--json"));
    assert_between(json_get_number(report, "accuracy"), 0.9, 1);
}

static void expect_refusal(Output output, int status, const char *words) {
    assert_int_equal(output.status, status);
    assert_contains(output.err, words);
}

static void mistakes_get_a_message_and_a_status(void **) {
    const char *junk = scratch_file("junk.csv", "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,n/a,18\n");
    expect_refusal(run_program("weldloop", "predict", "--model", model, junk), 1,
                   "junk.csv line 1: column 17 is \"n/a\"");
    expect_refusal(run_program("weldloop", "predict", "--model", junk, junk), 1, "to be a model");
    expect_refusal(run_program("weldloop", "predict", junk), 2, "--model");
    expect_refusal(run_program("weldloop", "eval", "--model", model, scratch("absent")), 1, "No such file");
    expect_refusal(run_program("weldloop", "train", "melt-pool", held_out, "-o", scratch("absent/m")), 1,
                   "cannot write");
    expect_refusal(run_program("weldloop", "train", "melt-pool", held_out), 2,
                   "weldloop train melt-pool: name the model");
    expect_refusal(run_program("weldloop", "predikt"), 2, "no command \"predikt\"");
    assert_contains(run_successfully("weldloop", "--version"), WELDLOOP_VERSION);
    assert_contains(run_successfully("weldloop", "train", "melt-pool", "--help"), "--output");
}

static void a_forgotten_output_name_costs_no_recording(void **) {
    const char *first = scratch_file("first.csv", "1,2,3\n");
    assert_contains(run_program("weldloop", "train", "melt-pool", "-o", first, "second.csv").err,
                    "is not a model");
    assert_contains(run_program("weldloop", "export", "cell.model", "-o", first).err, "ends in .safetensors");
    g_autofree char *kept = file_read_text(first, nullptr);
    assert_string_equal(kept, "1,2,3\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trained_model_beats_the_trivial_baseline_on_new_welds),
        cmocka_unit_test(an_export_imports_to_the_same_predictions),
        cmocka_unit_test(any_process_can_be_described_by_a_schema),
        cmocka_unit_test(mistakes_get_a_message_and_a_status),
        cmocka_unit_test(a_forgotten_output_name_costs_no_recording),
    };
    return cmocka_run_group_tests(tests, train, nullptr);
}
