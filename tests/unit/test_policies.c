/* The gate, the folds, the store of welds and the rollout's state machine. */
#include "cloud/learn/curate.h"
#include "cloud/learn/folds.h"
#include "cloud/learn/gate.h"
#include "cloud/learn/shift.h"
#include "common/tasks/melt_pool/samples.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

#include <math.h>

static Figures figures(double balanced_accuracy, double collapse_recall, double false_alarm_rate) {
    return (Figures){3000, 1000, 0.9, balanced_accuracy, collapse_recall, false_alarm_rate};
}

static void the_gate_wants_a_gain_on_the_new_and_no_loss_on_the_prior(void **) {
    const Figures good = figures(0.95, 0.99, 0.01);
    const Figures poor = figures(0.6, 0.9, 0.05);
    const struct {
        Figures new_candidate, parent, prior_candidate;
        const char *objection;
    } cases[] = {
        {good, poor, figures(0.935, 0.975, 0.025), nullptr},
        {good, figures(0.33, 1, 1), good, nullptr},
        {good, good, good, "no better"},
        {good, poor, figures(0.92, 0.99, 0.01),
         "balanced accuracy on the prior condition old went from 95.0% to 92.0%"},
        {good, poor, figures(0.95, 0.96, 0.01), "collapse recall on the prior"},
        {good, poor, figures(0.95, 0.99, 0.04), "false alarm rate on the prior"},
        {figures(0.7, 0.5, 0), poor, good, "collapse recall on the new"},
        {figures(0.7, 1, 0.3), poor, good, "false alarm rate on the new"},
        {figures(NAN, NAN, NAN), poor, good, "no better"},
        {good, poor, figures(NAN, NAN, NAN), "prior condition"},
        {good, poor, {10, 5, 1, 1, 1, 0}, "no verdict on some frames"},
        {good, {50, 20, 0.5, 0.5, 0.5, 0.5}, good, "100 frames to judge by"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Trial trials[] = {{"new", true, cases[i].new_candidate, cases[i].parent},
                          {"old", false, cases[i].prior_candidate, good}};
        g_autoptr(json_t) objections = gate_objections(trials, G_N_ELEMENTS(trials));
        g_autofree char *text = json_text(objections);
        assert_contains(text, cases[i].objection ? cases[i].objection : "[]");
    }
}

static const char *objections_to_warnings(double before, double after) {
    const Figures good = figures(0.95, 0.99, 0.01);
    Trial trials[] = {{"new", true, good, figures(0.6, 0.9, 0.05)}, {"old", false, good, good}};
    for (size_t i = 0; i < G_N_ELEMENTS(trials); i++) {
        trials[i].rival.warned_collapses = before;
        trials[i].candidate.warned_collapses = after;
    }
    g_autoptr(json_t) objections = gate_objections(trials, G_N_ELEMENTS(trials));
    return json_array_size(objections) == 1 ? format("%s", json_string_value(json_array_get(objections, 0)))
                                            : nullptr;
}

static void the_gate_refuses_alarms_that_now_come_too_late(void **) {
    assert_null(objections_to_warnings(8, 7));
    assert_null(objections_to_warnings(200, 196));
    assert_contains(objections_to_warnings(8, 6), "in time on the prior condition old went from 8 to 6");
    assert_contains(objections_to_warnings(113, 106), "from 113 to 106");
}

/* Marks the frames that the samples' windows and targets use. Returns the number of samples. */
static size_t mark_frames(const Model *model, const GPtrArray *welds, size_t fold, FoldSide side,
                          uint8_t used[][1000]) {
    g_autoptr(GPtrArray) copies = weld_array_new();
    folds_add_side(copies, welds, model->config, fold, side);
    g_autoptr(Samples) samples = samples_new(model, copies);
    for (size_t i = 0; i < samples->list->len; i++) {
        const Sample *sample = samples_at(samples, i);
        const Weld *weld = welds->pdata[sample->weld];
        for (int64_t tick = -19; tick <= 5; tick++)
            used[sample->weld][weld->times_us[sample->frame] / 10000 + tick] |= 1U << side;
    }
    return samples->list->len;
}

static void folds_share_no_frame_and_test_every_sample_once(void **) {
    g_autoptr(Config) config = small_config();
    g_autoptr(Model) model = untrained_model(config);
    g_autoptr(GPtrArray) welds = weld_simulate_series("gap", 1, 3, 4);
    g_autoptr(Samples) all = samples_new(model, welds);
    size_t tested = 0;
    for (size_t fold = 0; fold < FOLDS; fold++) {
        uint8_t used[3][1000] = {};
        assert_true(mark_frames(model, welds, fold, FOLD_TRAINING, used) > all->list->len / 2);
        tested += mark_frames(model, welds, fold, FOLD_TEST, used);
        assert_null(memchr(used, 3, sizeof used));
    }
    assert_int_equal(tested, all->list->len);
}

static json_t *kept_weld(size_t id, const char *condition, const char *purpose, int severity) {
    return json_pack("{sI ss ss si si}", "id", (json_int_t)id, "condition", condition, "purpose", purpose,
                     "severity", severity, "frames", 500);
}

static void the_store_stays_bounded_and_keeps_rare_conditions_and_states(void **) {
    g_autoptr(json_t) welds = json_array();
    for (size_t id = 1000; id > 102; id--)
        json_array_append_new(welds, kept_weld(id, "busy", "prior", 0));
    json_array_append_new(welds, kept_weld(102, "busy", "prior", 2));
    json_array_append_new(welds, kept_weld(101, "rare", "prior", 0));
    for (size_t id = 100; id > 0; id--)
        json_array_append_new(welds, kept_weld(id, "busy", "reserved", 0));
    g_autoptr(json_t) dropped = curate_overflow(welds);
    assert_int_equal(json_array_size(dropped), 898 - 32);
    for (size_t i = 0; i < json_array_size(dropped); i++)
        assert_in_range(json_integer_value(json_array_get(dropped, i)), 103, 1000 - 32);
}

static void a_cell_that_names_a_condition_for_every_weld_fills_only_its_own_room(void **) {
    g_autoptr(json_t) welds = json_array();
    for (size_t id = 600; id > 0; id--) {
        json_t *weld = kept_weld(id, format("part %zu", id), "new", 0);
        json_object_set_new(weld, "cell", json_string(id > 10 ? "flooding" : "quiet"));
        json_array_append_new(welds, weld);
    }
    g_autoptr(json_t) dropped = curate_overflow(welds);
    assert_int_equal(json_array_size(dropped), 90);
    for (size_t i = 0; i < json_array_size(dropped); i++)
        assert_in_range(json_integer_value(json_array_get(dropped, i)), 11, 100);
}

static void a_third_is_held_out_unless_welds_are_too_few(void **) {
    g_autoptr(json_t) welds = json_array();
    for (size_t id = 47; id > 0; id--)
        json_array_append_new(welds, kept_weld(id, id <= 5 ? "few" : "many", "new", id > 41 ? 2 : 0));
    curate_hold_out(&(LearningPolicy){.least_welds = 6}, welds);
    assert_int_equal(json_array_size(welds), 42);
    size_t held[3] = {};
    size_t reserved = 0;
    for (size_t i = 0; i < json_array_size(welds); i++) {
        const json_t *weld = json_array_get(welds, i);
        held[json_get_integer(weld, "id") <= 5 ? 1 : json_get_integer(weld, "severity")] +=
            json_get_flag(weld, "held_out");
        reserved += json_get_flag(weld, "to_reserve");
    }
    assert_memory_equal(held, ((size_t[]){12, 0, 2}), sizeof held);
    assert_int_equal(reserved, 6 + 2);
}

static void once_a_variant_is_learned_its_welds_are_known_by_their_likeness(void **) {
    const char *const truths[] = {"nominal", "gap"};
    const char *const names[] = {"butt", "butt~2"};
    g_autoptr(json_t) kept = json_array();
    size_t right = 0;
    for (uint64_t seed = 1; seed <= 2; seed++)
        for (size_t variant = 0; variant < 2; variant++) {
            g_autoptr(GPtrArray) welds = weld_simulate_series(truths[variant], seed, 20, 3);
            for (size_t i = 0; i < welds->len; i++) {
                g_autoptr(json_t) signature = shift_signature(welds->pdata[i]);
                g_autofree char *found = shift_condition("butt", signature, NOVELTY_NONE, kept);
                right += seed == 2 && g_str_equal(found, names[variant]);
                if (seed == 1)
                    json_array_append_new(kept, json_pack("{ss ss ss sO}", "announced_condition", "butt",
                                                          "condition", names[variant], "purpose", "prior",
                                                          "signature", signature));
            }
        }
    assert_in_range(right, 37, 40);
    g_autofree char *next = shift_condition("butt", nullptr, NOVELTY_SURPRISING, kept);
    g_autofree char *announced = shift_condition("lap", nullptr, NOVELTY_SURPRISING, kept);
    assert_string_equal(next, "butt~3");
    assert_string_equal(announced, "lap");
}

static Tally tally(double welds, double accuracy, double missed) {
    return (Tally){
        welds, {accuracy * 200 * welds, accuracy * 50 * welds}, {200 * welds, 50 * welds}, welds, missed};
}

static Member proven_canary(void) {
    return (Member){1,
                    "a",
                    1,
                    .online = true,
                    .runs_candidate = true,
                    .frames = 5000,
                    .candidate = tally(8, 0.95, 0),
                    .incumbent = tally(8, 0.95, 0),
                    .this_stage = tally(4, 0.95, 0)};
}

static void expect_judgement(Member canary, Event event, const char *reason) {
    Member members[] = {canary, {2, "b", .online = true}, {3, "c", .silent_s = 1e6}};
    Judgement judgement =
        rollout_judge(&(RolloutView){STAGE_CANARY, true, .members = members, 3}, &rollout_default_policy);
    assert_contains(judgement.reason, reason);
    assert_int_equal(judgement.event, event);
}

#define EXPECT_WITH(change, event, reason)                                                                   \
    do {                                                                                                     \
        Member m = proven_canary();                                                                          \
        change;                                                                                              \
        expect_judgement(m, event, reason);                                                                  \
    } while (0)

static void only_evidence_promotes_and_each_kind_of_harm_rolls_back(void **) {
    expect_judgement(proven_canary(), EVENT_PROVEN, "95.0% against 95.0%");
    EXPECT_WITH(m.this_stage = tally(3, 1, 0), EVENT_NONE, "3 of 4");
    EXPECT_WITH(m.candidate.right[0] = NAN, EVENT_NONE, "that it is no worse");
    EXPECT_WITH(m.incumbent = (Tally){}, EVENT_NONE, "waiting for evidence");
    EXPECT_WITH(m.runs_candidate = false, EVENT_NONE, "to run it");
    EXPECT_WITH(m.online = false, EVENT_NONE, "to hear from");
    EXPECT_WITH((m.runs_candidate = false, m.ready = true, m.assigned_s = 999), EVENT_NONE, "to run it");
    EXPECT_WITH((m.stopped = true, m.silent_s = 999, m.this_stage = (Tally){}), EVENT_DESERTED, "stopped");
    EXPECT_WITH(m.candidate = tally(8, 0.92, 0), EVENT_HARM, "3.0 points less accurate, over 8 welds");
    EXPECT_WITH(m.candidate = tally(8, 0.8, 0), EVENT_HARM, "less accurate on cell a");
    EXPECT_WITH(m.candidate = tally(1, 1, 0), EVENT_HARM, "less accurate");
    EXPECT_WITH(m.candidate.missed = 2, EVENT_HARM, "missed 2 of 8 alarms");
    EXPECT_WITH(m.candidate.missed = 1, EVENT_NONE, "that it is no worse");
    EXPECT_WITH(m.candidate.right[1] -= 20, EVENT_NONE, "that it is no worse");
    EXPECT_WITH(m.late_frames = 100, EVENT_HARM, "deadline of 100 of 5000");
    EXPECT_WITH(m.refusal = "it is broken", EVENT_HARM, "cell a refused it: it is broken");
    EXPECT_WITH(m.silent_s = 121, EVENT_HARM, "silent");
    EXPECT_WITH((m.runs_candidate = false, m.assigned_s = 121), EVENT_HARM, "still runs another model");

    static const char *const unsound[] = {"null", "{}", "{\"parts\":[],\"events\":0,\"missed\":0}",
                                          "{\"parts\":[[null,9]],\"events\":0,\"missed\":0}",
                                          "{\"parts\":[[10,9]],\"events\":0,\"missed\":0}"};
    for (size_t i = 0; i < G_N_ELEMENTS(unsound); i++) {
        g_autoptr(json_t) json = last_line_json(unsound[i]);
        assert_between(tally_from_json(json).welds, 0, 0);
    }
}

static void an_outage_healthy_welds_or_a_first_release_take_no_short_cut(void **) {
    Member members[] = {proven_canary(), {2, "b", .took_part = true, .silent_s = 30}};
    RolloutView view = {STAGE_CANARY, true, .members = members, 2};
    assert_contains(rollout_judge(&view, &rollout_default_policy).reason, "waiting to hear from cell b");
    members[1].silent_s = 500;
    assert_int_equal(rollout_judge(&view, &rollout_default_policy).event, EVENT_ALL_PROVEN);

    members[0].wave = 0;
    members[0].this_stage = (Tally){4, {900}, {900}};
    view = (RolloutView){STAGE_SHADOW, true, .untested = true, members, 1};
    assert_contains(rollout_judge(&view, &rollout_default_policy).reason, "a weld with trouble");
    view.approved = true;
    assert_int_equal(rollout_judge(&view, &rollout_default_policy).event, EVENT_PROVEN);

    members[0] = (Member){1, "a", 1, .online = true, .refusal = "broken"};
    view = (RolloutView){STAGE_FINISHING, false, .members = members, 1};
    assert_int_equal(rollout_judge(&view, &rollout_default_policy).event, EVENT_NONE);
}

static void each_wave_needs_evidence_of_its_own(void **) {
    Member members[] = {
        proven_canary(), {2, "b", 2, .online = true, .runs_candidate = true}, {3, "c", .online = true}};
    RolloutView view = {STAGE_WAVE, true, .members = members, 3};
    members[1].assigned_s = 999;
    assert_contains(rollout_judge(&view, &rollout_default_policy).reason, "waiting for evidence: 0 of 4");
    members[1].stopped = true;
    assert_int_equal(rollout_judge(&view, &rollout_default_policy).event, EVENT_DESERTED);
    members[1].stopped = false;
    members[1].this_stage = tally(4, 0.95, 0);
    assert_int_equal(rollout_judge(&view, &rollout_default_policy).event, EVENT_PROVEN);

    /* The last wave too, unless its cells stand idle. */
    view.member_count = 2;
    members[1].this_stage = (Tally){};
    assert_int_equal(rollout_judge(&view, &rollout_default_policy).event, EVENT_ALL_PROVEN);
    members[1].assigned_s = 5;
    assert_int_equal(rollout_judge(&view, &rollout_default_policy).event, EVENT_NONE);
    members[1].assigned_s = 999;
    members[1].candidate = members[1].incumbent = tally(1, 0.95, 0);
    assert_int_equal(rollout_judge(&view, &rollout_default_policy).event, EVENT_NONE);
}

static void every_open_stage_can_roll_back_and_waves_grow(void **) {
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        for (Event event = EVENT_HARM; event <= EVENT_ABORT; event++)
            assert_int_equal(rollout_transition(stage, event) != nullptr, !stage_is_final(stage));
    Member members[100];
    for (int64_t i = 0; i < 100; i++)
        members[i] = (Member){i, "", .online = i > 0, .candidate.welds = (double)(i % 10)};
    const size_t sizes[] = {5, 15, 60, 19};
    for (size_t wave = 0; wave < G_N_ELEMENTS(sizes); wave++) {
        g_autoptr(GArray) ids = rollout_next_wave(&(RolloutView){.members = members, 100},
                                                  &rollout_default_policy, wave ? STAGE_WAVE : STAGE_CANARY);
        assert_int_equal(ids->len, sizes[wave]);
        for (size_t i = 0; i < ids->len; i++) {
            members[g_array_index(ids, int64_t, i)].wave = 1;
            assert_true(wave > 0 || g_array_index(ids, int64_t, i) % 10 == 9);
        }
    }
}

static const char *objections_to_errors(double new_error, double prior_error) {
    const Figures before = {.frames = 500, .error_name = "the error", .error = 0.1};
    Trial trials[] = {{"camera", true, before, before}, {"simulated", false, before, before}};
    trials[0].candidate.error = new_error;
    trials[1].candidate.error = prior_error;
    g_autoptr(json_t) objections = gate_objections(trials, G_N_ELEMENTS(trials));
    g_autofree char *text = json_text(objections);
    return format("%s", text);
}

static void the_gate_judges_a_forecast_of_numbers_by_its_error(void **) {
    assert_string_equal(objections_to_errors(0.05, 0.105), "[]");
    assert_contains(objections_to_errors(0.099, 0.1),
                    "no better on the new welds: the error 9.9% against 10.0%");
    assert_contains(objections_to_errors(0.05, 0.115),
                    "the error on the prior condition simulated went from 10.0% to 11.5%");
    assert_contains(objections_to_errors(NAN, 0.1), "the error on the new condition");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gate_judges_a_forecast_of_numbers_by_its_error),
        cmocka_unit_test(the_gate_wants_a_gain_on_the_new_and_no_loss_on_the_prior),
        cmocka_unit_test(the_gate_refuses_alarms_that_now_come_too_late),
        cmocka_unit_test(folds_share_no_frame_and_test_every_sample_once),
        cmocka_unit_test(the_store_stays_bounded_and_keeps_rare_conditions_and_states),
        cmocka_unit_test(a_cell_that_names_a_condition_for_every_weld_fills_only_its_own_room),
        cmocka_unit_test(a_third_is_held_out_unless_welds_are_too_few),
        cmocka_unit_test(once_a_variant_is_learned_its_welds_are_known_by_their_likeness),
        cmocka_unit_test(only_evidence_promotes_and_each_kind_of_harm_rolls_back),
        cmocka_unit_test(an_outage_healthy_welds_or_a_first_release_take_no_short_cut),
        cmocka_unit_test(each_wave_needs_evidence_of_its_own),
        cmocka_unit_test(every_open_stage_can_roll_back_and_waves_grow),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
