#include "cloud/store/welds.h"

#include "cloud/store/jobs.h"
#include "cloud/store/query.h"
#include "cloud/store/records.h"

/* A run that was cut off, by an agent that has not come back, ends by silence. */
#define HAS_ENDED "(closed OR updated_at < now() - interval '90 s')"
#define LINE_MANIFEST                                                                                        \
    "(SELECT manifest FROM releases r JOIN bundles b ON b.hash = r.bundle"                                   \
    " WHERE r.id = l.current_release)"

bool runs_take_new_labels(Db *db, GError **error) {
    /* One trainer at a time, since two could lock the same runs in opposite orders. A run that is still
     * growing is pending anyway, and is left to the server. */
    return db_run(
        db, error,
        "WITH taken AS (UPDATE runs SET pending = false WHERE id IN"
        "   (SELECT id FROM runs WHERE pending AND NOT from_model AND " HAS_ENDED
        "    AND (SELECT pg_try_advisory_xact_lock(2, 0)) LIMIT 500 FOR UPDATE SKIP LOCKED) RETURNING id)"
        " UPDATE runs SET pending = true WHERE " HAS_ENDED
        "  AND id IN (SELECT run_id FROM run_pairs JOIN taken ON taken.id = label_run_id)",
        "");
}

#define NEXT_ENDED_RUN(after)                                                                                \
    "(SELECT id FROM runs WHERE pending AND from_model AND " HAS_ENDED " AND agent_id > " after              \
    " ORDER BY agent_id, id LIMIT 1 FOR UPDATE SKIP LOCKED)"

json_t *run_claim(Db *db, int64_t after_agent, GError **error) {
    return db_row(
        db, error,
        "UPDATE runs f SET pending = false WHERE id = coalesce(" NEXT_ENDED_RUN("$1") ", " NEXT_ENDED_RUN(
            "0") ")"
                 " RETURNING id, agent_id, head ->> 'task' AS task,"
                 "   EXISTS (SELECT FROM agents WHERE (line_id, cell) = (f.line_id, f.cell)"
                 "  AND cloned_at IS NOT NULL"
                 "           AND revoked_at IS NULL) AS cloned,"
                 "   (SELECT jsonb_agg(label_run_id ORDER BY abs(read_us - f.read_us)) FROM run_pairs"
                 "    JOIN runs l ON l.id = label_run_id WHERE run_id = f.id AND " HAS_ENDED
                 ") AS label_runs",
        "i", after_agent);
}

bool weld_save_join(Db *db, int64_t run_id, const json_t *seam_labels, const char *problem, GError **error) {
    /* Not ON CONFLICT, which would use up an id, and a hole in the ids looks like a lost weld. */
    return db_run(
        db, error,
        "WITH renewed AS ("
        "  UPDATE welds w SET frames = r.records, seam_labels = $2, join_problem = $3, pending = true"
        "  FROM runs r WHERE r.id = $1 AND w.run_id = $1"
        "    AND (w.frames, w.seam_labels, w.join_problem) IS DISTINCT FROM (r.records, $2, $3))"
        " INSERT INTO welds (line_id, run_id, agent_id, cell, name, part, work_order, announced_condition,"
        "                    condition, started_at, frames, bundle, shadow, seam_labels, join_problem)"
        " SELECT line_id, id, agent_id, cell, weld, nullif(head ->> 'part', ''),"
        "   nullif(head ->> 'work_order', ''), head ->> 'condition', head ->> 'condition',"
        "   to_timestamp(read_us / 1e6), records, nullif(head ->> 'bundle', ''),"
        "   nullif(head ->> 'shadow', ''), $2, $3"
        " FROM runs WHERE id = $1 AND NOT EXISTS (SELECT FROM welds WHERE run_id = $1)",
        "ijs", run_id, seam_labels, problem);
}

#define LINES_WITH_PENDING_WELDS                                                                             \
    "SELECT id FROM lines l WHERE current_release IS NOT NULL"                                               \
    " AND EXISTS (SELECT FROM welds WHERE pending AND line_id = l.id)"                                       \
    " ORDER BY random() LIMIT 1 FOR NO KEY UPDATE"

