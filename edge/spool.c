#include "edge/spool.h"

#include "common/base/clock.h"
#include "common/base/threads.h"
#include "common/crypto/digest.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <sqlite3.h>

enum { VERSION = 1 };

/* Triggers keep the totals, so that nothing ever scans a long backlog. */
static const char schema[] =
    "BEGIN;"
    "CREATE TABLE chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, aside INTEGER NOT NULL DEFAULT 0,"
    "  records INTEGER NOT NULL, boot INTEGER NOT NULL, wall_minus_steady_us INTEGER NOT NULL,"
    "  clock_offset_us INTEGER NOT NULL, checksum INTEGER NOT NULL, body BLOB NOT NULL);"
    "CREATE INDEX waiting ON chunks (id) WHERE NOT aside;"
    "CREATE TABLE totals (bytes, chunks, waiting, spooled, dropped, set_aside);"
    "INSERT INTO totals VALUES (0, 0, 0, 0, 0, 0);"
    "CREATE TRIGGER added AFTER INSERT ON chunks BEGIN UPDATE totals"
    "  SET bytes = bytes + length(new.body),"
    "  chunks = chunks + 1, waiting = waiting + new.records, spooled = spooled + new.records; END;"
    "CREATE TRIGGER removed AFTER DELETE ON chunks BEGIN UPDATE totals"
    "  SET bytes = bytes - length(old.body),"
    "  chunks = chunks - (NOT old.aside), waiting = waiting - old.records * (NOT old.aside); END;"
    "CREATE TRIGGER moved AFTER UPDATE OF aside ON chunks BEGIN UPDATE totals SET"
    "  chunks = chunks - 1, waiting = waiting - old.records, set_aside = set_aside + old.records; END;"
    "PRAGMA user_version = 1;"
    "COMMIT;";

