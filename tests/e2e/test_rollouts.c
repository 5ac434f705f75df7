/* Releases on their way to several cells. Each test has a group of its own. */
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/fleet.h"

#include <math.h>
#include <signal.h>

enum { MOST_CELLS = 5 };

typedef struct {
    const char *group;
    size_t count;
    Cell *cells[MOST_CELLS];
    int64_t first_release;
} Group;

static Group group_up(const char *name, size_t count, const char *setting) {
    weldloop("group", "set", "--create", "--group", name, "learning.start=on-request", setting);
    Group group = {name, count, .first_release = publish(good_model(), name)};
    for (size_t i = 0; i < count; i++)
        group.cells[i] = started_cell(format("%s-%zu", name, i), name);
    for (size_t i = 0; i < count; i++)
        await_running(group.cells[i], group.first_release);
    await_value(rollout_path(name), "stage", "\"done\"");
    return group;
}

static int64_t roll_out_variant(const Group *group, int number) {
    int64_t release = publish_variant(number, group->group);
    await_sql(format("NOT EXISTS (SELECT FROM agent_list WHERE \"group\" = '%s' AND state = 'online' AND NOT "
                     "acknowledged)",
                     group->group));
    return release;
}

static json_t *weld_until(const Group *group, const char *stage) {
    return weld_until_stage(group->cells, group->count, group->group, stage);
}

static int64_t cells_driven_by(int64_t release) {
    return sql_number(format("SELECT count(DISTINCT cell) FROM weld_list WHERE release = %" PRId64, release));
}

static Cell *canary_of(const Group *group) {
    json_t *rollout =
        api_get(format("/v1/rollouts/%s", id_of(first_item(api_get(rollout_path(group->group))))));
    const char *name = json_get_text(json_array_get(json_object_get(rollout, "cells"), 0), "cell");
    return group->cells[g_ascii_digit_value(name[strlen(name) - 1])];
}

static void a_one_cell_fleet_updates_with_the_defaults(void **) {
    Group group = group_up("single", 1, "learning.least_welds=2");
    int64_t release = roll_out_variant(&group, 1);
    await_words(rollout_path("single"), "reason", "waiting for evidence: 0 of 4");
    weld_until(&group, "done");
    await_running(group.cells[0], release);
    await_value(agent_path(&group.cells[0]->predictor), "shadowing", "null");
}

static void a_good_release_goes_through_shadow_canary_and_waves(void **) {
    Group group = group_up("waves", 5, "rollout.mode=approved");
    Cell *pinned = group.cells[4];
    Cell *absent = group.cells[3];
    weldloop("pin", pinned->name);
    cell_agent_stop(&absent->predictor, SIGKILL);
    sql(format("UPDATE agents SET seen_at = now() - interval '1 hour' WHERE id = %" PRId64,
               absent->predictor.id));
    group.count = 3;
    int64_t release = roll_out_variant(&group, 2);
    for (size_t i = 0; i < 2; i++)
        weld_some(group.cells[i], "nominal", 7 + i, 3);
    const char *id = id_of(await_words(rollout_path("waves"), "reason", "waiting for approval"));
    assert_int_equal(cells_driven_by(release), 0);

    weldloop("rollout", "pause", id);
    weldloop("rollout", "approve", id);
    await_words(rollout_path("waves"), "reason", "paused");
    weldloop("rollout", "resume", id);
    await_words(rollout_path("waves"), "reason", "waiting for evidence");
    for (size_t i = 0; i < group.count; i++)
        weld_some(group.cells[i], "nominal", 10 + i, 4);
    await_words(rollout_path("waves"), "reason", "waiting for approval");
    assert_int_equal(cells_driven_by(release), 1);

    /* However well the canary does, it says nothing for the next wave. */
    weldloop("group", "set", "--create", "--group", "waves", "rollout.mode=automatic");
    await_value(rollout_path("waves"), "stage", "\"wave\"");
    Cell *canary = canary_of(&group);
    weld_some(canary, "nominal", 20, 4);
    json_decref(cell_await_weld(canary, plant, nullptr));
    await_sql(format("(SELECT watched_at FROM rollouts WHERE id = %s) > '%s' OR NOT EXISTS"
                     " (SELECT FROM rollouts WHERE ended_at IS NULL)",
                     id, sql("SELECT now()::text")));
    await_words(rollout_path("waves"), "reason", "waiting for evidence: 0 of 4");
    weld_until(&group, "done");
    for (size_t i = 0; i < group.count; i++)
        await_running(group.cells[i], release);
    assert_succeeds(cell_start(absent, &error));
    await_running(absent, release);
    await_running(pinned, group.first_release);
    weldloop("unpin", pinned->name);
    await_running(pinned, release);
}

