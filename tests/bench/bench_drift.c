/* The six simulated conditions, one after another, through the real loop with default models and a seam
 * camera that errs. Every figure is from fresh welds. An argument gives another seed. */
#include "cloud/learn/train.h"
#include "common/sim/weld_sim.h"
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/fleet.h"

#include <math.h>

enum {
    CONDITIONS = 7,
    WELD_S = 6,
    WELDS_A_ROUND = 45,
    MOST_ROUNDS = 3, /* for a condition; a rejected round is tried again with more welds */
    TEST_WELDS = 60,
    HEALTHY_WELDS = 18, /* of a minute each, for every condition: 2.1 hours */
};

static uint64_t seed = 1;
static GPtrArray *test_welds[CONDITIONS];

/* How one way of keeping up has done. */
typedef struct {
    Model *model;
    double best[CONDITIONS]; /* balanced accuracy, since the condition was met */
    double worst_forgetting;
} Track;

static GPtrArray *simulate(size_t condition, uint64_t series, size_t count) {
    return weld_simulate_series(weld_sim_conditions[condition], 1000 * seed + 10 * series + condition, count,
                                WELD_S);
}

/* Takes the model, and scores it on every condition met so far. */
static void advance(Track *track, const char *name, Model *model, size_t met) {
    model_free(track->model);
    track->model = model;
    printf("%-8s after %-21s", name, weld_sim_conditions[met]);
    for (size_t condition = 0; condition <= met; condition++) {
        Score score = score_model(model, test_welds[condition]);
        double accuracy = score_balanced_accuracy(&score);
        track->best[condition] = fmax(track->best[condition], accuracy);
        track->worst_forgetting = fmax(track->worst_forgetting, track->best[condition] - accuracy);
        printf(" %.3f", accuracy);
    }
    putchar('\n');
    fflush(stdout);
}

static json_t *sum_up(const Track *track, bool with_healthy_hours) {
    Score all = {};
    Score healthy = {};
    json_t *by_condition = json_object();
    for (size_t condition = 0; condition < CONDITIONS; condition++) {
        Score score = score_model(track->model, test_welds[condition]);
        score_add(&all, &score);
        json_object_set_new(by_condition, weld_sim_conditions[condition],
                            json_real(score_balanced_accuracy(&score)));
        g_autoptr(GPtrArray) calm = weld_array_new();
        for (size_t i = 0; with_healthy_hours && i < HEALTHY_WELDS; i++)
            g_ptr_array_add(
                calm, weld_simulate(&(SimPlan){weld_sim_conditions[condition], SIM_HEALTHY, .duration_s = 60,
                                               .seed = 1000000 * seed + 100 * condition + i},
                                    "healthy"));
        score = score_model(track->model, calm);
        score_add(&healthy, &score);
    }
    score_add(&healthy, &all);
    return json_pack("{sf sf sf sI sf sf so so}", "final_accuracy", score_balanced_accuracy(&all),
                     "worst_forgetting", track->worst_forgetting, "warned_share",
                     (double)score_warned_collapses(&all) / (double)all.collapses, "collapses",
                     (json_int_t)all.collapses, "false_alarms_per_hour",
                     score_false_alarms_per_hour(&healthy), "healthy_hours", healthy.healthy_s / 3600,
                     "median_lead_ms", json_number(score_median_lead_ms(&all)), "by_condition", by_condition);
}

static Model *running_model(const Cell *cell) {
    int64_t release = json_get_integer(first_item(api_get("/v1/lines")), "current_release");
    await_running(cell, release);
    run_successfully("weldloop", "release", "download", format("%" PRId64, release), "-o",
                     scratch("release.model"));
    return model_read_file(scratch("release.model"), nullptr);
}

/* Welds pass far faster than in a factory, so production waits for each round, and the trainer for all of a
 * round's welds. The rollout's evidence comes from fresh welds of the same condition. */
