/* Every spooled record arrives once, whatever dies on the way. */
#include "common/sim/weld_sim.h"
#include "tests/support/http.h"

#include "common/tasks/melt_pool/records.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>

static int set_up(void **state) {
    plant_up(state);
    weldloop("group", "set", "learning.start=on-request");
    publish(good_model(), nullptr);
    return 0;
}

/* By the agent's own ledger against the rows in the database. */
static void expect_all_stored_once(CellAgent *agent) {
    await_value(agent_path(agent), "state", "\"online\"");
    assert_int_equal(cell_agent_stop(agent, SIGTERM), 0);
    assert_succeeds(process_start(agent->process, &error));
    await_value(agent_path(agent), "state", "\"online\"");
    json_t *row = await_value(agent_path(agent), "waiting_records", "0");
    int64_t spooled = json_get_integer(row, "spooled_records");
    assert_true(spooled > 0);
    assert_int_equal(json_get_integer(row, "dropped_records") + json_get_integer(row, "set_aside_records"),
                     0);
    assert_int_equal(sql_number(format("SELECT count(*) FROM records WHERE agent_id = %" PRId64, agent->id)),
                     spooled);
    assert_int_equal(
        sql_number(format("SELECT count(DISTINCT (boot, sequence)) FROM records WHERE agent_id = %" PRId64,
                          agent->id)),
        spooled);
}

static void prediction_goes_on_while_the_server_is_down(void **) {
    Cell *cell = started_cell("outage", nullptr);
    Score online = weld_some(cell, "nominal", 2, 2);
    process_stop(plant->server, SIGTERM);
    assert_int_equal(cell_agent_stop(&cell->predictor, SIGTERM), 0);
    assert_succeeds(cell_start(cell, &error));
    Score offline = weld_some(cell, "nominal", 2, 2);
    assert_memory_equal(offline.frames, online.frames, sizeof online.frames);

    assert_succeeds(plant_start_server(plant, &error));
    await_sql("(SELECT count(*) FROM welds WHERE cell = 'outage' AND status = 'corrected') >= 3");
    await_value(agent_path(&cell->labeler), "stored_records", format("%" PRId64, cell->labeler.records_sent));
    await_value(agent_path(&cell->predictor), "stored_records",
                format("%" PRId64, cell->predictor.records_sent));
    expect_all_stored_once(&cell->predictor);
}

static void kill_9_of_each_process_loses_nothing_that_was_spooled(void **) {
    Cell *cell = started_cell("killed", nullptr);
    Random random = random_seeded(1);
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 3, 10, 4);
    for (size_t i = 0; i < welds->len; i++) {
        /* The kill lands while a weld is under way and the one before is being uploaded. */
        const Weld *weld = welds->pdata[i];
        assert_succeeds(cell_weld(cell, weld, nullptr, nullptr, &error) && cell_start_weld(cell, &error));
        for (size_t frame = 0, count = 30 + random_below(&random, 200); frame < count; frame++) {
            Verdict verdict;
            cell_send_frame(cell, weld, frame);
            assert_succeeds(cell_read_verdict(cell, &verdict, &error));
        }
        Process *process = i % 5 == 0 ? plant->server : plant->trainer;
        if (i % 5 < 2)
            assert_true(WIFSIGNALED(process_stop(process, SIGKILL)) && process_start(process, nullptr));
        else if (i % 5 < 4)
            assert_true(
                WIFSIGNALED(cell_agent_stop(i % 5 == 2 ? &cell->predictor : &cell->labeler, SIGKILL)));
        else
            kill_database();
        assert_succeeds(cell_start(cell, &error));
    }
    Score after = weld_some(cell, "nominal", 4, 1);
    assert_true(score_frame_count(&after) > 0);
    assert_succeeds(plant_start_server(plant, &error));
    await_value(format("/v1/welds?cell=killed&name=w%zu", cell->welds), "status", "\"corrected\"");
    expect_all_stored_once(&cell->predictor);
    expect_all_stored_once(&cell->labeler);
}

static Chunk *label_chunk(const char *stream, uint64_t first_sequence, size_t count, float value) {
    ChunkHead head = {.boot = 7, .first_sequence = first_sequence, .task = MELT_POOL_TASK, .weld = "w"};
    g_strlcpy(head.stream, stream, NAME_SIZE);
    g_autoptr(json_t) fields = json_pack("[[si]]", "x", 2);
    Chunk *chunk = chunk_new(&head, fields);
    for (size_t i = 0; i < count; i++)
        chunk_append(chunk, &(int64_t){(int64_t)(first_sequence + i) - 5}, (float[]){value, NAN}, 1);
    return chunk;
}

