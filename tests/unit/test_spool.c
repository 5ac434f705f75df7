#include "common/base/files.h"
#include "common/base/random.h"
#include "edge/spool.h"
#include "tests/support/testing.h"

#include <sqlite3.h>

enum { RECORDS = 10, CHUNK_BYTES = 1000 };

static Spool *open_spool(const char *name, uint64_t quota_bytes) {
    Spool *spool = NULL;
    assert_succeeds(folder_make(scratch(name), &error) &&
                    (spool = spool_open(scratch(name), quota_bytes, &error)));
    return spool;
}

static void append(Spool *spool, int first, int count) {
    g_autoptr(GArray) entries = spool_entries_new();
    for (int i = first; i < first + count; i++)
        g_array_append_vals(
            entries,
            &(SpoolEntry){0, g_bytes_new_take(g_strdup_printf("%-*d", CHUNK_BYTES - 1, i), CHUNK_BYTES),
                          RECORDS},
            1);
    assert_succeeds(spool_append(spool, entries, &error));
}

static int number_at(const GArray *entries, size_t index) {
    return (int)g_ascii_strtoll(g_bytes_get_data(g_array_index(entries, SpoolEntry, index).chunk, NULL), NULL,
                                10);
}

static void tamper(const char *name, const char *statement) {
    sqlite3 *db = NULL;
    sqlite3_open(format("%s/spool.sqlite", scratch(name)), &db);
    assert_int_equal(sqlite3_exec(db, statement, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static void every_record_is_delivered_in_order_or_counted(G_GNUC_UNUSED void **state) {
    Random random = random_seeded(1);
    Spool *spool = open_spool("mixed", 20 * CHUNK_BYTES);
    int appended = 0;
    int last_seen = -1;
    int64_t delivered = 0;
    for (size_t step = 0; step < 150; step++) {
        int count = (int)random_below(&random, 9);
        append(spool, appended, count);
        appended += count;
        if (random_chance(&random, 0.1)) {
            spool_close(spool);
            spool = open_spool("mixed", 20 * CHUNK_BYTES);
        }
        g_autoptr(GArray) entries = spool_peek(spool, 1 + random_below(&random, 5), SIZE_MAX, NULL);
        bool refused[5] = {random_chance(&random, 0.1)};
        for (size_t i = 0; i < entries->len; i++) {
            assert_true(number_at(entries, i) > last_seen);
            last_seen = number_at(entries, i);
            delivered += refused[i] ? 0 : RECORDS;
        }
        assert_succeeds(spool_acknowledge(spool, entries, refused, &error));
        SpoolCounts counts = spool_counts(spool);
        assert_int_equal(counts.spooled, appended * RECORDS);
        assert_int_equal(counts.spooled, delivered + counts.waiting + counts.dropped + counts.set_aside);
        assert_true(counts.waiting_chunks <= 20);
    }
    assert_true(spool_counts(spool).dropped > 0 && spool_counts(spool).set_aside > 0);
    spool_close(spool);
}

static void a_damaged_chunk_is_set_aside_and_the_rest_flows(G_GNUC_UNUSED void **state) {
    Spool *spool = open_spool("chunk", 1 << 20);
    append(spool, 0, 3);
    spool_close(spool);
    tamper("chunk", "UPDATE chunks SET body = zeroblob(1000) WHERE id = 1");
    g_autoptr(Spool) again = open_spool("chunk", 1 << 20);
    g_autoptr(GArray) entries = spool_peek(again, 10, SIZE_MAX, NULL);
    assert_int_equal(entries->len, 2);
    assert_int_equal(number_at(entries, 0), 1);
    assert_int_equal(spool_counts(again).set_aside, RECORDS);
}

static void a_damaged_file_is_moved_aside_and_a_newer_one_is_left_alone(G_GNUC_UNUSED void **state) {
    assert_succeeds(folder_make(scratch("file"), &error));
    scratch_file("file/spool.sqlite", format("%2000s", "not a database"));
    Spool *spool = open_spool("file", 1 << 20);
    append(spool, 0, 1);
    spool_close(spool);
    assert_contains(run_successfully("ls", scratch("file")), "spool.sqlite.damaged-");

    tamper("file", "PRAGMA user_version = 2");
    const char *before = run_successfully("sha256sum", scratch("file/spool.sqlite"));
    assert_fails(spool_open(scratch("file"), 1 << 20, &error), "format version 2");
    assert_string_equal(run_successfully("sha256sum", scratch("file/spool.sqlite")), before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_is_delivered_in_order_or_counted),
        cmocka_unit_test(a_damaged_chunk_is_set_aside_and_the_rest_flows),
        cmocka_unit_test(a_damaged_file_is_moved_aside_and_a_newer_one_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