json_t *weld_claim(Db *db, GError **error) {
    /* The line is locked first, as everywhere else, so that no two transactions wait for each other. Lines
     * take turns by chance, so that one's backlog cannot starve the rest. */
    g_autoptr(json_t) line = db_row(db, error, LINES_WITH_PENDING_WELDS " SKIP LOCKED", "");
    if (json_is_null(line))
        line = db_row(db, error, LINES_WITH_PENDING_WELDS, "");
    if (!line)
        return nullptr;
    return db_row(db, error,
                  "SELECT w.*, " LINE_MANIFEST " AS manifest,"
                  "  w.shadow = (SELECT bundle FROM releases WHERE id = l.current_release)"
                  "    AS shadow_is_incumbent,"
                  "  'doubted' IN (SELECT status FROM latest_welds(w.line_id, w.cell, 10, w.id))"
                  "    AS labeler_in_doubt,"
                  "  (SELECT jsonb_agg(stretch ORDER BY c.id, place)"
                  "   FROM corrections c, jsonb_array_elements(stretches) WITH ORDINALITY s (stretch, place)"
                  "   WHERE weld_id = w.id) AS corrections"
                  " FROM welds w JOIN lines l ON l.id = w.line_id WHERE w.pending AND l.id = $1"
                  " ORDER BY w.id LIMIT 1 FOR NO KEY UPDATE OF w",
                  "i", json_get_integer(line, "id"));
}

static bool keep_records(Db *db, int64_t id, const Chunk *records, GError **error) {
    g_autoptr(GBytes) body = chunk_encode(records);
    return db_run(db, error,
                  "INSERT INTO weld_records VALUES ($1, $2) ON CONFLICT (weld_id) DO UPDATE SET body = $2",
                  "ib", id, body);
}

static bool drop_unkept_records(Db *db, const json_t *ids, GError **error) {
    return db_run(db, error,
                  "DELETE FROM weld_records USING welds w WHERE weld_id = w.id AND w.purpose IS NULL"
                  " AND w.id IN (SELECT jsonb_array_elements($1)::bigint)",
                  "j", ids);
}

static bool count_new_frames(Db *db, int64_t id, GError **error) {
    return db_run(db, error,
                  "INSERT INTO news SELECT line_id, condition, frames FROM welds WHERE id = $1"
                  " ON CONFLICT (line_id, condition) DO UPDATE SET frames = news.frames + excluded.frames",
                  "i", id);
}

bool weld_save_assessment(Db *db, const json_t *weld, const json_t *assessment, const Chunk *records,
                          GError **error) {
    int64_t id = json_get_integer(weld, "id");
    g_autoptr(json_t) saved = db_row(
        db, error,
        "UPDATE welds w SET pending = false, status = a.status, labels = a.labels, severity = a.severity,"
        "  condition = coalesce(a.condition, w.condition), summary = coalesce(a.summary, w.summary),"
        "  fingerprint = a.fingerprint, signature = a.signature, tally = a.tally,"
        "  shadow_tally = a.shadow_tally,"
        "  reason = coalesce(a.reason, 'not learned from, since it repeats weld ' || twin.id),"
        "  purpose = CASE WHEN a.status = 'corrected' AND twin.id IS NULL"
        "                 THEN coalesce(w.purpose, 'new') END"
        " FROM jsonb_populate_record(NULL::welds, $2) a LEFT JOIN LATERAL ("
        "   SELECT id FROM welds t WHERE (t.line_id, t.fingerprint) = ($3, a.fingerprint)"
        "   AND t.purpose IS NOT NULL AND NOT t.excluded AND t.id <> $1 LIMIT 1) twin ON true"
        " WHERE w.id = $1 RETURNING w.purpose IS NOT NULL AS kept",
        "iji", id, assessment, json_get_integer(weld, "line_id"));
    g_autoptr(json_t) ids = json_pack("[I]", (json_int_t)id);
    if (!json_get_flag(saved, "kept"))
        return saved && drop_unkept_records(db, ids, error);
    return keep_records(db, id, records, error) &&
           (json_get_text(weld, "purpose") || count_new_frames(db, id, error));
}

#define IS_KEPT "purpose IS NOT NULL AND status = 'corrected' AND NOT excluded"

json_t *welds_kept(Db *db, const Line *line, GError **error) {
    g_autoptr(json_t) groups = json_array();
    for (char **group = line->learning.learn_from; *group; group++)
        json_array_append_new(groups, json_string(*group));
    return db_rows(
        db, error,
        "SELECT id, run_id, announced_condition, condition, purpose, severity, frames, labels,"
        "  line_id <> $1 AS borrowed FROM welds WHERE " IS_KEPT
        " AND (line_id = $1 OR purpose = 'prior' AND task = $2 AND $3 ? group_name) ORDER BY id DESC",
        "isj", line->id, line->task, groups);
}

json_t *welds_shelved(Db *db, const Line *line, GError **error) {
    return db_rows(db, error,
                   "SELECT id, cell, condition, purpose, severity, frames, rejections FROM welds"
                   " WHERE line_id = $1 AND " IS_KEPT " ORDER BY id DESC",
                   "i", line->id);
}

