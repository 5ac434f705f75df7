#include "cloud/store/releases.h"

#include "cloud/store/query.h"

static bool check_fit(Db *db, const Line *line, const Bundle *bundle, GError **error) {
    g_autoptr(json_t) row =
        db_row(db, error,
               "SELECT (SELECT id FROM releases WHERE (line_id, bundle) = ($1, $2)) AS same,"
               "  (SELECT manifest #> '{settings,schema}' <> $4 #> '{settings,schema}'"
               "   FROM releases r JOIN bundles b ON b.hash = r.bundle WHERE r.id = $3) AS other_schema",
               "isij", line->id, bundle->hash.text, line->current_release, bundle->manifest);
    if (json_get_integer(row, "same"))
        return FAIL(error, ERROR_CONFLICT, "this model is release %" PRId64 " already",
                    json_get_integer(row, "same"));
    if (json_get_flag(row, "other_schema"))
        return FAIL(error, ERROR_CONFLICT,
                    "the model's schema differs from that of group %s; publish it to another group",
                    line->group);
    return row != nullptr;
}

int64_t release_add(Db *db, const Line *line, const Publication *publication, GError **error) {
    const Bundle *bundle = publication->bundle;
    if (!check_fit(db, line, bundle, error) ||
        !db_run(db, error, "INSERT INTO bundles VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING", "sijb",
                bundle->hash.text, publication->generation, bundle->manifest, publication->signed_file))
        return 0;
    g_autoptr(json_t) row =
        db_row(db, error,
               "INSERT INTO releases (line_id, bundle, parent, job_id, requested_by, champions)"
               "  VALUES ($1, $2, $3, $4, $5,"
               "  coalesce((SELECT champions FROM releases WHERE id = $3), '{}') || coalesce($6, '{}'))"
               "  RETURNING id",
               "isnnsj", line->id, bundle->hash.text, line->current_release, publication->job_id,
               publication->requested_by, publication->champions);
    return json_get_integer(row, "id");
}

json_t *release_get(Db *db, int64_t id, GError **error) {
    json_t *row = db_row(
        db, error, "SELECT r.*, b.manifest FROM releases r JOIN bundles b ON b.hash = r.bundle WHERE id = $1",
        "i", id);
    return db_require(row, error, ERROR_NOT_FOUND, "there is no release %" PRId64, id);
}

GBytes *bundle_get(Db *db, const char *hash, int64_t *generation, GError **error) {
    g_autoptr(GPtrArray) cells =
        db_cells(db, error, "SELECT body, generation FROM bundles WHERE hash = $1", "s", hash);
    if (!cells)
        return nullptr;
    if (cells->len == 0)
        return FAIL_NULL(error, ERROR_NOT_FOUND, "there is no bundle %s", hash);
    if (generation)
        *generation = cell_integer(cells->pdata[1]);
    return g_bytes_ref(cells->pdata[0]);
}

bool release_make_current(Db *db, const Line *line, int64_t id, GError **error) {
    return db_run(db, error, "UPDATE lines SET current_release = $2 WHERE id = $1", "ii", line->id, id);
}

static int64_t integer_or_failure(json_t *row, const char *key) {
    int64_t value = row ? json_get_integer(row, key) : -1;
    json_decref(row);
    return value;
}

int64_t release_before(Db *db, int64_t id, GError **error) {
    json_t *row =
        db_row(db, error,
               "SELECT r.id FROM rollouts o JOIN releases r ON r.id = o.release_id"
               " WHERE o.line_id = (SELECT line_id FROM releases WHERE id = $1) AND o.stage = 'done'"
               "   AND o.id < (SELECT max(id) FROM rollouts WHERE release_id = $1)"
               "   AND r.id <> $1 AND r.withdrawn_at IS NULL ORDER BY o.id DESC LIMIT 1",
               "i", id);
    return integer_or_failure(row, "id");
}

bool release_withdraw(Db *db, int64_t id, const char *reason, GError **error) {
    return db_run(
        db, error,
        "WITH freed AS (DELETE FROM pins WHERE release_id = $1),"
        " r AS (UPDATE releases SET withdrawn_at = now(), withdrawn_reason = $2 WHERE id = $1 RETURNING *)"
        " UPDATE welds w SET purpose = 'new', learned_in = NULL, rejections = rejections + 1 FROM r"
        " WHERE (w.line_id, w.learned_in) = (r.line_id, r.job_id) AND w.purpose IS NOT NULL",
        "is", id, reason);
}

int64_t release_just_withdrawn(Db *db, const Line *line, GError **error) {
    json_t *row =
        db_row(db, error,
               "SELECT id FROM releases WHERE line_id = $1 AND withdrawn_at > now() - interval '10 min'"
               " AND withdrawn_at >= (SELECT max(created_at) FROM rollouts WHERE line_id = $1)"
               " ORDER BY withdrawn_at DESC LIMIT 1",
               "i", line->id);
    return integer_or_failure(row, "id");
}

bool pin_set(Db *db, const Line *line, const char *cell, int64_t release_id, GError **error) {
    return db_run(db, error, "DELETE FROM pins WHERE (line_id, cell) = ($1, $2)", "is", line->id, cell) &&
           (!release_id ||
            db_run(db, error, "INSERT INTO pins VALUES ($1, $2, $3)", "isi", line->id, cell, release_id));
}

int64_t cell_release(Db *db, const Line *line, const char *cell, GError **error) {
    return integer_or_failure(
        db_row(db, error,
               "SELECT active_release FROM agents WHERE (line_id, cell) = ($1, $2) AND runs_model"
               "  AND revoked_at IS NULL",
               "is", line->id, cell),
        "active_release");
}

int64_t line_assign(Db *db, const Line *line, bool force, GError **error) {
    return integer_or_failure(db_row(db, error, "SELECT assign($1, $2) AS told", "it", line->id, force),
                              "told");
}