static void a_worse_release_drives_no_cell_and_is_withdrawn(void **) {
    Group group = group_up("worse", 2, "rollout.mode=automatic");
    g_autoptr(Model) blind = blind_model();
    int64_t release = publish(blind, "worse");
    assert_contains(json_get_text(weld_until(&group, "rolled_back"), "reason"), "less accurate");
    assert_int_equal(cells_driven_by(release), 0);
    assert_string_equal(json_get_text(api_get(format("/v1/releases/%" PRId64, release)), "state"),
                        "withdrawn");
    assert_int_equal(
        json_get_integer(api_get(format("/v1/releases/%" PRId64, roll_out_variant(&group, 3))), "parent"),
        group.first_release);
}

static void a_canary_that_goes_silent_halts_the_rollout(void **) {
    Group group = group_up("silent", 2, "rollout.least_welds=2");
    int64_t release = roll_out_variant(&group, 4);
    weld_until(&group, "canary");
    Cell *canary = canary_of(&group);
    await_running(canary, release);
    cell_agent_stop(&canary->predictor, SIGKILL);
    weldloop("group", "set", "--create", "--group", "silent", "rollout.deadline_s=2");
    assert_contains(json_get_text(await_value(rollout_path("silent"), "stage", "\"rolled_back\""), "reason"),
                    "silent for");
    assert_succeeds(cell_start(canary, &error));
    await_running(canary, group.first_release);
}

static void a_canary_that_raises_false_alarms_is_not_mistaken_for_a_bad_labeler(void **) {
    Group group = group_up("jumpy", 1, "rollout.least_welds=2");
    g_autoptr(Model) jumpy = model_copy(good_model());
    tensors_find(jumpy->weights, "fc2.bias")->data[SIM_INSTABILITY] += 100;
    int64_t release = publish(jumpy, "jumpy");
    /* As if it had behaved in the shadow. */
    sql(format(
        "WITH r AS (UPDATE rollouts SET stage = 'canary', wave = 1 WHERE ended_at IS NULL RETURNING id)"
        " INSERT INTO rollout_members SELECT id, %" PRId64 ", 1 FROM r",
        group.cells[0]->predictor.id));
    sql("SELECT assign(id) FROM lines WHERE group_name = 'jumpy'");
    await_running(group.cells[0], release);
    for (uint64_t seed = 0; seed < 2; seed++) {
        g_autoptr(Weld) healthy =
            weld_simulate(&(SimPlan){"nominal", SIM_HEALTHY, .duration_s = 4, .seed = seed}, "healthy");
        assert_succeeds(cell_weld(group.cells[0], healthy, nullptr, nullptr, &error));
    }
    assert_contains(json_get_text(await_value(rollout_path("jumpy"), "stage", "\"rolled_back\""), "reason"),
                    "less accurate");
    await_running(group.cells[0], group.first_release);
}

static void a_release_that_misses_its_deadlines_drives_no_cell(void **) {
    weldloop("group", "set", "--create", "--group", "late", "rollout.least_welds=100");
    Cell *cell = started_cell("late", "late");
    /* A frame may take 100 µs, and the second model has 30 million products to do in it. */
    g_autoptr(Config) config = small_config();
    config->schema.rate_hz = 10000;
    g_autoptr(Model) quick = untrained_model(config);
    await_running(cell, publish(quick, "late"));
    await_value(rollout_path("late"), "stage", "\"done\"");
    config->hidden_units = 192;
    config->window_frames = 40;
    g_autoptr(Model) slow = untrained_model(config);
    int64_t release = publish(slow, "late");
    await_value(agent_path(&cell->predictor), "shadowing",
                format("\"%s\"", json_get_text(api_get(format("/v1/releases/%" PRId64, release)), "bundle")));
    g_autoptr(Weld) weld = weld_simulate(&(SimPlan){"nominal", SIM_HEALTHY, .duration_s = 2.5}, "healthy");
    for (size_t i = 0; i < weld->frame_count; i++)
        weld->times_us[i] /= 100;
    assert_succeeds(cell_weld(cell, weld, nullptr, nullptr, &error));
    assert_contains(json_get_text(await_value(rollout_path("late"), "stage", "\"rolled_back\""), "reason"),
                    "missed the deadline");
    assert_int_equal(cells_driven_by(release), 0);
}

