/* A simulated cell whose controller acts on every alarm. A weld that it saves has a flawless seam, and the
 * loop must not learn from this that the alarm was needless. Twenty rounds run through the real loop, with a
 * small model: once with the interventions reported, and once without. */
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/fleet.h"

#include <math.h>

enum { ROUNDS = 20, WELDS_A_ROUND = 12, TEST_WELDS = 200, WELD_S = 6 };

/* Returns whether the weld collapsed all the same. */
static bool weld_under_control(Cell *cell, const SimPlan *plan, bool reported) {
    g_autoptr(WeldSim) sim = weld_sim_new(plan);
    g_autoptr(Weld) weld = weld_new("controlled", plan->condition, SIM_FEATURE_COUNT);
    assert_succeeds(cell_start_weld(cell, &error));
    Frame frame;
    Verdict verdict;
    bool acted = false;
    for (int state = 0; weld_sim_step(sim, &frame, &state);) {
        weld_append(weld, &frame, state);
        if (!reported)
            weld->signals[(weld->frame_count - 1) * SIGNAL_COUNT + SIGNAL_INTERVENED] = 0;
        cell_send_frame(cell, weld, weld->frame_count - 1);
        assert_succeeds(cell_read_verdict(cell, &verdict, &error));
        if (verdict.alarm)
            weld_sim_intervene(sim);
        acted |= verdict.alarm;
    }
    bool collapsed = weld_worst_state(weld) == SIM_INSTABILITY;
    g_autofree int8_t *flawless = g_new0(int8_t, weld->frame_count);
    assert_succeeds(cell_end_weld(cell, weld, acted && !collapsed ? flawless : nullptr, &error));
    return collapsed;
}

static Score score_release(int64_t release, const GPtrArray *welds) {
    run_successfully("weldloop", "release", "download", format("%" PRId64, release), "-o",
                     scratch("release.model"));
    g_autoptr(Model) model = model_read_file(scratch("release.model"), nullptr);
    return score_model(model, welds);
}

static json_t *describe(const Score *score) {
    return json_pack("{sf sf sf sf}", "nonstationary_recall", score_recall(score, SIM_NONSTATIONARY),
                     "collapse_recall", score_collapse_recall(score), "warned_share",
                     (double)score_warned_collapses(score) / (double)score->collapses, "balanced_accuracy",
                     score_balanced_accuracy(score));
}

static json_t *run_rounds(const char *group, bool reported, const GPtrArray *test_welds) {
    weldloop("group", "set", "--create", "--group", group, "learning.start=on-request",
             "rollout.mode=direct");
    weldloop("data", "import", good_model_welds(), "--group", group);
    Cell *cell = started_cell(group, group);
    const Score first = score_release(publish(good_model(), group), test_welds);
    Score latest = first;
    double worst_recall = score_collapse_recall(&first);
    int published = 0;
    int doomed = 0;
    int collapsed = 0;
    for (size_t round = 1; round <= ROUNDS; round++) {
        for (size_t i = 0; i < WELDS_A_ROUND; i++) {
            SimPlan plan = weld_sim_plan("nominal", 100 + round, i, WELD_S);
            doomed += plan.fate == SIM_COLLAPSES;
            collapsed += weld_under_control(cell, &plan, reported);
        }
        json_decref(cell_await_weld(cell, plant, nullptr));
        int64_t job = json_get_integer(weldloop("job", "start", "--group", group), "id");
        int64_t release =
            json_get_integer(await_words(format("/v1/jobs/%" PRId64, job), "ended_at", "Z"), "release");
        if (release) {
            await_running(cell, release);
            latest = score_release(release, test_welds);
            worst_recall = fmin(worst_recall, score_collapse_recall(&latest));
            published++;
        }
        printf("%-10s round %2zu  %-9s collapse recall %.4f, %" PRIu64 " of %" PRIu64 " warned\n", group,
               round, release ? "published" : "rejected", score_collapse_recall(&latest),
               score_warned_collapses(&latest), latest.collapses);
    }
    json_int_t blamed = sql_number(
        format("SELECT sum((summary #>> '{score,false_alarms}')::int) FROM welds WHERE cell = '%s'", group));
    return json_pack("{sI sf so so si si si}", "alarms_counted_as_false", blamed, "recall_decay",
                     score_collapse_recall(&first) - worst_recall, "first", describe(&first), "last",
                     describe(&latest), "published", published, "welds_bound_to_collapse", doomed,
                     "welds_collapsed", collapsed);
}

int main(void) {
    plant_up(nullptr);
    g_autoptr(GPtrArray) test_welds = weld_simulate_series("nominal", 999, TEST_WELDS, WELD_S);
    g_autoptr(json_t) report = run_rounds("reported", true, test_welds);
    json_object_set_new(report, "unreported", run_rounds("unreported", false, test_welds));
    json_object_set_new(report, "data", json_string("simulated, held out, with no controller"));
    plant_down(nullptr);
    json_print(report);
    return 0;
}
