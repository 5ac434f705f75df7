#include "edge/spool_file.h"

#include "common/crypto/digest.h"

#include <glib/gstdio.h>
#include <sqlite3.h>

/* Triggers keep the totals, so that nothing ever scans a long backlog. */
static const char schema[] =
    "BEGIN;"
    "CREATE TABLE chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, aside INTEGER NOT NULL DEFAULT 0,"
    "  records INTEGER NOT NULL, boot INTEGER NOT NULL, wall_minus_steady_us INTEGER NOT NULL,"
    "  clock_offset_us INTEGER NOT NULL, checksum INTEGER NOT NULL, body BLOB NOT NULL);"
    "CREATE INDEX waiting ON chunks (id) WHERE NOT aside;"
    "CREATE TABLE totals (chunks, waiting, spooled, dropped, set_aside);"
    "INSERT INTO totals VALUES (0, 0, 0, 0, 0);"
    "CREATE TRIGGER added AFTER INSERT ON chunks BEGIN UPDATE totals SET"
    "  chunks = chunks + 1, waiting = waiting + new.records, spooled = spooled + new.records; END;"
    "CREATE TRIGGER removed AFTER DELETE ON chunks WHEN NOT old.aside BEGIN UPDATE totals SET"
    "  chunks = chunks - 1, waiting = waiting - old.records; END;"
    "CREATE TRIGGER moved AFTER UPDATE OF aside ON chunks BEGIN UPDATE totals SET"
    "  chunks = chunks - 1, waiting = waiting - old.records, set_aside = set_aside + old.records; END;"
    "PRAGMA user_version = 1;"
    "COMMIT;";

#define SELECT_ENTRIES                                                                                       \
    "SELECT id, body, records, boot, wall_minus_steady_us, clock_offset_us, checksum FROM chunks"

enum { SALVAGED_BYTES_A_COMMIT = 1 << 20, MOST_SET_ASIDE_AMONG_WAITING = 1000 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpoolFile, spool_file_close)

/* Binds `count` integers to the first parameters. NULL on failure. */
static sqlite3_stmt *prepare(SpoolFile *file, const char *sql, const int64_t *integers, int count) {
    sqlite3_stmt *statement = nullptr;
    sqlite3_prepare_v2(file, sql, -1, &statement, nullptr);
    for (int i = 0; statement && i < count; i++)
        sqlite3_bind_int64(statement, i + 1, integers[i]);
    return statement;
}

static bool run(SpoolFile *file, const char *sql) {
    return sqlite3_exec(file, sql, nullptr, nullptr, nullptr) == SQLITE_OK;
}

/* -1 if it cannot be read. */
static int64_t read_integer(SpoolFile *file, const char *sql) {
    g_autoptr(sqlite3_stmt) row = prepare(file, sql, nullptr, 0);
    return row && sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int64(row, 0) : -1;
}

bool spool_file_open(const char *path, SpoolFile **file, int *version) {
    *version = sqlite3_open(path, file) == SQLITE_OK ? (int)read_integer(*file, "PRAGMA user_version") : -1;
    return *version >= 0 && *version <= SPOOL_VERSION &&
           (*version || run(*file, "PRAGMA auto_vacuum = FULL")) &&
           run(*file, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                      "PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -512") &&
           (*version || run(*file, schema));
}

void spool_file_close(SpoolFile *file) {
    sqlite3_close(file);
}

Trouble spool_file_trouble(SpoolFile *file, GError **error) {
    const int code = sqlite3_errcode(file);
    g_set_error(error, WELDLOOP_ERROR, ERROR_UNAVAILABLE, "%s", sqlite3_errmsg(file));
    run(file, "ROLLBACK");
    if (code == SQLITE_FULL || code == SQLITE_IOERR)
        return TROUBLE_NO_ROOM;
    /* The last two mean that a table, or the row of totals, has gone. */
    bool damaged =
        code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR || code == SQLITE_OK;
    return damaged ? TROUBLE_DAMAGE : TROUBLE_OTHER;
}

