#include "cloud/store/rollouts.h"

#include "cloud/store/query.h"

json_t *rollouts_open(Db *db, GError **error) {
    return db_rows(db, error, "SELECT line_id FROM rollouts WHERE ended_at IS NULL", "");
}

json_t *rollout_of_line(Db *db, const Line *line, GError **error) {
    return db_row(
        db, error,
        "SELECT *, (SELECT job_id IS NOT NULL FROM releases WHERE id = r.release_id) AS gated,"
        "  EXISTS (SELECT FROM rollouts WHERE release_id = r.release_id AND stage = 'done') AS has_served"
        " FROM rollouts r WHERE line_id = $1 AND ended_at IS NULL",
        "i", line->id);
}

json_t *rollout_get(Db *db, int64_t id, GError **error) {
    json_t *row = db_row(db, error, "SELECT line_id, stage FROM rollouts WHERE id = $1", "i", id);
    return db_require(row, error, ERROR_NOT_FOUND, "there is no rollout %" PRId64, id);
}

json_t *rollout_add(Db *db, const Line *line, int64_t release_id, GError **error) {
    return db_row(db, error,
                  "INSERT INTO rollouts (line_id, release_id, from_release, stage) VALUES ($1, $2, $3, $4)"
                  "  RETURNING *",
                  "iins", line->id, release_id, line->current_release, stage_names[STAGE_NEW]);
}

/* Evidence is the latest welds on which both models ran, in either part. It goes stale after a day. */
static const char members_sql[] =
    "WITH r AS ("
    "  UPDATE rollouts SET watched_at = now(),"
    "    watched_since = CASE WHEN watched_at < now() - interval '5 s'"
    "  THEN now() ELSE watched_since END"
    "  WHERE id = $1 RETURNING *, (SELECT bundle FROM releases WHERE id = release_id) AS new,"
    "                             (SELECT bundle FROM releases WHERE id = from_release) AS old),"
    " e AS ("
    "  SELECT agent_id, jsonb_agg(jsonb_build_object("
    "    'candidate', CASE WHEN drove THEN tally ELSE shadow_tally END,"
    "    'incumbent', CASE WHEN drove THEN shadow_tally ELSE tally END,"
    "    'counts', started_at >= r.stage_at AND drove = (r.wave > 0))) AS welds"
    "  FROM r, LATERAL (VALUES (true, r.new, r.old), (false, r.old, r.new)) part (drove, active,"
    "  beside),"
    "    LATERAL (SELECT agent_id, tally, shadow_tally, started_at FROM welds"
    "             WHERE (line_id, bundle, shadow) = (r.line_id, active, beside)"
    "  AND shadow_tally IS NOT NULL"
    "               AND NOT (pending OR excluded)"
    "               AND started_at >= greatest(r.created_at, now() - interval '1 day')"
    "             ORDER BY started_at DESC LIMIT 2000) latest"
    "  GROUP BY agent_id)"
    " SELECT a.id, a.cell, m.wave, e.welds, a.status -> 'stopping' AS stopped,"
    "   a.status #>> ARRAY['blocked', r.new] AS refusal,"
    "   a.seen_at > now() - interval '10 s' AS online,"
    "   a.seen_at > r.created_at - interval '10 s' AS took_part,"
    "   extract(epoch FROM now() - greatest(a.seen_at, r.watched_since)) AS silent_s,"
    "   extract(epoch FROM now() - greatest(a.assigned_at, a.booted_at,"
    "  r.watched_since)) AS assigned_s,"
    "   a.status #>> '{running,bundle}' = r.new AS runs, a.status ->> 'ready' = r.new AS ready,"
    "   CASE r.new WHEN a.status #>> '{running,bundle}' THEN a.status -> 'running'"
    "              WHEN a.status #>> '{shadow,bundle}' THEN a.status -> 'shadow' END AS seat"
    " FROM r JOIN agents a ON a.line_id = r.line_id AND a.runs_model AND a.revoked_at IS NULL"
    " LEFT JOIN rollout_members m ON (m.rollout_id, m.agent_id) = (r.id, a.id)"
    " LEFT JOIN e ON e.agent_id = a.id"
    " WHERE NOT EXISTS (SELECT FROM pins p WHERE (p.line_id, p.cell) = (a.line_id, a.cell))"
    "  ORDER BY a.id";

static Member member_from_row(const json_t *row) {
    Member member = {
        .id = json_get_integer(row, "id"),
        .cell = json_get_text(row, "cell"),
        .wave = json_get_integer(row, "wave"),
        .stopped = json_get_flag(row, "stopped"),
        .online = json_get_flag(row, "online"),
        .took_part = json_get_flag(row, "took_part"),
        .silent_s = json_get_number(row, "silent_s"),
        .assigned_s = json_get_number(row, "assigned_s"),
        .runs_candidate = json_get_flag(row, "runs"),
        .ready = json_get_flag(row, "ready"),
        .refusal = json_get_text(row, "refusal"),
        .frames = json_get_integer(json_object_get(row, "seat"), "frames"),
        .late_frames = json_get_integer(json_object_get(row, "seat"), "late_frames"),
    };
    const json_t *welds = json_object_get(row, "welds");
    for (size_t i = 0; i < json_array_size(welds); i++) {
        const json_t *weld = json_array_get(welds, i);
        Tally candidate = tally_from_json(json_object_get(weld, "candidate"));
        Tally incumbent = tally_from_json(json_object_get(weld, "incumbent"));
        tally_add(&member.candidate, &candidate);
        tally_add(&member.incumbent, &incumbent);
        if (json_get_flag(weld, "counts"))
            tally_add(&member.this_stage, &candidate);
    }
    return member;
}

GArray *rollout_observe(Db *db, const json_t *rollout, json_t **rows, GError **error) {
    *rows = db_rows(db, error, members_sql, "i", json_get_integer(rollout, "id"));
    GArray *members = *rows ? g_array_new(FALSE, FALSE, sizeof(Member)) : nullptr;
    for (size_t i = 0; i < json_array_size(*rows); i++) {
        Member member = member_from_row(json_array_get(*rows, i));
        g_array_append_val(members, member);
    }
    return members;
}

bool rollout_save(Db *db, int64_t id, Stage stage, int64_t wave, const char *reason, const json_t *evidence,
                  GError **error) {
    return db_run(
        db, error,
        "UPDATE rollouts SET stage = $2, wave = $3, reason = $4, evidence = coalesce($5, evidence),"
        "  ended_at = CASE WHEN $6 THEN now() END, approved = approved AND (stage, wave) = ($2, $3),"
        "  stage_at = CASE WHEN (stage, wave) = ($2, $3) THEN stage_at ELSE now() END"
        " WHERE id = $1 RETURNING CASE WHEN $6 THEN pg_notify('weldloop_work', '') END",
        "isisjt", id, stage_names[stage], wave, reason, evidence, stage_is_final(stage));
}

bool rollout_add_member(Db *db, int64_t id, int64_t agent_id, int64_t wave, GError **error) {
    return db_run(db, error, "INSERT INTO rollout_members VALUES ($1, $2, $3)", "iii", id, agent_id, wave);
}

bool rollout_set_paused(Db *db, int64_t id, bool paused, GError **error) {
    return db_run(db, error, "UPDATE rollouts SET paused = $2 WHERE id = $1", "it", id, paused);
}

bool rollout_set_approved(Db *db, int64_t id, GError **error) {
    return db_run(db, error, "UPDATE rollouts SET approved = true WHERE id = $1", "i", id);
}
