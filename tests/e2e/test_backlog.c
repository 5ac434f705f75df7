/* An agent's spool when things go wrong: damage, the quota, a full disk, a day's backlog, lost receipts. */
#include "common/base/clock.h"
#include "common/tasks/melt_pool/records.h"
#include "tests/support/easy_process.h"
#include "tests/support/footprint.h"
#include "tests/support/relay.h"
#include "tests/support/small_disk.h"
#include "tests/support/spools.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static Relay *relay;

/* With no trainer, which none of this concerns. */
static int set_up(void **state) {
    plant_up_in_memory(state);
    process_stop(plant->trainer, SIGTERM);
    publish(easy_model(), nullptr);
    return 0;
}

static int end_test(void **state) {
    cells_down(state);
    g_clear_pointer(&relay, relay_free);
    return 0;
}

/* Its predictor has a model, and then loses its link. */
static Cell *cut_off(Cell *cell) {
    relay = relay_for(&cell->predictor);
    assert_succeeds(cell_start(cell, &error));
    await_running(cell, 1);
    relay_set(relay, LINK_CUT);
    return cell;
}

/* Fails unless every frame gets its verdict. */
static void weld_for(Cell *cell, size_t stretch) {
    Random random = random_seeded(cell->welds);
    g_autoptr(Weld) weld = easy_weld("part", 0, stretch, &random);
    Score score = {};
    assert_succeeds(cell_weld(cell, weld, nullptr, &score, &error));
    assert_between(score_balanced_accuracy(&score), 0.9, 1);
}

static bool has_spooled_the_end(const Cell *cell) {
    g_autoptr(sqlite3) spool = spool_connect(cell->predictor.folder);
    g_autoptr(GPtrArray) last = spool_chunks(spool, "SELECT body FROM chunks ORDER BY id DESC LIMIT 1");
    const Chunk *chunk = last->len ? last->pdata[0] : nullptr;
    return chunk && chunk->head.last && g_str_equal(chunk->head.weld, format("w%zu", cell->welds));
}

static void await_spooled(const Cell *cell) {
    await_that(has_spooled_the_end(cell));
}

/* Waits until all that was sent is stored, or else shown as dropped or set aside. */
static json_t *await_balance(const CellAgent *agent) {
    relay_set(relay, LINK_SOUND);
    await_sql(format("(SELECT stored_records + dropped_records::bigint + set_aside_records::bigint"
                     " FROM agent_details WHERE id = %" PRId64 ") = %" PRId64,
                     agent->id, agent->records_sent));
    return await_value(agent_path(agent), "waiting_records", "0");
}

static off_t size_of(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

static void after_a_power_cut_it_delivers_what_is_intact_and_counts_the_rest(void **) {
    Cell *cell = cut_off(enrolled_cell("power", nullptr));
    CellAgent *agent = &cell->predictor;
    /* A kill leaves the newest records in SQLite's log, and an orderly end in the file itself. */
    const int endings[] = {SIGKILL, SIGTERM};
    int64_t dropped_before = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        relay_set(relay, LINK_CUT);
        for (size_t weld = 0; weld < 12; weld++) {
            weld_for(cell, 1);
            await_spooled(cell);
        }
        cell_agent_stop(agent, endings[i]);
        const char *path = format("%s%s", spool_path(agent->folder), endings[i] == SIGKILL ? "-wal" : "");
        assert_int_equal(truncate(path, size_of(path) * 3 / 4), 0);
        assert_succeeds(cell_start(cell, &error));
        weld_for(cell, 1);
        int64_t dropped = json_get_integer(await_balance(agent), "dropped_records");
        assert_in_range(dropped - dropped_before, 1, 6 * 150);
        dropped_before = dropped;
    }
}

