/* An agent's spool from outside, as any SQLite client sees it. */
#pragma once

#include "common/wire/chunk.h"
#include "edge/spool.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

const char *spool_path(const char *folder);
sqlite3 *spool_connect(const char *folder);

/* Both run one statement, and return the first column of its first row, or 0. */
int64_t spool_query(sqlite3 *spool, const char *statement);
int64_t spool_sql(const char *folder, const char *statement);

/* The bodies that the statement selects, as far as they decode. */
GPtrArray *spool_chunks(sqlite3 *spool, const char *statement);
