#include "tests/support/spools.h"

#include "tests/support/testing.h"

const char *spool_path(const char *folder) {
    return format("%s/spool.sqlite", folder);
}

sqlite3 *spool_connect(const char *folder) {
    sqlite3 *spool = nullptr;
    assert_int_equal(sqlite3_open_v2(spool_path(folder), &spool, SQLITE_OPEN_READWRITE, nullptr), SQLITE_OK);
    sqlite3_busy_timeout(spool, 10000);
    return spool;
}

int64_t spool_query(sqlite3 *spool, const char *statement) {
    g_autoptr(sqlite3_stmt) row = nullptr;
    sqlite3_prepare_v2(spool, statement, -1, &row, nullptr);
    int step = sqlite3_step(row);
    if (step != SQLITE_ROW && step != SQLITE_DONE)
        fail_msg("%s: %s", statement, sqlite3_errmsg(spool));
    return step == SQLITE_ROW ? sqlite3_column_int64(row, 0) : 0;
}

int64_t spool_sql(const char *folder, const char *statement) {
    g_autoptr(sqlite3) spool = spool_connect(folder);
    return spool_query(spool, statement);
}

GPtrArray *spool_chunks(sqlite3 *spool, const char *statement) {
    GPtrArray *chunks = g_ptr_array_new_with_free_func((GDestroyNotify)chunk_free);
    g_autoptr(sqlite3_stmt) row = nullptr;
    assert_int_equal(sqlite3_prepare_v2(spool, statement, -1, &row, nullptr), SQLITE_OK);
    while (sqlite3_step(row) == SQLITE_ROW) {
        const void *body = sqlite3_column_blob(row, 0);
        g_autoptr(GBytes) encoded = g_bytes_new(body, sqlite3_column_bytes(row, 0));
        Chunk *chunk = chunk_decode(encoded, nullptr);
        if (chunk)
            g_ptr_array_add(chunks, chunk);
    }
    return chunks;
}
