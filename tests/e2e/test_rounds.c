/* Learning rounds, from labels to the running hash. Each test has a group of its own. */
#include "cloud/learn/learner_table.h"
#include "cloud/learn/round.h"
#include "cloud/store/cluster.h"
#include "cloud/store/query.h"
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/easy_process.h"
#include "tests/support/small_disk.h"

#include <signal.h>

static Cell *cell_up(const char *group, const char *start) {
    weldloop("group", "set", "--create", "--group", group, start, "learning.least_welds=6",
             "rollout.least_frames=100");
    weldloop("data", "import", easy_publish(group), "--group", group);
    return started_cell(group, group);
}

static const char *jobs_path(const char *group) {
    return format("/v1/jobs?group=%s", group);
}

static const char *job_path(const json_t *job) {
    return format("/v1/jobs/%" PRId64, json_get_integer(job, "id"));
}

static json_t *await_end(const json_t *job) {
    return await_words(job_path(job), "ended_at", "Z");
}

static void twenty_unattended_rounds_each_reach_the_edge(void **) {
    Cell *cell = cell_up("twenty", "learning.start=automatic");
    for (size_t round = 1; round <= 20; round++) {
        Score before = easy_play(cell, round, 1);
        json_t *job =
            await_end(await_words(jobs_path("twenty"), "requested_by", format(" on c%zu\"", round)));
        if (!json_get_integer(job, "release"))
            fail_msg("round %zu: %s", round, json_get_text(job, "reason"));
        int64_t release = json_get_integer(job, "release");
        const char *hash = json_get_text(api_get(format("/v1/releases/%" PRId64, release)), "bundle");
        await_value(agent_path(&cell->predictor), "shadowing", format("\"%s\"", hash));
        easy_play(cell, round, 1);
        await_running(cell, release);
        repeat_until (json_get_text(first_item(api_get(rollout_path("twenty"))), "ended_at"))
            easy_play(cell, round, 1);
        assert_string_equal(json_get_text(first_item(api_get(rollout_path("twenty"))), "stage"), "done");
        assert_memory_equal(cell->model, hash, 12);
        assert_between(score_balanced_accuracy(&before), 0, 0.9);
    }
    for (size_t condition = 0; condition <= 20; condition += 5) {
        Score fresh = easy_play(cell, condition, 2);
        assert_between(score_balanced_accuracy(&fresh), 0.9, 1);
    }
}

static void a_round_with_nothing_to_replay_says_so_and_waits(void **) {
    weldloop("group", "set", "--create", "--group", "waits", "learning.least_welds=6");
    const char *prior = easy_publish("waits");
    easy_play(started_cell("waits", "waits"), 1, 1);
    json_t *job = await_value(jobs_path("waits"), "state", "\"waiting\"");
    assert_contains(json_get_text(job, "reason"), "nothing to replay");

    /* Another group's data counts only once the group is told to learn from it. */
    weldloop("data", "import", prior, "--group", "neighbour");
    easy_publish("neighbour");
    await_sql("NOT EXISTS (SELECT FROM welds WHERE pending)");
    weldloop("job", "retry", id_of(job));
    await_value(job_path(job), "state", "\"waiting\"");
    weldloop("group", "set", "--create", "--group", "waits", "learning.learn_from=neighbour");
    weldloop("job", "retry", id_of(job));
    const json_t *lineage = json_object_get(
        json_object_get(await_value(job_path(job), "state", "\"published\""), "report"), "lineage");
    assert_int_equal(json_array_size(json_object_get(lineage, "replayed")), EASY_WELDS);
    assert_int_equal(json_array_size(json_object_get(lineage, "held_out")), 2);
}

static void the_gate_rejects_a_model_that_forgets_or_diverges(void **) {
    Cell *cell = cell_up("forget", "learning.start=on-request");
    /* The same feature falls where it used to rise, so without replay the old rule is overwritten. */
    easy_play(cell, 18, 1);
    json_t *forgetful = await_end(weldloop("job", "start", "--group", "forget", "round.replay_ratio=0"));
    assert_string_equal(json_get_text(forgetful, "state"), "rejected");
    assert_contains(json_get_text(forgetful, "reason"), "balanced accuracy on the prior condition c0");

    assert_contains(run_program("weldloop", "job", "start", "--group", "forget", "model.layers=2").err,
                    "a job can set");
    assert_contains(run_program("weldloop", "job", "start", "--group", "forgot").err,
                    "there is no group forgot");

    /* A rate that no setting allows, so that training really does overflow. */
    g_autoptr(GPtrArray) stocks = stocks_new();
    const Method *method = &melt_pool_learner.method;
    g_ptr_array_extend_and_steal(stocks_get(stocks, method, "c1")->fresh, easy_welds(1, 1));
    g_autoptr(GBytes) file = model_encode(easy_model(), nullptr);
    g_autoptr(Contender) parent = contender_load(method, file, nullptr, nullptr);
    g_autoptr(GPtrArray) replayed = easy_welds(0, 1);
    g_auto(RoundResult) result = {};
    ((Model *)parent->model)->config->round.learning_rate = 1e37;
    assert_fails(round_run(&(RoundPlan){parent, stocks, replayed}, nullptr, &result, &error),
                 "training diverged");
    assert_null(result.candidate);
    assert_int_equal(sql_number("SELECT count(*) FROM release_list WHERE \"group\" = 'forget'"), 1);

    json_t *sound = await_end(weldloop("job", "start", "--group", "forget", "round.frozen_search=yes"));
    assert_string_equal(json_get_text(sound, "state"), "published");
    assert_int_equal(json_array_size(json_object_get(json_object_get(sound, "report"), "frozen_search")), 2);
}

