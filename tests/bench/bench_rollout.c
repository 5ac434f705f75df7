/* Twenty cells, each with two real agents. A good release must reach all. One that passes the gate and then
 * fails in the field must drive no cell beyond the canary. */
#include "cloud/learn/train.h"
#include "common/base/clock.h"
#include "tests/support/easy_process.h"

enum { CELLS = 20, ROLLBACKS = 5 };

/* The first model knows both KNOWN and UNRECORDED, but the server has no welds of the latter. Learning
 * CONTRARY, where the same feature moves the other way, destroys it, and the gate cannot see that. */
enum { KNOWN = 0, UNRECORDED = 1, CONTRARY = 19 };

static Cell *cells[CELLS];

static json_t *latest_rollout(void) {
    return first_item(api_get(rollout_path(nullptr)));
}

static void await_acknowledgements(void) {
    await_sql("NOT EXISTS (SELECT FROM agent_list WHERE NOT acknowledged)");
}

/* Every cell welds, one weld at a time, for as long as the rollout is in this stage. */
static void weld_through(const char *stage, size_t condition) {
    for (uint64_t seed = 1; g_str_equal(json_get_text(latest_rollout(), "stage"), stage); seed++) {
        g_autoptr(GPtrArray) welds = easy_welds(condition, seed);
        for (size_t i = 0; i < CELLS && g_str_equal(json_get_text(latest_rollout(), "stage"), stage); i++)
            assert_succeeds(cell_weld(cells[i], welds->pdata[i % EASY_WELDS], nullptr, nullptr, &error));
    }
}

static int64_t count_running(int64_t release) {
    return sql_number(format("SELECT count(*) FROM agent_list WHERE running_release = %" PRId64, release));
}

static Model *start_fleet(void) {
    g_autoptr(GPtrArray) known = easy_welds(KNOWN, 0);
    weldloop("group", "set", "learning.start=on-request");
    weldloop("data", "import", save_welds("known", known));
    g_ptr_array_extend_and_steal(known, easy_welds(UNRECORDED, 0));
    Model *model = train_model(easy_model()->config, known, nullptr, nullptr);
    int64_t release = publish(model, nullptr);
    for (size_t i = 0; i < CELLS; i++)
        cells[i] = started_cell(format("cell-%02zu", i), nullptr);
    for (size_t i = 0; i < CELLS; i++)
        await_running(cells[i], release);
    return model;
}

static void roll_out_bad_release(json_t *report) {
    easy_play(cells[0], CONTRARY, 1);
    weldloop("job", "start");
    int64_t release = json_get_integer(await_words("/v1/jobs", "ended_at", "Z"), "release");
    assert_true(release > 0);
    await_acknowledgements();
    weld_through("shadow", KNOWN);
    await_sql(format("EXISTS (SELECT FROM agent_list WHERE running_release = %" PRId64 ")", release));
    weld_through("canary", UNRECORDED);
    json_t *rollout = latest_rollout();
    printf("The bad release passed the gate and the shadow stage, and ended as %s: %s\n",
           json_get_text(rollout, "stage"), json_get_text(rollout, "reason"));
    await_acknowledgements();
    await_sql("NOT EXISTS (SELECT FROM runs WHERE pending) AND NOT EXISTS (SELECT FROM welds WHERE pending)");
    const char *driven =
        format("SELECT count(DISTINCT cell) FROM weld_list WHERE release = %" PRId64, release);
    const char *canaries = format("SELECT cell FROM agents JOIN rollout_members ON agent_id = id WHERE wave "
                                  "= 1 AND rollout_id = %" PRId64,
                                  json_get_integer(rollout, "id"));
    json_object_update_new(
        report,
        json_pack("{sI sI sb}", "cells_driven_by_bad_release", (json_int_t)sql_number(driven),
                  "cells_harmed_beyond_canary",
                  (json_int_t)sql_number(format("%s AND cell NOT IN (%s)", driven, canaries)),
                  "withdrawn_unattended",
                  g_str_equal(json_get_text(api_get(format("/v1/releases/%" PRId64, release)), "state"),
                              "withdrawn")));
}

static void roll_out_good_release(const Model *model, json_t *report) {
    int64_t release = publish_copy(model, 0, nullptr);
    const char *const stages[] = {"shadow", "canary", "wave", "finishing"};
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++)
        weld_through(stages[i], KNOWN);
    printf("The good release ended as %s after %" PRId64 " waves.\n",
           json_get_text(latest_rollout(), "stage"), json_get_integer(latest_rollout(), "wave"));
    json_object_set_new(report, "cells_reached", json_integer(count_running(release)));
}

/* From starting the command to the last agent's acknowledgement, as the database shows it. */
static void time_rollbacks(const Model *model, json_t *report) {
    double longest_s = 0;
    weldloop("group", "set", "rollout.mode=direct");
    for (int i = 1; i <= ROLLBACKS; i++) {
        publish_copy(model, i, nullptr);
        await_value(rollout_path(nullptr), "stage", "\"done\"");
        int64_t start_us = clock_steady_us();
        weldloop("rollback", "--fleet");
        await_acknowledgements();
        double taken_s = seconds_from_us(clock_steady_us() - start_us);
        printf("Rollback %d was acknowledged by all in %.3f s.\n", i, taken_s);
        longest_s = MAX(longest_s, taken_s);
    }
    json_object_set_new(report, "rollback_s", json_real(longest_s));
}

int main(void) {
    plant_up(nullptr);
    g_autoptr(Model) model = start_fleet();
    g_autoptr(json_t) report = json_pack("{si si}", "cells", CELLS, "agents", 2 * CELLS);
    roll_out_bad_release(report);
    roll_out_good_release(model, report);
    time_rollbacks(model, report);
    plant_down(nullptr);
    json_print(report);
    return 0;
}
