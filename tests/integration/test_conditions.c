/* A small model meets a new simulated condition and learns it. Every score is on welds that it has not seen.
 */
#include "cloud/learn/train.h"
#include "common/sim/weld_sim.h"
#include "tests/support/fixtures.h"
#include "tests/support/quality.h"
#include "tests/support/testing.h"

static Model *before;
static Model *after;
static GPtrArray *nominal;
static GPtrArray *gap;

static int train(void **) {
    g_autoptr(Config) config = small_config();
    config->frozen_layers = 1;
    config->training.steps = 700;
    config->round.steps = 500;
    g_autoptr(GPtrArray) prior = weld_simulate_series("nominal", 1, 14, 5);
    g_autoptr(GPtrArray) fresh = weld_simulate_series("gap", 1, 14, 5);
    assert_succeeds(before = train_model(config, prior, nullptr, &error));
    assert_succeeds(after = train_fine_tune(before, fresh, prior, nullptr, &error));
    nominal = weld_simulate_series("nominal", 2, 21, 5);
    gap = weld_simulate_series("gap", 2, 21, 5);
    return 0;
}

static double accuracy(const Model *model, const GPtrArray *welds) {
    Score score = score_model(model, welds);
    return score_balanced_accuracy(&score);
}

static double unfamiliar_share(const Model *model, const GPtrArray *welds) {
    Score score = score_model(model, welds);
    return (double)score.unfamiliar_frames / (double)score_frame_count(&score);
}

static void accuracy_falls_in_a_new_condition_and_a_round_restores_it(void **) {
    assert_between(accuracy(before, nominal), 0.95, 1);
    assert_between(accuracy(before, gap), 0, 0.85);
    assert_between(accuracy(after, gap), 0.92, 1);
    assert_between(accuracy(after, nominal), 0.95, 1);
}

static void a_condition_is_unfamiliar_until_it_has_been_learned(void **) {
    for (const char *const *condition = weld_sim_conditions + 1; *condition; condition++) {
        g_autoptr(GPtrArray) welds = weld_simulate_series(*condition, 2, 4, 3);
        assert_between(unfamiliar_share(before, welds), 0.8, 1);
    }
    assert_between(unfamiliar_share(before, nominal), 0, 0.02);
    assert_between(unfamiliar_share(after, nominal), 0, 0.02);
    assert_between(unfamiliar_share(after, gap), 0, 0.02);
}

static void a_weld_that_starts_bad_is_caught(void **) {
    for (uint64_t seed = 0; seed < 8; seed++) {
        SimPlan plan = {
            .condition = "nominal", .fate = SIM_RECOVERS, .starts_bad = true, .duration_s = 4, .seed = seed};
        g_autoptr(Weld) weld = weld_simulate(&plan, "bad");
        Score score = score_one_weld(before, weld);
        assert_between(score_recall(&score, SIM_NONSTATIONARY), 0.6, 1);
        assert_between(score_recall(&score, SIM_QUASISTABLE), 0.9, 1);
    }
}

static void confidence_matches_accuracy_in_a_known_condition(void **) {
    Calibration calibration = {};
    for (size_t i = 0; i < gap->len; i++)
        calibration_add(&calibration, after, gap->pdata[i]);
    assert_between(calibration_error(&calibration), 0, 0.03);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accuracy_falls_in_a_new_condition_and_a_round_restores_it),
        cmocka_unit_test(a_condition_is_unfamiliar_until_it_has_been_learned),
        cmocka_unit_test(a_weld_that_starts_bad_is_caught),
        cmocka_unit_test(confidence_matches_accuracy_in_a_known_condition),
    };
    return cmocka_run_group_tests(tests, train, nullptr);
}