/* Holds a table's lock from another connection, which stops a round at the step that needs it. */
static Transaction *hold_at(Db *db, const char *table) {
    Transaction *transaction = transaction_begin(db, nullptr);
    assert_succeeds(db_run_script(db, &error, format("LOCK TABLE %s", table)));
    return transaction;
}

/* Only the first lease is waited out. */
static void kill_one(size_t victim) {
    static bool has_waited;
    if (victim == 2) {
        kill_database();
        return;
    }
    Process *process = victim == 0 ? plant->trainer : plant->server;
    assert_true(process_stop(process, SIGKILL) != 0);
    if (victim == 0 && has_waited)
        sql("UPDATE jobs SET lease_until = now() WHERE id IN (SELECT id FROM jobs FOR UPDATE SKIP LOCKED)");
    has_waited |= victim == 0;
    assert_succeeds(process_start(process, &error));
}

static void a_round_survives_any_kill_at_any_stage_and_publishes_once(void **) {
    /* Loading; training and gating, which touch no table; and the last write of publishing. */
    static const char *const stages[] = {"weld_records", nullptr, "rollout_members"};
    Cell *cell = cell_up("kills", "learning.start=on-request");
    weldloop("group", "set", "--create", "--group", "kills", "rollout.mode=direct");
    g_autofree char *conninfo = cluster_conninfo(plant->data, nullptr);
    for (size_t trial = 0; trial < 3 * G_N_ELEMENTS(stages); trial++) {
        const char *table = stages[trial / 3];
        easy_play(cell, 1 + trial, 1);
        await_value(rollout_path("kills"), "stage", "\"done\"");
        await_sql("NOT EXISTS (SELECT FROM welds WHERE pending OR status = 'unlabelled')");
        g_autoptr(Db) db = db_new(conninfo, nullptr);
        Transaction *hold = table ? hold_at(db, table) : nullptr;
        json_t *job =
            weldloop("job", "start", "--group", "kills", table ? "round.steps=400" : "round.steps=3000");
        if (table)
            await_sql(format("EXISTS (SELECT FROM pg_locks WHERE NOT granted AND relation = '%s'::regclass)",
                             table));
        else
            await_value(job_path(job), "stage", "\"training\"");
        kill_one(trial % 3);
        g_clear_pointer(&hold, transaction_end);
        assert_succeeds(plant_start_server(plant, &error));
        await_running(cell,
                      json_get_integer(await_value(job_path(job), "state", "\"published\""), "release"));
        assert_int_equal(sql_number("SELECT count(*) FROM release_list WHERE \"group\" = 'kills'"),
                         trial + 2);
    }
}

static void a_job_that_keeps_killing_its_trainer_is_parked(void **) {
    easy_play(cell_up("parked", "learning.start=on-request"), 1, 1);
    json_t *job = weldloop("job", "start", "--group", "parked", "round.steps=10000000");
    for (int attempt = 1; attempt <= 3; attempt++) {
        await_value(job_path(job), "attempt", format("%d", attempt));
        kill_one(0);
    }
    assert_contains(json_get_text(await_value(job_path(job), "state", "\"parked\""), "reason"),
                    "3 of 3 times");

    weldloop("job", "retry", id_of(job));
    await_value(job_path(job), "attempt", "4");
    weldloop("job", "cancel", id_of(job));
    await_log(plant->trainer, format("job %s: stopped while", id_of(job)));
    assert_string_equal(json_get_text(api_get(job_path(job)), "state"), "cancelled");
}

static void enough_data_or_the_schedule_starts_a_round(void **) {
    Cell *cell = cell_up("starts", "learning.new_frames=1700");
    weldloop("group", "set", "--create", "--group", "starts", "rollout.mode=direct");
    easy_play(cell, 0, 1);
    assert_null(first_item(api_get(jobs_path("starts"))));
    easy_play(cell, 0, 2);
    await_words(jobs_path("starts"), "requested_by", "1800 new frames");
    await_sql("NOT EXISTS (SELECT FROM job_list WHERE \"group\" = 'starts' AND ended_at IS NULL)");
    easy_play(cell, 0, 3);
    weldloop("job", "schedule", "0.0001", "--group", "starts");
    await_words(jobs_path("starts"), "requested_by", "the schedule");
}

int main([[maybe_unused]] int argc, char **argv) {
    small_disks_enable(argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_round_with_nothing_to_replay_says_so_and_waits, cells_down),
        cmocka_unit_test_teardown(the_gate_rejects_a_model_that_forgets_or_diverges, cells_down),
        cmocka_unit_test_teardown(enough_data_or_the_schedule_starts_a_round, cells_down),
        cmocka_unit_test_teardown(a_job_that_keeps_killing_its_trainer_is_parked, cells_down),
        cmocka_unit_test_teardown(a_round_survives_any_kill_at_any_stage_and_publishes_once, cells_down),
        cmocka_unit_test_teardown(twenty_unattended_rounds_each_reach_the_edge, cells_down),
    };
    return cmocka_run_group_tests(tests, plant_up_in_memory, plant_down);
}
