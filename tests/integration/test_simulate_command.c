#include "common/base/files.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/recording.h"
#include "tests/support/testing.h"

static GPtrArray *read_welds(const char *folder) {
    g_autoptr(Config) config = config_new();
    GPtrArray *welds = nullptr;
    assert_succeeds(welds = recording_read((char *[]){(char *)folder, nullptr}, config,
                                           NEED_FEATURES | NEED_LABELS, &error));
    return welds;
}

static void the_files_read_back_as_the_simulated_welds(void **) {
    run_successfully("weldloop", "simulate", "melt-pool", "-o", scratch("gap"), "--condition", "gap", "-n",
                     "3", "--seconds", "2", "--seed", "9");
    g_autoptr(GPtrArray) found = read_welds(scratch("gap"));
    g_autoptr(GPtrArray) expected = weld_simulate_series("gap", 9, 3, 2);
    assert_int_equal(found->len, expected->len);
    for (size_t i = 0; i < found->len; i++) {
        const Weld *weld = found->pdata[i];
        const Weld *simulated = expected->pdata[i];
        assert_string_equal(weld->condition, "gap");
        assert_int_equal(weld->frame_count, simulated->frame_count);
        assert_memory_equal(weld->labels, simulated->labels, weld->frame_count);
        assert_all_near(weld_frame(weld, 50).features, weld_frame(simulated, 50).features, 3, 1e-3);
    }
}

static void healthy_welds_stay_stable(void **) {
    run_successfully("weldloop", "simulate", "melt-pool", "-o", scratch("healthy"), "--healthy", "-n", "1");
    g_autoptr(GPtrArray) welds = read_welds(scratch("healthy"));
    assert_int_equal(weld_worst_state(welds->pdata[0]), STATE_STABLE);
}

static void an_unknown_condition_is_answered_with_the_known_ones(void **) {
    Output output =
        run_program("weldloop", "simulate", "melt-pool", "-o", scratch("none"), "--condition", "rain");
    assert_int_equal(output.status, 2);
    assert_contains(output.err, "wire-feed-fault");
}

static void simulated_welds_never_join_measured_ones(void **) {
    assert_succeeds(folder_make(scratch("measured"), &error));
    scratch_file("measured/a.csv", "1,2,3\n");
    assert_contains(run_program("weldloop", "simulate", "melt-pool", "-o", scratch("measured")).err,
                    "holds other files");
    run_successfully("weldloop", "simulate", "melt-pool", "-o", scratch("mixed"), "-n", "1");
    run_successfully("weldloop", "simulate", "melt-pool", "-o", scratch("mixed"), "-n", "1", "--condition",
                     "gap");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_files_read_back_as_the_simulated_welds),
        cmocka_unit_test(healthy_welds_stay_stable),
        cmocka_unit_test(an_unknown_condition_is_answered_with_the_known_ones),
        cmocka_unit_test(simulated_welds_never_join_measured_ones),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