struct Spool {
    GMutex lock; /* one connection serves all threads */
    char *path;
    sqlite3 *db;
    int64_t quota_bytes;
    int64_t bytes;
    SpoolCounts counts;
    int64_t unsaved_drops;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* Binds `count` integers to the first parameters. NULL on failure. */
static sqlite3_stmt *prepare(Spool *spool, const char *sql, const int64_t *integers, int count) {
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(spool->db, sql, -1, &statement, NULL);
    for (int i = 0; statement && i < count; i++)
        sqlite3_bind_int64(statement, i + 1, integers[i]);
    return statement;
}

static bool run(Spool *spool, const char *sql) {
    return sqlite3_exec(spool->db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool run_with(Spool *spool, const char *sql, int64_t integer) {
    g_autoptr(sqlite3_stmt) statement = prepare(spool, sql, &integer, 1);
    return statement && sqlite3_step(statement) == SQLITE_DONE;
}

static bool read_totals(Spool *spool) {
    g_autoptr(sqlite3_stmt) row =
        prepare(spool, "SELECT bytes, chunks, waiting, spooled, dropped, set_aside FROM totals", NULL, 0);
    if (!row || sqlite3_step(row) != SQLITE_ROW)
        return false;
    spool->bytes = sqlite3_column_int64(row, 0);
    spool->counts = (SpoolCounts){sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                                  sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4),
                                  sqlite3_column_int64(row, 5)};
    return true;
}

/* -1 if it cannot be read. */
static int read_version(Spool *spool) {
    g_autoptr(sqlite3_stmt) row = prepare(spool, "PRAGMA user_version", NULL, 0);
    return row && sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int(row, 0) : -1;
}

static bool connect_file(Spool *spool, int *version) {
    *version = sqlite3_open(spool->path, &spool->db) == SQLITE_OK ? read_version(spool) : -1;
    return *version >= 0 && *version <= VERSION &&
           run(spool, "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                      "PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -512") &&
           (*version == VERSION || run(spool, schema)) && read_totals(spool);
}

static void replace_damaged_file(Spool *spool) {
    g_autofree char *aside = g_strdup_printf("%s.damaged-%" PRId64, spool->path, clock_wall_us() / US_PER_S);
    g_warning("the spool is damaged; moving it to %s and starting a new one", aside);
    sqlite3_close(spool->db);
    g_rename(spool->path, aside);
    spool->unsaved_drops += spool->counts.waiting;
    int version = 0;
    (void)connect_file(spool, &version);
}

static bool is_damaged(const Spool *spool) {
    return sqlite3_errcode(spool->db) == SQLITE_CORRUPT || sqlite3_errcode(spool->db) == SQLITE_NOTADB;
}

/* Reports SQLite's last error, and leaves the spool fit for the next call. */
static bool fail(Spool *spool, GError **error) {
    g_set_error(error, WELDLOOP_ERROR, ERROR_UNAVAILABLE, "%s: %s", spool->path, sqlite3_errmsg(spool->db));
    if (is_damaged(spool)) {
        replace_damaged_file(spool);
    } else {
        run(spool, "ROLLBACK");
        read_totals(spool);
    }
    return false;
}

Spool *spool_open(const char *folder, uint64_t quota_bytes, GError **error) {
    g_autoptr(Spool) spool = g_new0(Spool, 1);
    g_mutex_init(&spool->lock);
    spool->path = g_build_filename(folder, "spool.sqlite", NULL);
    spool->quota_bytes = (int64_t)quota_bytes;
    int version = 0;
    if (connect_file(spool, &version))
        return g_steal_pointer(&spool);
    if (version > VERSION)
        return FAIL_NULL(error, ERROR_INVALID, "%s has format version %d, and this release reads %d; upgrade",
                         spool->path, version, VERSION);
    if (is_damaged(spool))
        replace_damaged_file(spool);
    return read_totals(spool) || fail(spool, error) ? g_steal_pointer(&spool) : NULL;
}

void spool_close(Spool *spool) {
    if (!spool)
        return;
    sqlite3_close(spool->db);
    g_mutex_clear(&spool->lock);
    g_free(spool->path);
    g_free(spool);
}

static void entry_clear(void *entry) {
    g_bytes_unref(((SpoolEntry *)entry)->chunk);
}

GArray *spool_entries_new(void) {
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(SpoolEntry));
    g_array_set_clear_func(entries, entry_clear);
    return entries;
}

static int64_t checksum(GBytes *chunk) {
    uint8_t digest[DIGEST_BYTES];
    int64_t start = 0;
    digest_bytes(g_bytes_get_data(chunk, NULL), g_bytes_get_size(chunk), digest);
    memcpy(&start, digest, sizeof start);
    return start;
}

static bool insert(Spool *spool, const SpoolEntry *entry) {
    int64_t integers[] = {entry->records, (int64_t)entry->boot, entry->wall_minus_steady_us,
                          entry->clock_offset_us, checksum(entry->chunk)};
    g_autoptr(sqlite3_stmt) statement =
        prepare(spool,
                "INSERT INTO chunks (records, boot, wall_minus_steady_us, clock_offset_us, checksum, body)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                integers, G_N_ELEMENTS(integers));
    return statement &&
           sqlite3_bind_blob64(statement, G_N_ELEMENTS(integers) + 1, g_bytes_get_data(entry->chunk, NULL),
                               g_bytes_get_size(entry->chunk), SQLITE_STATIC) == SQLITE_OK &&
           sqlite3_step(statement) == SQLITE_DONE;
}

static bool make_room(Spool *spool) {
    while (read_totals(spool)) {
        if (spool->bytes <= spool->quota_bytes)
            return true;
        if (!run(spool, "UPDATE totals SET dropped = dropped +"
                        " (SELECT records * (NOT aside) FROM chunks ORDER BY id LIMIT 1);"
                        "DELETE FROM chunks WHERE id = (SELECT min(id) FROM chunks)"))
            break;
    }
    return false;
}

bool spool_append(Spool *spool, const GArray *entries, GError **error) {
    LOCKED(&spool->lock);
    bool done = run(spool, "BEGIN") &&
                run_with(spool, "UPDATE totals SET dropped = dropped + ?", spool->unsaved_drops);
    int64_t records = 0;
    for (size_t i = 0; i < entries->len; i++) {
        done = done && insert(spool, &g_array_index(entries, SpoolEntry, i));
        records += g_array_index(entries, SpoolEntry, i).records;
    }
    done = done && make_room(spool) && run(spool, "COMMIT");
    spool->unsaved_drops = done ? 0 : spool->unsaved_drops + records;
    return done || fail(spool, error);
}

static bool set_aside(Spool *spool, int64_t id) {
    return run_with(spool, "UPDATE chunks SET aside = 1 WHERE id = ?", id);
}

static bool read_oldest(Spool *spool, size_t most_entries, size_t most_bytes, GArray *entries,
                        GArray *damaged) {
    g_autoptr(sqlite3_stmt) row =
        prepare(spool,
                "SELECT id, body, records, boot, wall_minus_steady_us, clock_offset_us, checksum FROM chunks"
                " WHERE NOT aside ORDER BY id LIMIT ?",
                &(int64_t){(int64_t)most_entries}, 1);
    int step = SQLITE_ERROR;
    for (size_t bytes = 0; row && bytes < most_bytes && (step = sqlite3_step(row)) == SQLITE_ROW;) {
        const void *body = sqlite3_column_blob(row, 1);
        SpoolEntry entry = {sqlite3_column_int64(row, 0), g_bytes_new(body, sqlite3_column_bytes(row, 1)),
                            sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
                            sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5)};
        bytes += g_bytes_get_size(entry.chunk);
        g_array_append_vals(checksum(entry.chunk) == sqlite3_column_int64(row, 6) ? entries : damaged, &entry,
                            1);
    }
    return step == SQLITE_ROW || step == SQLITE_DONE;
}

GArray *spool_peek(Spool *spool, size_t most_entries, size_t most_bytes, GError **error) {
    LOCKED(&spool->lock);
    g_autoptr(GArray) entries = spool_entries_new();
    g_autoptr(GArray) damaged = spool_entries_new();
    /* What could be read ahead of a damaged page is delivered before the file is given up. */
    bool done = read_oldest(spool, most_entries, most_bytes, entries, damaged) || entries->len > 0;
    for (size_t i = 0; done && i < damaged->len; i++) {
        g_warning("a spooled chunk is damaged; setting it aside");
        done = set_aside(spool, g_array_index(damaged, SpoolEntry, i).id) && read_totals(spool);
    }
    return done || fail(spool, error) ? g_steal_pointer(&entries) : NULL;
}

bool spool_acknowledge(Spool *spool, const GArray *entries, const bool *refused, GError **error) {
    LOCKED(&spool->lock);
    bool done = run(spool, "BEGIN");
    for (size_t i = 0; done && i < entries->len; i++) {
        int64_t id = g_array_index(entries, SpoolEntry, i).id;
        done = refused[i] ? set_aside(spool, id) : run_with(spool, "DELETE FROM chunks WHERE id = ?", id);
    }
    return (done && read_totals(spool) && run(spool, "COMMIT")) || fail(spool, error);
}

void spool_count_dropped(Spool *spool, int64_t records) {
    LOCKED(&spool->lock);
    spool->unsaved_drops += records;
}

SpoolCounts spool_counts(Spool *spool) {
    LOCKED(&spool->lock);
    SpoolCounts counts = spool->counts;
    counts.dropped += spool->unsaved_drops;
    return counts;
}
