/* A connection to PostgreSQL that comes back by itself. One thread uses a Db at a time. */
#pragma once

#include "common/base/json.h"

typedef struct Db Db;

/* Connects on first use. `channel` is one to listen on, or NULL. */
Db *db_new(const char *conninfo, const char *channel);
void db_free(Db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_free)

/* Waits for notifications, or for a stop request. Returns their payloads, perhaps none; or NULL if some may
 * have been missed, as after a lost connection, and the tables must be read again. */
GPtrArray *db_wait(Db *db, int64_t timeout_us);

/* Rolls back at the end of its scope, unless committed. An inner one is part of the outer. */
typedef struct Transaction Transaction;

Transaction *transaction_begin(Db *db, GError **error);
[[nodiscard]] bool transaction_commit(Transaction *transaction, GError **error);
void transaction_end(Transaction *transaction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transaction, transaction_end)

/* Keeps trying until the database answers, a stop is requested, or the time is up. */
[[nodiscard]] bool db_await(Db *db, int64_t timeout_us, GError **error);

/* The database's clock minus our steady one. The value given stays, unless the measurement contradicts it. */
[[nodiscard]] bool db_clock_offset(Db *db, int64_t *offset_us, GError **error);

/* Applies the migrations that are missing. Refuses, untouched, a database from a later release. */
[[nodiscard]] bool db_migrate(Db *db, GError **error);

/* Fails, as unavailable, until db_migrate() of this release has run. */
[[nodiscard]] bool db_check_version(Db *db, GError **error);

/* The one that db_migrate() brings a database to. */
int64_t db_format_version(void);

[[nodiscard]] bool db_check_empty(Db *db, GError **error);

/* The environment in which PostgreSQL's own tools reach this database, with no password in their arguments.
 */
GStrv db_tool_environment(const char *conninfo, GError **error);

bool db_names_password(const char *conninfo);