static void bad_chunks_are_set_aside_and_reported_and_block_nothing(void **) {
    Cell *cell = cut_off(enrolled_cell("chunks", nullptr));
    CellAgent *agent = &cell->predictor;
    /* One that only the server can tell from a chunk, and one that rots on the disk. */
    cell_agent_stop(agent, SIGTERM);
    g_autoptr(Spool) spool = spool_open(agent->folder, 1 << 20, nullptr);
    g_autoptr(GArray) entries = spool_entries_new();
    g_array_append_vals(entries, &(SpoolEntry){0, g_bytes_new_static("nonsense", 8), 7}, 1);
    assert_succeeds(spool_append(spool, entries, &error) && cell_start(cell, &error));
    g_clear_pointer(&spool, spool_close);
    agent->records_sent += 7;
    weld_for(cell, 1);
    weld_for(cell, 1);
    await_spooled(cell);
    cell_agent_stop(agent, SIGKILL);
    const int64_t rotten = spool_sql(agent->folder, "SELECT records FROM chunks WHERE id = 2");
    /* Zeros among its last values leave a chunk that the server would take. */
    spool_sql(agent->folder,
              "UPDATE chunks SET body = CAST(substr(body, 1, length(body) - 400) || zeroblob(40)"
              " || substr(body, -360) AS BLOB) WHERE id = 2");

    assert_succeeds(cell_start(cell, &error));
    weld_for(cell, 1);
    json_t *status = await_balance(agent);
    assert_int_equal(json_get_integer(status, "set_aside_records"), 7 + rotten);
    assert_int_equal(json_get_integer(status, "dropped_records"), 0);
}

static void the_quota_holds_and_drops_are_shown(void **) {
    Cell *cell = enrolled_cell("quota", nullptr);
    CellAgent *agent = &cell->predictor;
    process_add(agent->process, "--quota-mb", "0.5", nullptr);
    cut_off(cell);
    for (size_t weld = 0; weld < 40; weld++)
        weld_for(cell, 1);
    await_spooled(cell);
    cell_agent_stop(agent, SIGTERM);
    assert_in_range(size_of(spool_path(agent->folder)), 400000, 500000);
    assert_succeeds(cell_start(cell, &error));
    assert_true(json_get_integer(await_balance(agent), "dropped_records") > 0);
    assert_int_equal(sql_number("SELECT count(*) FROM records WHERE cell = 'quota' AND weld = 'w40'"
                                " AND stream = 'predictor'"),
                     150);
}

static void on_a_disk_that_it_has_filled_it_predicts_restarts_and_empties(void **) {
    if (!small_disks_are_enabled())
        skip();
    Cell *cell = enrolled_cell("full", nullptr);
    CellAgent *agent = &cell->predictor;
    small_disk_mount(agent->folder, 14);
    cut_off(cell);
    const double free_mb = small_disk_free_mb(agent->folder);
    repeat_until (strstr(log_text(agent->process), "is full"))
        weld_for(cell, 10);
    small_disk_fill(agent->folder);
    weld_for(cell, 10);
    assert_int_equal(cell_agent_stop(agent, SIGTERM), 0);
    small_disk_fill(agent->folder);
    assert_succeeds(cell_start(cell, &error));
    weld_for(cell, 1);

    assert_true(json_get_integer(await_balance(agent), "dropped_records") > 0);
    await_that(small_disk_free_mb(agent->folder) > free_mb / 2);
    weld_for(cell, 1);
    await_sql(format("(SELECT count(*) FROM records WHERE agent_id = %" PRId64 " AND weld = 'w%zu') = 150",
                     agent->id, cell->welds));

    /* After an orderly end, even opening the spool takes room. */
    cell_agent_stop(agent, SIGTERM);
    small_disk_fill(agent->folder);
    assert_succeeds(cell_start(cell, &error));
    weld_for(cell, 1);
}

