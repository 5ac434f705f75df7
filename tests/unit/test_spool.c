#include "common/base/files.h"
#include "common/base/random.h"
#include "tests/support/spools.h"
#include "tests/support/testing.h"

#include <sys/stat.h>
#include <unistd.h>

enum { RECORDS = 10, CHUNK_BYTES = 1000, QUOTA_BYTES = 60000 };

static Spool *open_spool(const char *name, uint64_t quota_bytes) {
    Spool *spool = nullptr;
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
    return (int)g_ascii_strtoll(g_bytes_get_data(g_array_index(entries, SpoolEntry, index).chunk, nullptr),
                                nullptr, 10);
}

static void every_record_is_delivered_in_order_or_counted(void **) {
    Random random = random_seeded(1);
    Spool *spool = open_spool("mixed", QUOTA_BYTES);
    int appended = 0;
    int last_seen = -1;
    int64_t delivered = 0;
    for (size_t step = 0; step < 150; step++) {
        int count = (int)random_below(&random, 9);
        append(spool, appended, count);
        appended += count;
        if (random_chance(&random, 0.1)) {
            spool_close(spool);
            spool = open_spool("mixed", QUOTA_BYTES);
        }
        g_autoptr(GArray) entries = spool_peek(spool, 1 + random_below(&random, 5), SIZE_MAX, nullptr);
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
        assert_true(counts.waiting_chunks <= QUOTA_BYTES / CHUNK_BYTES);
    }
    assert_true(spool_counts(spool).dropped > 0 && spool_counts(spool).set_aside > 0);
    spool_close(spool);
}

static void a_damaged_chunk_is_set_aside_and_the_rest_flows(void **) {
    Spool *spool = open_spool("chunk", 1 << 20);
    append(spool, 0, 3);
    spool_close(spool);
    spool_sql(scratch("chunk"), "UPDATE chunks SET body = zeroblob(1000) WHERE id = 1");
    g_autoptr(Spool) again = open_spool("chunk", 1 << 20);
    g_autoptr(GArray) entries = spool_peek(again, 10, SIZE_MAX, nullptr);
    assert_int_equal(entries->len, 2);
    assert_int_equal(number_at(entries, 0), 1);
    assert_int_equal(spool_counts(again).set_aside, RECORDS);
}

static void a_damaged_file_is_moved_aside_and_a_newer_one_is_left_alone(void **) {
    assert_succeeds(folder_make(scratch("file"), &error));
    scratch_file("file/spool.sqlite", format("%2000s", "not a database"));
    Spool *spool = open_spool("file", 1 << 20);
    append(spool, 0, 1);
    spool_close(spool);
    assert_contains(run_successfully("ls", scratch("file")), "spool.sqlite.damaged");

    spool_sql(scratch("file"), "PRAGMA user_version = 2");
    const char *before = run_successfully("sha256sum", scratch("file/spool.sqlite"));
    assert_fails(spool_open(scratch("file"), 1 << 20, &error), "format version 2");
    assert_string_equal(run_successfully("sha256sum", scratch("file/spool.sqlite")), before);
}

static int64_t deliver_all(Spool *spool) {
    static const bool refused[100];
    for (int64_t records = 0, last_seen = -1;;) {
        g_autoptr(GArray) entries = nullptr;
        assert_succeeds(entries = spool_peek(spool, G_N_ELEMENTS(refused), SIZE_MAX, &error));
        if (entries->len == 0 && spool_counts(spool).waiting == 0)
            return records;
        /* After a salvage a batch may come again, which the server would drop. */
        for (size_t i = 0; i < entries->len; i++) {
            records += number_at(entries, i) > last_seen ? RECORDS : 0;
            last_seen = MAX(last_seen, number_at(entries, i));
        }
        assert_succeeds(spool_acknowledge(spool, entries, refused, &error));
    }
}

static void cut_off_anywhere_it_delivers_what_is_intact_and_counts_the_rest(void **) {
    enum { CHUNKS = 120, CHUNKS_A_COMMIT = 4, TRIALS = 30 };
    /* The first is closed. The second is as a kill leaves it, with everything still in its log. */
    static const char *const victims[][2] = {{"closed", "spool.sqlite"}, {"killed", "spool.sqlite-wal"}};
    Random random = random_seeded(2);
    for (size_t v = 0; v < G_N_ELEMENTS(victims); v++) {
        g_autoptr(Spool) whole = open_spool(victims[v][0], 1 << 20);
        for (int first = 0; first < CHUNKS; first += CHUNKS_A_COMMIT)
            append(whole, first, CHUNKS_A_COMMIT);
        if (v == 0)
            g_clear_pointer(&whole, spool_close);
        for (size_t trial = 0; trial < TRIALS; trial++) {
            folder_remove(scratch("cut"));
            run_successfully("sh", "-c", "mkdir \"$1\" && cp \"$0\"/spool.[sc]* \"$1\"",
                             scratch(victims[v][0]), scratch("cut"));
            const char *path = format("%s/%s", scratch("cut"), victims[v][1]);
            const double kept = ((double)trial + random_between(&random, 0, 1)) / TRIALS;
            struct stat status;
            assert_true(stat(path, &status) == 0 &&
                        truncate(path, (off_t)(kept * (double)status.st_size)) == 0);

            g_autoptr(Spool) spool = open_spool("cut", 1 << 20);
            append(spool, CHUNKS, 1);
            const int64_t delivered = deliver_all(spool);
            const SpoolCounts counts = spool_counts(spool);
            assert_int_equal(delivered + counts.dropped + counts.set_aside, (CHUNKS + 1) * RECORDS);
            /* The tables themselves take the file's first pages. */
            assert_between((double)delivered / (CHUNKS * RECORDS), kept - 0.2, kept + 0.2);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_is_delivered_in_order_or_counted),
        cmocka_unit_test(cut_off_anywhere_it_delivers_what_is_intact_and_counts_the_rest),
        cmocka_unit_test(a_damaged_chunk_is_set_aside_and_the_rest_flows),
        cmocka_unit_test(a_damaged_file_is_moved_aside_and_a_newer_one_is_left_alone),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
