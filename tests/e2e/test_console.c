/* The console in Chromium, on a real plant; tests/console/journey.js has the steps. And the API behind it. */
#include "common/base/clock.h"
#include "common/wire/chunk.h"
#include "tests/support/easy_process.h"
#include "tests/support/http.h"

#define HOSTILE_NAME "<img src=x onerror=alert(1)>"

static Cell *cell;

/* Two frames of 2 by 3 nodes, the last of them air. */
static void import_layer(void) {
    g_autoptr(json_t) fields = json_pack("[[si] [si]]", "grid", 4, "temperature_k", 6);
    g_autoptr(Chunk) layer = chunk_new(
        &(ChunkHead){
            .last = true, .task = "field", .stream = "thermal", .weld = "layer", .condition = "wall"},
        fields);
    for (int64_t time_us = 0; time_us < 2; time_us++)
        chunk_append(layer, &time_us, (float[]){2, 3, 1, 2, 300, 400, 500, 1273.15f, 700, NAN}, 1);
    g_autoptr(GBytes) encoded = chunk_encode(layer);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(encoded, nullptr), g_bytes_get_size(encoded));
    g_autoptr(json_t) weld = nullptr;
    assert_succeeds(weld = plant_post(
                        plant, "/v1/welds",
                        json_pack("{ss s[[in]] ss}", "chunk", text, "labels", 0, "group", "walls"), &error));
}

static int set_up(void **state) {
    plant_up(state);
    weldloop("group", "set", "learning.start=on-request", "rollout.mode=approved");
    weldloop("data", "import", easy_publish(nullptr));
    cell = started_cell(HOSTILE_NAME, nullptr);
    g_autoptr(GPtrArray) welds = easy_welds(1, 1);
    assert_succeeds(cell_weld_all(cell, welds, nullptr, &error));
    await_sql("(SELECT count(*) FROM welds WHERE status = 'corrected') = 12");
    import_layer();
    return 0;
}

static void a_cell_sums_up_its_agents_and_its_latest_welds(void **) {
    json_t *summary = await_value("/v1/cells", "backlog", "0");
    assert_string_equal(json_get_text(summary, "state"), "idle");
    assert_int_equal(json_get_integer(summary, "scored_welds"), EASY_WELDS);
    assert_between(json_get_number(summary, "accuracy"), 0.2, 0.6);
    assert_between(json_get_number(summary, "baseline_accuracy"), 0.333, 0.334);
    assert_int_equal(json_array_size(json_object_get(summary, "attention")), 2);
}

static void samples_are_the_records_thinned(void **) {
    g_autoptr(GPtrArray) welds = easy_welds(1, 1);
    const Weld *first = welds->pdata[0];
    json_t *samples = api_get("/v1/welds/7/samples?fields=pool_length&first=10&count=100&most=20");
    json_t *values = json_object_get(json_object_get(samples, "values"), "pool_length");
    assert_int_equal(json_array_size(values), 20);
    for (size_t i = 0; i < 20; i++)
        assert_true((float)json_number_value(json_array_get(values, i)) ==
                    weld_frame(first, 10 + 5 * i).features[0]);
    assert_int_equal(json_array_size(json_object_get(api_get("/v1/welds/7/samples?first=999"), "time_us")),
                     0);

    const Weld *last = welds->pdata[EASY_WELDS - 1];
    samples = json_object_get(api_get("/v1/agents/1/samples?count=3"), "samples");
    values = json_object_get(json_object_get(samples, "values"), "pool_length");
    assert_int_equal(json_array_size(values), 3);
    assert_true((float)json_number_value(json_array_get(values, 2)) ==
                weld_frame(last, last->frame_count - 1).features[0]);
}

static void only_the_consoles_own_files_are_public(void **) {
    assert_contains(http_request("GET", "/", nullptr, nullptr, nullptr).body, "<title>weldloop");
    assert_int_equal(http_request("GET", "/console.c", nullptr, nullptr, nullptr).status, 404);
    assert_int_equal(http_request("POST", "/main.js", nullptr, "{}", nullptr).status, 404);
}

static void an_operator_watches_a_round_approves_it_and_rolls_it_back(void **) {
    weldloop("token", "create", "lead", "operator", "-o", scratch("operator.json"));
    weldloop("token", "create", "screen", "viewer", "-o", scratch("viewer.json"));
    Process *browser = kept_process(
        process_new(scratch("browser.log"), "/usr/bin/env", "node", SOURCE_DIR "/tests/console/journey.js",
                    scratch("operator.json"), scratch("viewer.json"), HOSTILE_NAME, nullptr));
    assert_succeeds(process_start(browser, &error));
    for (uint64_t seed = 2; process_check_alive(browser, nullptr); g_usleep(300 * US_PER_MS)) {
        g_autoptr(GPtrArray) welds = easy_welds(1, seed++);
        if (sql_number("SELECT count(*) FROM rollouts WHERE reason LIKE 'waiting for evidence%'"))
            assert_succeeds(cell_weld_all(cell, welds, nullptr, &error));
    }
    assert_contains(log_text(browser), "passed: a viewer sees every page");
    await_running(cell, 1);
    assert_string_equal(json_get_text(api_get("/v1/releases/2"), "withdrawn_reason"), "rolled back by lead");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cell_sums_up_its_agents_and_its_latest_welds),
        cmocka_unit_test(samples_are_the_records_thinned),
        cmocka_unit_test(only_the_consoles_own_files_are_public),
        cmocka_unit_test(an_operator_watches_a_round_approves_it_and_rolls_it_back),
    };
    return cmocka_run_group_tests(tests, set_up, plant_down);
}
