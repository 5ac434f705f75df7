/* The channel has no branch on the task: one that exists only here goes all the way through it. */
#include "common/base/clock.h"
#include "common/base/files.h"
#include "edge/agent.h"
#include "tests/support/fleet.h"
#include "tests/toy/task.h"

enum { RECORDS = 200 };

static int toy_plant_up(void **state) {
    plant_prepared(state);
    Process *processes[] = {plant->server, plant->trainer};
    const char *programs[] = {BIN_DIR "/../tests/toy-server", BIN_DIR "/../tests/toy-trainer"};
    for (size_t i = 0; i < G_N_ELEMENTS(processes); i++) {
        g_free(processes[i]->arguments->pdata[0]);
        processes[i]->arguments->pdata[0] = g_strdup(programs[i]);
    }
    assert_succeeds(plant_start_server(plant, &error) && process_start(plant->trainer, &error));
    return 0;
}

static void *load([[maybe_unused]] void *context, const Bundle *bundle, GError **error) {
    return toy_load(bundle, error);
}

static float gain_in(const Seat *seat) {
    return seat->loaded ? *(const float *)seat->loaded : NAN;
}

static bool is_gain(float found, float expected) {
    return isnan(expected) ? isnan(found) : fabsf(found - expected) < 1e-3f;
}

static Lineup *await_gains(Agent *agent, float active, float shadow) {
    for (int64_t start_us = clock_steady_us(); is_patient(start_us);) {
        Lineup *lineup = keeper_lineup(agent_keeper(agent), false);
        if (lineup && is_gain(gain_in(&lineup->active), active) && is_gain(gain_in(&lineup->shadow), shadow))
            return lineup;
    }
    fail_msg("the agent never ran the gains %g and %g", active, shadow);
    return nullptr;
}

static void gauge(Agent *agent, const Lineup *lineup, float true_gain, size_t welds) {
    g_autoptr(json_t) fields = json_pack("[[si]]", "values", TOY_WIDTH);
    const ChunkHead head = {.task = TOY_TASK,
                            .stream = TOY_ROLE,
                            .condition = "worn",
                            .bundle = lineup->active.hash,
                            .shadow = lineup->shadow.hash};
    for (size_t weld = 0; weld < welds; weld++) {
        recorder_start_weld(agent_recorder(agent), &head, fields);
        for (int i = 0; i < RECORDS; i++) {
            float input = 1 + (float)i / RECORDS;
            recorder_add(agent_recorder(agent), i * US_PER_MS,
                         (float[TOY_WIDTH]){input, true_gain * input, gain_in(&lineup->active) * input,
                                            gain_in(&lineup->shadow) * input});
        }
        recorder_end_weld(agent_recorder(agent));
    }
}

static void a_task_from_outside_goes_from_ingest_to_rollback(void **) {
    g_autoptr(GBytes) first = toy_encode(1, nullptr);
    assert_succeeds(file_write(scratch("gauge.model"), first, FILE_PRIVATE, &error));
    weldloop("release", "publish", scratch("gauge.model"));
    const AgentOptions options = {format("%s/gauger", plant->folder), .quota_mb = 10};
    assert_succeeds(
        plant_enrol(plant, json_pack("{ss ss}", "cell", "bench", "role", TOY_ROLE), options.folder, &error));
    Agent *agent = nullptr;
    assert_succeeds(
        agent = agent_start(
            &(AgentPlan){TOY_ROLE, &(Loader){load, g_free}, .lossless = true, .embedded = &options}, &error));

    gauge(agent, await_gains(agent, 1, NAN), 2, 6);
    json_t *job = await_value("/v1/jobs", "state", "\"published\"");
    assert_contains(json_get_text(job, "requested_by"), "accuracy of 0.0% on worn");
    weldloop("group", "set", "learning.start=on-request");
    gauge(agent, await_gains(agent, 1, 2), 2, 4);
    gauge(agent, await_gains(agent, 2, 1), 2, 4);
    await_gains(agent, 2, NAN);
    await_value(rollout_path(nullptr), "stage", "\"done\"");

    weldloop("rollback", "--group", "default");
    await_gains(agent, 1, NAN);
    assert_int_equal(sql_number("SELECT count(*) FROM records"), (6 + 4 + 4) * RECORDS);
    agent_stop(agent);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_task_from_outside_goes_from_ingest_to_rollback)};
    return cmocka_run_group_tests(tests, toy_plant_up, plant_down);
}