static void spool_a_days_labels(const Cell *cell, int64_t records) {
    enum { RECORDS_A_CHUNK = 4000, CHUNKS_A_WELD = 15 };
    static int64_t times_us[RECORDS_A_CHUNK];
    static const float states[RECORDS_A_CHUNK * 3];
    g_autoptr(Spool) spool = spool_open(cell->labeler.folder, INT64_MAX, nullptr);
    g_autoptr(json_t) fields = label_record_fields(&cell->config->schema);
    for (uint64_t sequence = 0, run = 0; (int64_t)sequence < records; run++) {
        g_autoptr(GArray) entries = spool_entries_new();
        for (size_t c = 0; c < CHUNKS_A_WELD; c++, sequence += RECORDS_A_CHUNK) {
            g_autoptr(Chunk) chunk =
                chunk_new(&(ChunkHead){1, sequence, run, .task = MELT_POOL_TASK, LABELER_ROLE}, fields);
            for (size_t i = 0; i < RECORDS_A_CHUNK; i++)
                times_us[i] = (int64_t)(sequence + i) * 10 * US_PER_MS;
            chunk_append(chunk, times_us, states, RECORDS_A_CHUNK);
            g_array_append_vals(entries, &(SpoolEntry){0, chunk_encode(chunk), RECORDS_A_CHUNK}, 1);
        }
        assert_succeeds(spool_append(spool, entries, &error));
    }
}

static void a_days_backlog_takes_no_more_memory_and_the_status_stays_current(void **) {
    enum { RECORDS = 24 * 3600 * 100 };
    Cell *cell = enrolled_cell("day", nullptr);
    CellAgent *agent = &cell->labeler;
    spool_a_days_labels(cell, RECORDS);
    assert_succeeds(process_start(agent->process, &error));
    const char *waiting_sql =
        format("SELECT coalesce(waiting_records::bigint, -1) FROM agent_list WHERE id = %" PRId64, agent->id);
    size_t reports = 0;
    for (int64_t waiting = -1, start_us = clock_steady_us(); waiting != 0;) {
        assert_true(is_patient(start_us));
        /* The backlog itself is over 100 MB. */
        assert_in_range(footprint_of(agent->process->pid).private_kb, 0, MEMORY_IS_TRUE ? 16000 : INT64_MAX);
        int64_t now_waiting = sql_number(waiting_sql);
        reports += now_waiting != waiting;
        start_us = now_waiting != waiting ? clock_steady_us() : start_us;
        waiting = now_waiting;
    }
    assert_true(reports >= 10);
    assert_int_equal(json_get_integer(api_get(agent_path(agent)), "stored_records"), RECORDS);
}

static void with_receipts_lost_and_both_ends_killed_each_record_is_stored_once(void **) {
    Cell *cell = cut_off(enrolled_cell("receipts", nullptr));
    CellAgent *agent = &cell->predictor;
    weld_for(cell, 1);
    await_spooled(cell);
    relay_set(relay, LINK_LOSES_RECEIPTS);
    await_that(relay_lost_receipts(relay) >= 2);
    assert_int_equal(json_get_integer(api_get(agent_path(agent)), "stored_records"), agent->records_sent);
    cell_agent_stop(agent, SIGKILL);
    process_stop(plant->server, SIGKILL);
    assert_int_equal(spool_sql(agent->folder, "SELECT waiting FROM totals"), agent->records_sent);

    assert_succeeds(plant_start_server(plant, &error) && cell_start(cell, &error));
    weld_for(cell, 1);
    assert_int_equal(json_get_integer(await_balance(agent), "stored_records"), 300);
    assert_string_equal(sql(format("SELECT count(*) || ' ' || count(DISTINCT (weld, time_us)) FROM records"
                                   " WHERE agent_id = %" PRId64,
                                   agent->id)),
                        "300 300");
}

int main([[maybe_unused]] int argc, char **argv) {
    small_disks_enable(argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(after_a_power_cut_it_delivers_what_is_intact_and_counts_the_rest, end_test),
        cmocka_unit_test_teardown(bad_chunks_are_set_aside_and_reported_and_block_nothing, end_test),
        cmocka_unit_test_teardown(the_quota_holds_and_drops_are_shown, end_test),
        cmocka_unit_test_teardown(on_a_disk_that_it_has_filled_it_predicts_restarts_and_empties, end_test),
        cmocka_unit_test_teardown(with_receipts_lost_and_both_ends_killed_each_record_is_stored_once,
                                  end_test),
        cmocka_unit_test_teardown(a_days_backlog_takes_no_more_memory_and_the_status_stays_current, end_test),
    };
    return cmocka_run_group_tests(tests, set_up, plant_down);
}