bool spool_file_counts(SpoolFile *file, SpoolCounts *counts) {
    g_autoptr(sqlite3_stmt) row =
        prepare(file, "SELECT chunks, waiting, spooled, dropped, set_aside FROM totals", nullptr, 0);
    if (!row || sqlite3_step(row) != SQLITE_ROW)
        return false;
    *counts = (SpoolCounts){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                            sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
                            sqlite3_column_int64(row, 4)};
    return true;
}

static int64_t checksum(GBytes *chunk) {
    uint8_t digest[DIGEST_BYTES];
    int64_t start = 0;
    digest_bytes(g_bytes_get_data(chunk, nullptr), g_bytes_get_size(chunk), digest);
    memcpy(&start, digest, sizeof start);
    return start;
}

static bool insert(SpoolFile *file, const SpoolEntry *entry) {
    int64_t integers[] = {entry->records, (int64_t)entry->machine_boot, entry->wall_minus_steady_us,
                          entry->clock_offset_us, checksum(entry->chunk)};
    g_autoptr(sqlite3_stmt) statement =
        prepare(file,
                "INSERT INTO chunks (records, boot, wall_minus_steady_us, clock_offset_us, checksum, body)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                integers, G_N_ELEMENTS(integers));
    return statement &&
           sqlite3_bind_blob64(statement, G_N_ELEMENTS(integers) + 1, g_bytes_get_data(entry->chunk, nullptr),
                               g_bytes_get_size(entry->chunk), SQLITE_STATIC) == SQLITE_OK &&
           sqlite3_step(statement) == SQLITE_DONE;
}

/* By pages, since a chunk can take half as much again as its own bytes. */
static bool make_room(SpoolFile *file, int64_t quota_bytes) {
    while (read_integer(file,
                        "SELECT (page_count - freelist_count) * page_size"
                        " FROM pragma_page_count, pragma_freelist_count, pragma_page_size") > quota_bytes) {
        if (!run(file, "UPDATE totals SET dropped = dropped +"
                       " coalesce((SELECT records * (NOT aside) FROM chunks ORDER BY id LIMIT 1), 0);"
                       "DELETE FROM chunks WHERE id = (SELECT min(id) FROM chunks)"))
            return false;
        if (sqlite3_changes(file) == 0)
            break;
    }
    return true;
}

bool spool_file_append(SpoolFile *file, const GArray *entries, int64_t quota_bytes) {
    bool done = run(file, "PRAGMA synchronous = FULL; BEGIN");
    for (size_t i = 0; done && i < entries->len; i++)
        done = insert(file, &g_array_index(entries, SpoolEntry, i));
    return done && make_room(file, quota_bytes) && run(file, "COMMIT");
}

/* After a salvage, the id alone may be another chunk's. */
static bool settle(SpoolFile *file, const SpoolEntry *entry, bool set_aside) {
    g_autoptr(sqlite3_stmt) statement =
        prepare(file,
                set_aside ? "UPDATE chunks SET aside = 1 WHERE (id, checksum, aside) = (?, ?, 0)"
                          : "DELETE FROM chunks WHERE (id, checksum) = (?, ?)",
                (int64_t[]){entry->id, entry->checksum}, 2);
    return statement && sqlite3_step(statement) == SQLITE_DONE;
}

/* Reads to about `most_bytes`. Returns SQLite's last answer. */
static int read_entries(sqlite3_stmt *row, size_t most_bytes, GArray *intact, GArray *damaged) {
    int step = SQLITE_ERROR;
    for (size_t bytes = 0; row && bytes < most_bytes && (step = sqlite3_step(row)) == SQLITE_ROW;) {
        const void *body = sqlite3_column_blob(row, 1);
        SpoolEntry entry = {sqlite3_column_int64(row, 0), g_bytes_new(body, sqlite3_column_bytes(row, 1)),
                            sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
                            sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5),
                            sqlite3_column_int64(row, 6)};
        bytes += g_bytes_get_size(entry.chunk);
        g_array_append_vals(checksum(entry.chunk) == entry.checksum ? intact : damaged, &entry, 1);
    }
    return step;
}

