#include "cloud/store/jobs.h"

#include "cloud/store/query.h"

#define OPEN_STATES "('queued', 'running', 'waiting')"

static bool found(json_t *row) {
    json_decref(row);
    return row != nullptr;
}

int64_t job_add(Db *db, const Line *line, const char *requested_by, const json_t *settings, GError **error) {
    g_autoptr(json_t) row = db_require(
        db_row(db, error,
               "INSERT INTO jobs (line_id, requested_by, settings) SELECT $1, $2, coalesce($3, '[]')"
               " WHERE NOT EXISTS (SELECT FROM jobs WHERE line_id = $1 AND state IN " OPEN_STATES ")"
               " ON CONFLICT DO NOTHING RETURNING id, pg_notify('" WORK_CHANNEL "', '')",
               "isj", line->id, requested_by, settings),
        error, ERROR_CONFLICT, "group %s has a job that has not ended; wait for it, or cancel it",
        line->group);
    bool counted =
        row &&
        db_run(db, error,
               "WITH cleared AS (DELETE FROM news WHERE line_id = $1)"
               " UPDATE welds SET counted = true WHERE line_id = $1 AND purpose = 'new' AND NOT counted",
               "i", line->id);
    return counted ? json_get_integer(row, "id") : 0;
}

bool job_cancel(Db *db, int64_t id, GError **error) {
    json_t *row = db_row(db, error,
                         "UPDATE jobs SET state = 'cancelled', reason = NULL, ended_at = now() WHERE id = $1"
                         "  AND state IN " OPEN_STATES " RETURNING id",
                         "i", id);
    return found(db_require(row, error, ERROR_CONFLICT, "job %" PRId64 " has ended already", id));
}

bool job_retry(Db *db, int64_t id, GError **error) {
    json_t *row = db_row(
        db, error,
        "UPDATE jobs j SET state = 'queued', crashes = 0, reason = NULL, report = NULL, ended_at = NULL"
        " WHERE id = $1 AND state IN ('waiting', 'rejected', 'failed', 'cancelled', 'parked')"
        "  AND NOT EXISTS"
        "   (SELECT FROM jobs WHERE line_id = j.line_id AND id <> $1 AND state IN " OPEN_STATES ")"
        " RETURNING pg_notify('" WORK_CHANNEL "', '')",
        "i", id);
    return found(db_require(row, error, ERROR_CONFLICT,
                            "job %" PRId64 " has published, or its group has a job under way", id));
}

bool jobs_wake(Db *db, int64_t line_id, GError **error) {
    return db_run(db, error,
                  "UPDATE jobs SET state = 'queued' WHERE line_id = $1 AND state = 'waiting'"
                  "  RETURNING pg_notify('" WORK_CHANNEL "', '')",
                  "i", line_id);
}

json_t *jobs_idle_lines(Db *db, GError **error) {
    return db_rows(db, error,
                   "SELECT l.id, w.condition, jsonb_agg(w.tally) AS tallies,"
                   "  (SELECT frames FROM news n WHERE (n.line_id, n.condition) = (l.id, w.condition)),"
                   "  extract(epoch FROM now() - coalesce("
                   "    (SELECT created_at FROM jobs WHERE line_id = l.id ORDER BY id DESC LIMIT 1),"
                   "    min(w.started_at))) / 3600 AS idle_hours"
                   " FROM lines l JOIN welds w ON w.line_id = l.id AND w.purpose = 'new'"
                   "   AND NOT (w.counted OR w.pending OR w.excluded)"
                   " WHERE NOT EXISTS (SELECT FROM jobs WHERE line_id = l.id AND state IN " OPEN_STATES ")"
                   "   AND NOT EXISTS (SELECT FROM rollouts WHERE line_id = l.id AND ended_at IS NULL)"
                   " GROUP BY l.id, w.condition",
                   "");
}

json_t *job_claim(Db *db, double lease_s, GError **error) {
    bool swept =
        db_run(db, error,
               "UPDATE jobs SET crashes = crashes + 1, state = CASE WHEN crashes + 1 >= $1"
               "  THEN 'parked' ELSE 'queued' END,"
               "  ended_at = CASE WHEN crashes + 1 >= $1 THEN now() END,"
               "  reason = format('its trainer was lost while %s, %s of %s times', stage, crashes + 1, $1)"
               " WHERE state = 'running' AND lease_until < now()",
               "i", (int64_t)MOST_CRASHES);
    if (!swept)
        return nullptr;
    return db_row(
        db, error,
        "UPDATE jobs SET state = 'running', attempt = attempt + 1,"
        "  lease_until = now() + $1 * interval '1 s',"
        "  stage = 'starting', progress = 0"
        " WHERE id = (SELECT j.id FROM jobs j JOIN lines l ON l.id = j.line_id WHERE state = 'queued'"
        "   AND NOT EXISTS (SELECT FROM rollouts WHERE line_id = l.id AND ended_at IS NULL)"
        "   AND NOT EXISTS (SELECT FROM welds WHERE line_id = l.id AND pending AND run_id IS NULL"
        "  AND l.current_release IS NOT NULL)"
        "   ORDER BY j.id LIMIT 1 FOR UPDATE OF j SKIP LOCKED) RETURNING *",
        "f", lease_s);
}

static bool is_still_ours(json_t *row, const json_t *job, GError **error) {
    return found(db_require(row, error, ERROR_CONFLICT,
                            "job %" PRId64 " was cancelled, or has moved to another trainer",
                            json_get_integer(job, "id")));
}

bool job_renew(Db *db, const json_t *job, double lease_s, const char *stage, double progress,
               GError **error) {
    return is_still_ours(
        db_row(db, error,
               "UPDATE jobs SET lease_until = now() + $3 * interval '1 s', stage = $4, progress = $5"
               " WHERE (id, attempt, state) = ($1, $2, 'running') RETURNING id",
               "iifsf", json_get_integer(job, "id"), json_get_integer(job, "attempt"), lease_s, stage,
               progress),
        job, error);
}

bool job_finish(Db *db, const json_t *job, const char *state, const char *reason, const json_t *report,
                GError **error) {
    return is_still_ours(
        db_row(db, error,
               "UPDATE jobs SET state = $3, reason = $4, report = $5, stage = NULL, progress = NULL,"
               "  ended_at = CASE WHEN $3 NOT IN " OPEN_STATES " THEN now() END"
               " WHERE (id, attempt, state) = ($1, $2, 'running') RETURNING id",
               "iissj", json_get_integer(job, "id"), json_get_integer(job, "attempt"), state, reason, report),
        job, error);
}