json_t *welds_akin(Db *db, const json_t *weld, GError **error) {
    return db_rows(db, error,
                   "SELECT announced_condition, condition, purpose, signature FROM welds"
                   " WHERE (line_id, announced_condition) = ($1, $2) AND " IS_KEPT " ORDER BY id DESC",
                   "is", json_get_integer(weld, "line_id"), json_get_text(weld, "announced_condition"));
}

json_t *weld_get(Db *db, int64_t id, GError **error) {
    json_t *row = db_row(db, error,
                         "SELECT w.*, " LINE_MANIFEST
                         " AS manifest FROM welds w JOIN lines l ON l.id = w.line_id WHERE w.id = $1",
                         "i", id);
    return db_require(row, error, ERROR_NOT_FOUND, "there is no weld %" PRId64, id);
}

#define NO_LONGER_KEPT "the records of weld %" PRId64 " are no longer kept"

bool weld_check_records(Db *db, int64_t id, GError **error) {
    g_autoptr(json_t) row = db_require(
        db_row(
            db, error,
            "SELECT FROM welds w WHERE id = $1 AND (EXISTS (SELECT FROM weld_records WHERE weld_id = $1)"
            " OR EXISTS (SELECT FROM chunks WHERE (day, run_id) = ((SELECT day FROM runs WHERE id = w.run_id), w.run_id)))",
            "i", id),
        error, ERROR_NOT_FOUND, NO_LONGER_KEPT, id);
    return row != nullptr;
}

Chunk *weld_records(Db *db, const json_t *weld, GError **error) {
    /* The run comes first, since it may have grown since its copy was kept. */
    int64_t run_id = json_get_integer(weld, "run_id");
    g_autoptr(Run) run = run_id ? run_load(db, run_id, error) : nullptr;
    if (run_id && !run)
        return nullptr;
    if (run && chunk_count(run->records) > 0)
        return g_steal_pointer(&run->records);
    int64_t id = json_get_integer(weld, "id");
    g_autoptr(GPtrArray) cells =
        db_cells(db, error, "SELECT body FROM weld_records WHERE weld_id = $1", "i", id);
    if (cells && cells->len == 0)
        return FAIL_NULL(error, ERROR_NOT_FOUND, NO_LONGER_KEPT, id);
    return cells ? chunk_decode(cells->pdata[0], error) : nullptr;
}

bool welds_set_purpose(Db *db, const json_t *ids, const char *purpose, int64_t job_id, GError **error) {
    return json_array_size(ids) == 0 ||
           (db_run(db, error,
                   "UPDATE welds SET purpose = $2, learned_in = coalesce($3, learned_in)"
                   " WHERE purpose IS NOT NULL AND id IN (SELECT jsonb_array_elements($1)::bigint)",
                   "jsn", ids, purpose, job_id) &&
            drop_unkept_records(db, ids, error));
}

bool welds_count_rejection(Db *db, const json_t *ids, GError **error) {
    return db_run(db, error,
                  "UPDATE welds SET rejections = rejections + 1, counted = true"
                  "  WHERE id IN (SELECT jsonb_array_elements($1)::bigint)",
                  "j", ids);
}

json_t *weld_import(Db *db, const Line *line, const Chunk *records, const json_t *labels, const char *purpose,
                    GError **error) {
    g_autoptr(json_t) row = db_row(
        db, error,
        "INSERT INTO welds (line_id, name, announced_condition, condition, frames, seam_labels, purpose)"
        " VALUES ($1, $2, $3, $3, $4, $5, $6) RETURNING id, name, condition, frames, purpose",
        "issijs", line->id, records->head.weld, records->head.condition, (int64_t)chunk_count(records),
        labels, purpose);
    bool imported = row && keep_records(db, json_get_integer(row, "id"), records, error) &&
                    jobs_wake(db, line->id, error) && db_run(db, error, "NOTIFY " WORK_CHANNEL, "");
    return imported ? g_steal_pointer(&row) : nullptr;
}

bool weld_correct(Db *db, int64_t id, const char *author, const json_t *stretches, GError **error) {
    return db_run(db, error,
                  "WITH added AS (INSERT INTO corrections (weld_id, author, stretches) VALUES ($1, $2, $3))"
                  " UPDATE welds SET pending = true, counted = false, rejections = 0 WHERE id = $1"
                  "  RETURNING pg_notify('" WORK_CHANNEL "', '')",
                  "isj", id, author, stretches);
}

bool weld_set_excluded(Db *db, int64_t id, bool excluded, GError **error) {
    return db_run(db, error, "UPDATE welds SET excluded = $2 WHERE id = $1", "it", id, excluded);
}