bool spool_file_peek(SpoolFile *file, size_t most_entries, size_t most_bytes, GArray *entries) {
    g_autoptr(GArray) damaged = spool_entries_new();
    g_autoptr(sqlite3_stmt) row = prepare(file, SELECT_ENTRIES " WHERE NOT aside ORDER BY id LIMIT ?",
                                          &(int64_t){(int64_t)most_entries}, 1);
    g_array_set_size(entries, 0);
    int step = read_entries(row, most_bytes, entries, damaged);
    bool done = (step == SQLITE_ROW || step == SQLITE_DONE) && sqlite3_reset(row) == SQLITE_OK;
    for (size_t i = 0; done && i < damaged->len; i++) {
        g_warning("a spooled chunk is damaged; setting it aside");
        done = settle(file, &g_array_index(damaged, SpoolEntry, i), true);
    }
    return done;
}

/* New records must not wait while this reaches the disk. If a power cut undoes it, the chunks are sent again.
 */
bool spool_file_acknowledge(SpoolFile *file, const GArray *entries, const bool *refused) {
    bool done = run(file, "PRAGMA synchronous = NORMAL; BEGIN");
    for (size_t i = 0; done && i < entries->len; i++)
        done = settle(file, &g_array_index(entries, SpoolEntry, i), refused[i]);
    return done && run(file, "COMMIT");
}

void spool_file_shrink(SpoolFile *file) {
    run(file, "PRAGMA wal_checkpoint(TRUNCATE)");
}

/* Where a scan meets a damaged page, the next one starts from the id after. Waiting chunks have the last ids.
 */
static void copy_intact(SpoolFile *from, SpoolFile *to, int64_t waiting_chunks) {
    /* This also lets SQLite read a file that is shorter than its header says. */
    run(from, "PRAGMA writable_schema = ON");
    const int64_t last = read_integer(from, "SELECT seq FROM sqlite_sequence");
    for (int64_t next = 0, step = SQLITE_ROW; step == SQLITE_ROW || next <= last;) {
        g_autoptr(GArray) intact = spool_entries_new();
        g_autoptr(GArray) damaged = spool_entries_new();
        g_autoptr(sqlite3_stmt) row =
            prepare(from, SELECT_ENTRIES " NOT INDEXED WHERE id >= ? AND NOT aside ORDER BY id", &next, 1);
        step = read_entries(row, SALVAGED_BYTES_A_COMMIT, intact, damaged);
        if ((intact->len > 0 && !spool_file_append(to, intact, INT64_MAX)) || step == SQLITE_DONE || !row)
            return;
        next = MAX(next, intact->len ? g_array_index(intact, SpoolEntry, intact->len - 1).id : 0) + 1;
        if (step != SQLITE_ROW)
            next = MAX(next, last - waiting_chunks - MOST_SET_ASIDE_AMONG_WAITING);
    }
}

/* Without `to`, removes it. A log that stayed behind would be taken for the next file's. */
static void move_with_log(const char *from, const char *to) {
    static const char *const endings[] = {"-shm", "-wal", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *source = g_strconcat(from, endings[i], nullptr);
        g_autofree char *target = to ? g_strconcat(to, endings[i], nullptr) : nullptr;
        g_unlink(target ? target : source);
        if (target)
            g_rename(source, target);
    }
}

static bool make_copy(const char *path, const char *copy_path, int64_t waiting_chunks) {
    g_autoptr(SpoolFile) damaged = nullptr;
    g_autoptr(SpoolFile) copy = nullptr;
    move_with_log(copy_path, nullptr);
    if (!spool_file_open(copy_path, &copy, &(int){}))
        return false;
    sqlite3_open(path, &damaged);
    copy_intact(damaged, copy, waiting_chunks);
    return true;
}

bool spool_file_salvage(const char *path, int64_t waiting_chunks) {
    g_autofree char *copy = g_strconcat(path, ".new", nullptr);
    g_autofree char *aside = g_strconcat(path, ".damaged", nullptr);
    if (!make_copy(path, copy, waiting_chunks))
        return false;
    g_warning("the spool is damaged; what is intact has been copied, and the file moved to %s", aside);
    move_with_log(path, aside);
    move_with_log(copy, path);
    return true;
}