static void a_repeat_is_dropped_and_other_content_is_refused(void **) {
    Cell *cell = enrolled_cell("repeats", nullptr);
    g_autoptr(GPtrArray) chunks = g_ptr_array_new_with_free_func((GDestroyNotify)chunk_free);
    g_ptr_array_add(chunks, label_chunk(LABELER_ROLE, 0, 10, -1.25e-3f));
    g_autoptr(json_t) first = post_chunks(&cell->labeler, chunks);
    assert_int_equal(json_get_integer(first, "stored"), 1);

    /* As after a lost acknowledgement, with bad chunks between the repeat and a new one. */
    g_ptr_array_add(chunks, label_chunk(LABELER_ROLE, 0, 10, 2));
    g_ptr_array_add(chunks, label_chunk(LABELER_ROLE, 5, 10, 2));
    g_ptr_array_add(chunks, label_chunk(PREDICTOR_ROLE, 50, 10, 2));
    g_ptr_array_add(chunks, label_chunk(LABELER_ROLE, 10, 10, 3));
    g_autoptr(json_t) second = post_chunks(&cell->labeler, chunks);
    const json_t *refused = json_object_get(second, "refused");
    assert_int_equal(json_get_integer(second, "repeated"), 1);
    assert_int_equal(json_get_integer(second, "stored"), 1);
    assert_int_equal(json_array_size(refused), 3);
    assert_contains(json_get_text(json_array_get(refused, 1), "reason"), "other content");
    assert_contains(json_get_text(json_array_get(refused, 2), "reason"), "only the labeler stream");
    assert_int_equal(sql_number("SELECT count(*) FROM records WHERE cell = 'repeats'"), 20);
    assert_string_equal(
        sql("SELECT time_us || ' ' || \"values\"::text FROM records WHERE cell = 'repeats' AND sequence = 3"),
        "-2 {-0.00125,NaN}");
}

static void agents_replay_a_recording_to_exactly_its_own_labels(void **) {
    Cell *cell = enrolled_cell("replay", nullptr);
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 5, 3, 4);
    const char *folder = save_welds("replay", welds);
    run_successfully("weldloop-edge", "labeler", "--data", cell->labeler.folder, "--offset-mm", "15", folder);
    run_successfully("weldloop-edge", "predictor", "--data", cell->predictor.folder, folder);
    for (size_t i = 0; i < welds->len; i++) {
        const Weld *weld = welds->pdata[i];
        json_t *row =
            await_value(format("/v1/welds?cell=replay&name=%s", weld->name), "status", "\"corrected\"");
        g_autoptr(json_t) expected =
            spans_from_labels(weld->labels, weld->frame_count, cell->config->schema.classes);
        assert_true(json_equal(
            json_object_get(api_get(format("/v1/welds/%" PRId64, json_get_integer(row, "id"))), "labels"),
            expected));
    }
}

static void old_days_are_dropped_and_their_welds_stay(void **) {
    Cell *cell = started_cell("old", nullptr);
    weld_some(cell, "nominal", 6, 1);
    int64_t kept = json_get_integer(await_value("/v1/welds?cell=old", "purpose", "\"new\""), "id");
    weld_some(cell, "nominal", 6, 1);
    int64_t repeat =
        json_get_integer(await_words("/v1/welds?cell=old&name=w2", "reason", "repeats weld"), "id");
    await_sql("NOT EXISTS (SELECT FROM runs WHERE cell = 'old' AND pending)");
    const char *today = format("date '%s'", sql("SELECT min(day)::text FROM runs WHERE cell = 'old'"));
    sql(format("SELECT make_partition(%s - age) FROM unnest('{15, 3, 2}'::int[]) age", today));
    sql(format("WITH r AS (UPDATE runs SET day = %s - 15 WHERE cell = 'old' RETURNING id, day)"
               " UPDATE chunks c SET day = r.day FROM r WHERE run_id = r.id",
               today));
    const char *before = run_successfully("weldloop", "data", "export", format("%" PRId64, kept));

    process_stop(plant->server, SIGTERM);
    assert_succeeds(plant_start_server(plant, &error));
    await_sql(format("(SELECT min(day) FROM partitions) = %s - 3", today));
    assert_string_equal(run_successfully("weldloop", "data", "export", format("%" PRId64, kept)), before);
    assert_contains(run_program("weldloop", "data", "export", format("%" PRId64, repeat)).err,
                    "no longer kept");
    assert_int_equal(json_array_size(json_object_get(api_get("/v1/welds?cell=old"), "items")), 2);

    process_stop(plant->server, SIGTERM);
    process_add(plant->server, "--budget-gb", "0.00001", nullptr);
    assert_succeeds(plant_start_server(plant, &error));
    await_sql(format("(SELECT min(day) FROM partitions) BETWEEN %s AND current_date", today));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(prediction_goes_on_while_the_server_is_down, cells_down),
        cmocka_unit_test_teardown(kill_9_of_each_process_loses_nothing_that_was_spooled, cells_down),
        cmocka_unit_test_teardown(a_repeat_is_dropped_and_other_content_is_refused, cells_down),
        cmocka_unit_test_teardown(agents_replay_a_recording_to_exactly_its_own_labels, cells_down),
        cmocka_unit_test_teardown(old_days_are_dropped_and_their_welds_stay, cells_down),
    };
    return cmocka_run_group_tests(tests, set_up, plant_down);
}
