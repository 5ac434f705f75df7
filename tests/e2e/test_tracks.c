/* A history model on the channel: measured tracks stream up, and an update rolls out and back. */
#include "common/base/files.h"
#include "common/tasks/history/config.h"
#include "tests/support/fleet.h"

/* Gentle settings come first. The shop then moves to a slow, strong and wide beam. */
static const char gentle[] = "[mesh]\ncell_um = 40\n[laser]\nleast_power_w = 100\nmost_power_w = 120\n"
                             "least_speed_m_s = 0.9\nmost_speed_m_s = 1\n";
static const char strong[] =
    "[mesh]\ncell_um = 40\n[laser]\nleast_power_w = 450\nmost_power_w = 500\n"
    "least_speed_m_s = 0.4\nmost_speed_m_s = 0.5\nleast_spot_um = 140\nmost_spot_um = 160\n";

static void simulate(const char *folder, const char *settings, int seed, int count) {
    run_successfully("weldloop", "simulate", "history", "-o", folder, "-c",
                     scratch_file("laser.ini", settings), "--seed", format("%d", seed), "-n",
                     format("%d", count));
}

static int64_t agent_id;

static Process *start_agent(void) {
    Process *agent = kept_process(plant_process(plant, "weldloop-edge", "printer"));
    process_add(agent, "thermal", "--data", scratch("agent"), "--follow", scratch("camera"), nullptr);
    json_t *invitation =
        json_pack("{ss ss ss}", "cell", "printer-1", "role", "thermal", "task", HISTORY_TASK);
    assert_succeeds(agent_id = plant_enrol(plant, invitation, scratch("agent"), &error));
    assert_succeeds(folder_make(scratch("camera"), &error) && process_start(agent, &error));
    return agent;
}

/* Returns the last one's weld, once the trainer has dealt with it. */
static const json_t *scan(int seed, int count) {
    simulate(scratch("camera"), strong, seed, count);
    const json_t *weld =
        await_value(format("/v1/welds?name=track-%d-%03d", seed, count), "status", "\"corrected\"");
    return api_get(format("/v1/welds/%" PRId64, json_get_integer(weld, "id")));
}

static double live_error(const json_t *weld) {
    return json_get_number(json_object_get(json_object_get(weld, "summary"), "score"), "mape");
}

static void await_release(int64_t release) {
    await_value(format("/v1/agents/%" PRId64, agent_id), "running_release", format("%" PRId64, release));
}

static void measured_tracks_teach_the_model_a_new_range(void **) {
    simulate(scratch("gentle"), gentle, 1, 4);
    run_successfully("weldloop", "train", "history", scratch("gentle"), "-o", scratch("first.model"), "-s",
                     "training.steps=150");
    const int64_t first = json_get_integer(weldloop("release", "publish", scratch("first.model")), "id");
    assert_string_equal(
        json_get_text(weldloop("group", "set", "rollout.least_welds=2", "rollout.least_frames=100"), "task"),
        "history");
    assert_int_equal(json_array_size(json_object_get(weldloop("data", "import", scratch("gentle")), "items")),
                     4);
    const Process *agent = start_agent();
    await_release(first);

    const double before = live_error(scan(2, 6));
    await_log(agent, "outside_range");
    scratch_file("camera/broken.csv", "power_w,speed_m_s,spot_um\n300,0,100\n");
    await_log(agent, "broken.csv line 2: the speed is 0");
    const json_t *job = await_words("/v1/jobs", "ended_at", "Z");
    assert_string_equal(json_get_text(job, "state"), "published");
    const int64_t second = json_get_integer(job, "release");
    const json_t *lineage = json_object_get(api_get(format("/v1/releases/%" PRId64, second)), "lineage");
    assert_int_equal(json_array_size(json_object_get(lineage, "replayed")), 4);
    weldloop("group", "set", "--task", "history", "learning.start=on-request");

    await_words(format("/v1/agents/%" PRId64, agent_id), "shadowing", "\"");
    assert_int_equal(json_get_integer(scan(3, 2), "release"), first);
    await_release(second);
    const json_t *after = scan(4, 3);
    assert_int_equal(json_get_integer(after, "release"), second);
    assert_between(live_error(after), 0, MIN(0.03, before / 2));
    await_value(format("/v1/rollouts?release=%" PRId64, second), "stage", "\"done\"");

    weldloop("rollback", "--group", "default", "--task", "history");
    await_release(first);
    assert_int_equal(json_get_integer(scan(5, 1), "release"), first);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(measured_tracks_teach_the_model_a_new_range)};
    return cmocka_run_group_tests(tests, plant_up, plant_down);
}