static void welds_without_sound_labels_promote_nothing(void **) {
    Group group = group_up("unproven", 1, "rollout.least_welds=2");
    Cell *cell = group.cells[0];
    weld_some(cell, "nominal", 2, 4);
    json_decref(cell_await_weld(cell, plant, nullptr));
    roll_out_variant(&group, 5);
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 3, 6, 4);
    for (size_t i = 0; i < welds->len; i++) {
        Weld *weld = welds->pdata[i];
        for (size_t at = 0; at < weld->frame_count; at++)
            if (i % 2)
                weld->labels[at] = STATE_NONE;
            else
                weld->features[at * weld->feature_count] = NAN;
        assert_succeeds(cell_weld(cell, weld, nullptr, nullptr, &error));
    }
    weld_some(cell, "nominal", 4, 1);
    await_sql("(SELECT count(*) FROM welds WHERE cell = 'unproven-0' AND NOT pending) = 11");
    await_words(rollout_path("unproven"), "reason", "waiting for evidence: 1 of 2");

    sql("UPDATE rollouts SET created_at = created_at - interval '3 days', stage_at = stage_at - interval '3 "
        "days' WHERE ended_at IS NULL");
    sql("UPDATE welds SET started_at = started_at - interval '2 days' WHERE cell = 'unproven-0'");
    const char *id = id_of(await_words(rollout_path("unproven"), "reason", "waiting for evidence: 0 of 2"));
    assert_string_equal(json_get_text(weldloop("rollout", "abort", id), "stage"), "aborted");
    await_value(agent_path(&cell->predictor), "shadowing", "null");
}

static void a_cell_a_group_and_the_fleet_roll_back_with_one_command(void **) {
    Group group = group_up("back", 2, "rollout.mode=direct");
    int64_t releases[3];
    for (int i = 0; i < 3; i++) {
        releases[i] = roll_out_variant(&group, 10 + i);
        await_value(rollout_path("back"), "stage", "\"done\"");
    }
    weldloop("rollback", "--cell", "back-0");
    await_running(group.cells[0], releases[1]);
    await_running(group.cells[1], releases[2]);
    weldloop("rollback", "--group", "back");
    await_running(group.cells[1], releases[1]);
    weldloop("rollback", "--fleet");
    assert_int_equal(json_get_integer(first_item(api_get("/v1/lines?group=back")), "current_release"),
                     releases[1]);
    sql("UPDATE releases SET withdrawn_at = withdrawn_at - interval '11 min'");
    weldloop("rollback", "--fleet");
    await_running(group.cells[0], releases[0]);
    await_running(group.cells[1], releases[0]);
    assert_contains(run_program("weldloop", "pin", "back-0", format("%" PRId64, releases[2])).err,
                    "never offered again");
    assert_contains(run_successfully("weldloop", "release", "compare", format("%" PRId64, releases[1])),
                    "lineage.variant");

    run_successfully("weldloop", "release", "download", format("%" PRId64, releases[0]), "-o",
                     scratch("got.model"));
    g_autoptr(Model) model = model_read_file(scratch("got.model"), nullptr);
    assert_string_equal(model->hash.text,
                        json_get_text(api_get(agent_path(&group.cells[0]->predictor)), "running"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_one_cell_fleet_updates_with_the_defaults, cells_down),
        cmocka_unit_test_teardown(a_good_release_goes_through_shadow_canary_and_waves, cells_down),
        cmocka_unit_test_teardown(a_worse_release_drives_no_cell_and_is_withdrawn, cells_down),
        cmocka_unit_test_teardown(a_canary_that_goes_silent_halts_the_rollout, cells_down),
        cmocka_unit_test_teardown(a_canary_that_raises_false_alarms_is_not_mistaken_for_a_bad_labeler,
                                  cells_down),
        cmocka_unit_test_teardown(a_release_that_misses_its_deadlines_drives_no_cell, cells_down),
        cmocka_unit_test_teardown(welds_without_sound_labels_promote_nothing, cells_down),
        cmocka_unit_test_teardown(a_cell_a_group_and_the_fleet_roll_back_with_one_command, cells_down),
    };
    return cmocka_run_group_tests(tests, plant_up, plant_down);
}
