/* Statements, for this folder alone. `types` has a letter for each parameter:
 * s const char * (NULL is null), i int64_t, n int64_t (0 is null), f double, t bool, j json_t *, b GBytes *.
 */
#pragma once

#include "cloud/store/db.h"

[[nodiscard]] bool db_run(Db *db, GError **error, const char *sql, const char *types, ...);

/* A list of objects, by column name. Times are ISO 8601, in UTC. */
json_t *db_rows(Db *db, GError **error, const char *sql, const char *types, ...);

/* The first row, or JSON null. */
json_t *db_row(Db *db, GError **error, const char *sql, const char *types, ...);

/* Every cell as GBytes in PostgreSQL's binary form, row by row. */
GPtrArray *db_cells(Db *db, GError **error, const char *sql, const char *types, ...);
int64_t cell_integer(GBytes *bigint);

/* As db_rows(), for a number of text parameters that is not known when compiling. */
json_t *db_rows_with(Db *db, GError **error, const char *sql, const GPtrArray *texts);

/* Sends a query without waiting for it. Outside a transaction, each commits by itself. Nothing else may be
 * asked until db_collect() has returned the first row of each, or the first failure. */
void db_queue(Db *db, const char *sql, const char *types, ...);
json_t *db_collect(Db *db, GError **error);

/* Several statements, with no parameters. */
[[nodiscard]] bool db_run_script(Db *db, GError **error, const char *sql);

/* Passes on a row from db_row(), and turns "no row" into this error. */
json_t *db_require(json_t *row, GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(4, 5);
