#include "cloud/store/query.h"

#include "common/base/version.h"

/* The files of migrations/, in order, as the build embeds them. */
static const struct {
    const char *name;
    const char *sql;
} migrations[] = {
#include <migrations.inc>
};
static const int64_t latest = G_N_ELEMENTS(migrations);

static bool read_version(Db *db, int64_t *version, GError **error) {
    g_autoptr(json_t) row = db_row(db, error, "SELECT max(version) AS version FROM migrations", "");
    *version = json_get_integer(row, "version");
    return row && (*version == 0 || version_check("the database", *version, latest, error));
}

int64_t db_format_version(void) {
    return latest;
}

bool db_migrate(Db *db, GError **error) {
    g_autoptr(Transaction) transaction = transaction_begin(db, error);
    int64_t version = 0;
    if (!transaction ||
        !db_run_script(db, error,
                       "SELECT pg_advisory_xact_lock(hashtext('weldloop migrations'));"
                       "CREATE TABLE IF NOT EXISTS migrations"
                       " (version int PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())") ||
        !read_version(db, &version, error))
        return false;
    for (; version < latest; version++)
        if (!db_run_script(db, error, migrations[version].sql) ||
            !db_run(db, error, "INSERT INTO migrations (version) VALUES ($1)", "i", version + 1))
            return FAIL_WITHIN(error, "migration %s: ", migrations[version].name);
    return transaction_commit(transaction, error);
}

bool db_check_version(Db *db, GError **error) {
    int64_t version = 0;
    return read_version(db, &version, error) &&
           (version == latest ||
            FAIL(error, ERROR_UNAVAILABLE, "waiting for a server to migrate the database"));
}

bool db_check_empty(Db *db, GError **error) {
    g_autoptr(json_t) row = db_row(db, error, "SELECT to_regclass('migrations') IS NULL AS empty", "");
    return row && (json_get_flag(row, "empty") ||
                   FAIL(error, ERROR_CONFLICT, "the database is in use already; restore needs an empty one"));
}
