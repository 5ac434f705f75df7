/* libweldloop, as another's program uses it. */
#include "common/base/clock.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/predictor.h"
#include "tests/support/lone_predictor.h"

#include <signal.h>
#include <weldloop.h>

static Weldloop *opened(WeldloopOptions options) {
    options.size = sizeof options;
    Weldloop *library = weldloop_open(&options);
    if (!library)
        fail_msg("%s", weldloop_error());
    return library;
}

static void its_verdicts_are_the_predictors(void **) {
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 2, 3);
    g_autoptr(Model) model = model_read_file(patient_model(), nullptr);
    g_autoptr(Predictor) predictor = predictor_new(model, &model->config->alarm);
    Weldloop *library = opened((WeldloopOptions){.model = patient_model()});
    size_t count = 0;
    assert_string_equal(weldloop_features(library, &count)[0], "pool_length");
    assert_string_equal(weldloop_states(library, nullptr)[2], "instability");
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        g_autofree Verdict *expected = predictor_run(predictor, weld);
        assert_true(weldloop_start_weld(library, weld->name, nullptr, nullptr, nullptr));
        for (size_t i = 0; i < weld->frame_count; i++) {
            Frame frame = weld_frame(weld, i);
            assert_true(weldloop_set_signal(library, "speed_mm_s", frame.signals[SIGNAL_SPEED_MM_S]));
            const WeldloopVerdict *verdict = weldloop_push(library, frame.time_us, frame.features, count);
            assert_true(verdict->frame == (int64_t)i && verdict->state == expected[i].state &&
                        verdict->alarm == expected[i].alarm &&
                        verdict->position_mm == expected[i].position_mm);
            assert_memory_equal(verdict->probabilities, expected[i].probabilities, 3 * sizeof(float));
        }
    }
    assert_true(weldloop_verdict(library)->valid);
    await_that(!weldloop_verdict(library)->valid);
    assert_string_equal(weldloop_verdict(library)->reason, "stale");
    weldloop_close(library);
}

static void mistakes_are_named_and_signals_left_alone(void **) {
    assert_null(weldloop_open(&(WeldloopOptions){.model = patient_model()}));
    assert_contains(weldloop_error(), "sizeof");
    assert_null(weldloop_open(&(WeldloopOptions){sizeof(WeldloopOptions), scratch("absent.model")}));
    assert_contains(weldloop_error(), "absent.model");
    /* A program that was built when the options were fewer. */
    Weldloop *library = weldloop_open(
        &(WeldloopOptions){offsetof(WeldloopOptions, threshold), patient_model(), .threshold = 7});
    assert_non_null(library);
    assert_null(weldloop_push(library, WELDLOOP_NOW, (float[3]){}, 3));
    assert_contains(weldloop_error(), "3 features, expected 18");
    assert_null(weldloop_push(library, INT64_MAX, (float[18]){}, 18));
    assert_false(weldloop_set_signal(library, "speed", 1));
    assert_false(weldloop_start_weld(library, "two\nlines", nullptr, nullptr, nullptr));
    assert_string_equal(weldloop_push(library, WELDLOOP_NOW, (float[18]){NAN}, 18)->reason, "not_finite");
    struct sigaction action;
    sigaction(SIGTERM, nullptr, &action);
    assert_true(action.sa_handler == SIG_DFL);
    weldloop_close(library);
}

static void enrolled_it_records_and_takes_up_models(void **) {
    const char *folder = enrolled_cell("cell-1", nullptr)->predictor.folder;
    assert_null(weldloop_open(&(WeldloopOptions){sizeof(WeldloopOptions), .data = folder, .wait_s = 0.1}));
    assert_contains(weldloop_error(), "assigned no model");
    weldloop("group", "set", "rollout.mode=direct");
    weldloop("release", "publish", patient_model());
    void (*ours)(int) = signal(SIGABRT, SIG_DFL);
    Weldloop *library = opened((WeldloopOptions){.data = folder});
    assert_true(signal(SIGABRT, ours) == SIG_DFL);
    assert_true(weldloop_start_weld(library, "w7", "butt", "P-1", "order-2"));
    for (int i = 0; i < 50; i++)
        assert_non_null(weldloop_push(library, WELDLOOP_NOW, (float[18]){}, 18));
    weldloop_end_weld(library);
    assert_string_equal(weldloop_verdict(library)->reason, "arc_off");
    await_words("/v1/welds?part=P-1&work_order=order-2&condition=butt", "name", "w7");

    const char *first = format("%s", weldloop_verdict(library)->model);
    g_autoptr(Config) config = small_config();
    g_autoptr(Model) next = untrained_model(config);
    publish(next, "default");
    await_that(!g_str_equal(weldloop_verdict(library)->model, first));
    weldloop_close(library);
}

static void the_example_builds_against_the_installed_library(void **) {
    if (g_getenv("TEST_PROGRAMS")) /* a plain program cannot load a sanitized library */
        skip();
    static const char script[] =
        "set -e; cd \"$0\"; for part in library development; do\n"
        "    cmake --install " BIN_DIR "/.. --prefix \"$PWD/usr\" --component $part >&2; done\n"
        "export PKG_CONFIG_PATH=$(dirname \"$(find \"$PWD/usr\" -name weldloop.pc)\")\n"
        "export LD_LIBRARY_PATH=$PKG_CONFIG_PATH/..\n"
        "cc -std=c99 -Wall -Wextra -Wno-missing-field-initializers -Werror usr/share/weldloop/example.c \\\n"
        "    $(pkg-config --cflags --libs weldloop) -o example\n"
        "cmake -S . -B build -DCMAKE_PREFIX_PATH=\"$PWD/usr\" >&2; cmake --build build >&2\n"
        "yes " SOME_FRAME " | head -40 > weld.txt\n"
        "./example \"$1\" < weld.txt > first; build/example \"$1\" < weld.txt > second\n"
        "head -1 first; tail -q -n 1 first second\n"
        "nm -D --defined-only \"$LD_LIBRARY_PATH/libweldloop.so\" | grep -vci weldloop_ || true";
    scratch_file("CMakeLists.txt", "cmake_minimum_required(VERSION 4.4)\nproject(example C)\n"
                                   "find_package(weldloop 0.1 REQUIRED)\n"
                                   "add_executable(example usr/share/weldloop/example.c)\n"
                                   "target_link_libraries(example weldloop::weldloop)\n");
    const char *output = run_successfully("sh", "-c", script, scratch(""), patient_model());
    assert_true(g_regex_match_simple("^no verdict: warming_up\n(\\w+( ALARM)?\n){2}0\n$", output, 0, 0));
}

/* GCC 16 brings a newer one, which a server that installs the packages does not have. */
static void the_trainer_asks_for_no_newer_libstdcxx_than_debians(void **) {
    if (g_getenv("TEST_PROGRAMS")) /* Clang's builds are never packaged */
        skip();
    const char *versions = run_successfully("readelf", "--version-info", BIN_DIR "/weldloop-trainer");
    assert_contains(versions, "GLIBCXX_3.4");
    assert_false(
        g_regex_match_simple("GLIBCXX_3\\.4\\.(3[1-9]|[4-9]\\d)|CXXABI_1\\.3\\.1[4-9]", versions, 0, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_verdicts_are_the_predictors),
        cmocka_unit_test(mistakes_are_named_and_signals_left_alone),
        cmocka_unit_test_setup_teardown(enrolled_it_records_and_takes_up_models, plant_up, plant_down),
        cmocka_unit_test(the_example_builds_against_the_installed_library),
        cmocka_unit_test(the_trainer_asks_for_no_newer_libstdcxx_than_debians),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