static bool run_round(Cell *cell, size_t condition, size_t attempt, const GPtrArray *welds) {
    assert_succeeds(cell_weld_all(cell, welds, nullptr, &error));
    json_decref(cell_await_weld(cell, plant, nullptr));
    await_sql("NOT EXISTS (SELECT FROM runs WHERE pending) AND NOT EXISTS (SELECT FROM welds WHERE pending)");
    json_t *job = await_words(format("/v1/jobs/%" PRId64, json_get_integer(weldloop("job", "start"), "id")),
                              "ended_at", "Z");
    if (!json_get_integer(job, "release")) {
        printf("  round %s: %s\n", json_get_text(job, "state"), json_get_text(job, "reason"));
        return false;
    }
    g_autoptr(GPtrArray) proving = simulate(condition, 10 + attempt, WELDS_A_ROUND);
    json_t *rollout = nullptr;
    for (size_t i = 0; !json_get_text(rollout = first_item(api_get(rollout_path(nullptr))), "ended_at");
         i++) {
        assert_succeeds(cell_weld(cell, proving->pdata[i % proving->len], nullptr, nullptr, &error));
        json_decref(cell_await_weld(cell, plant, nullptr));
    }
    printf("  rollout %s: %s\n", json_get_text(rollout, "stage"), json_get_text(rollout, "reason"));
    return g_str_equal(json_get_text(rollout, "stage"), "done");
}

/* No replay, no frozen layer and no gate. */
static Model *fine_tune_naively(const Model *parent, const GPtrArray *welds) {
    g_autoptr(Model) start = model_copy(parent);
    g_autoptr(GPtrArray) none = weld_array_new();
    start->config->frozen_layers = 0;
    return train_fine_tune(start, welds, none, nullptr, nullptr);
}

int main(int argc, char **argv) {
    seed = argc > 1 ? g_ascii_strtoull(argv[1], nullptr, 10) : seed;
    for (size_t condition = 0; condition < CONDITIONS; condition++)
        test_welds[condition] = simulate(condition, 0, TEST_WELDS);
    g_autoptr(Config) config = config_new();
    g_autoptr(GPtrArray) everything = simulate(0, 1, WELDS_A_ROUND);
    Track loop = {};
    Track naive = {};
    advance(&loop, "loop", train_model(config, everything, nullptr, nullptr), 0);
    advance(&naive, "naive", model_copy(loop.model), 0);
    Track frozen = {model_copy(loop.model)};

    plant_up(nullptr);
    weldloop("group", "set", "learning.start=on-request");
    weldloop("data", "import", save_welds("nominal", everything));
    publish(loop.model, nullptr);
    Cell *cell = started_cell("drift", nullptr);
    cell->camera =
        (SeamCamera){cell->camera.offset_mm, .jitter_s = 0.005, .misread_chance = 0.02, .miss_chance = 0.02};
    for (size_t condition = 1; condition < CONDITIONS; condition++) {
        g_autoptr(GPtrArray) met = weld_array_new();
        for (size_t attempt = 0, learned = false; !learned && attempt < MOST_ROUNDS; attempt++) {
            GPtrArray *welds = simulate(condition, 1 + attempt, WELDS_A_ROUND);
            learned = run_round(cell, condition, attempt, welds);
            g_ptr_array_extend_and_steal(met, welds);
        }
        advance(&loop, "loop", running_model(cell), condition);
        advance(&naive, "naive", fine_tune_naively(naive.model, met), condition);
        g_ptr_array_extend_and_steal(everything, g_steal_pointer(&met));
    }
    int64_t rounds = sql_number("SELECT count(*) FROM jobs");
    plant_down(nullptr);

    Track retrained = {train_model(config, everything, nullptr, nullptr)};
    g_autoptr(json_t) report = sum_up(&loop, true);
    json_object_update_new(report, json_pack("{sI so so so ss}", "rounds", (json_int_t)rounds, "no_updates",
                                             sum_up(&frozen, false), "naive_fine_tuning",
                                             sum_up(&naive, false), "retrained_on_everything",
                                             sum_up(&retrained, false), "data", "simulated, held out"));
    json_print(report);
    return 0;
}
