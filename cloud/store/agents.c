#include "cloud/store/agents.h"

#include "cloud/store/query.h"

bool agent_report(Db *db, int64_t id, const json_t *status, GError **error) {
    /* The grace covers a killed agent's last request, which may still be on its way. A status is sent every
     * second, so its commit need not wait for the disk. */
    return db_run(
        db, error,
        "UPDATE agents SET seen_at = now(), status = $2,"
        "  cloned_at = coalesce(cloned_at, CASE WHEN $3 = ANY (boots[2:]) AND booted_at < now() - interval "
        "'3 s'"
        "                                       AND seen_at > booted_at + interval '2 s' THEN now() END),"
        "  booted_at = CASE WHEN $3 = ANY (boots) THEN booted_at ELSE now() END,"
        "  boots = CASE WHEN $3 = ANY (boots) THEN boots ELSE $3 || boots[:15] END"
        " WHERE id = $1 RETURNING set_config('synchronous_commit', 'off', true)",
        "iji", id, status, json_get_integer(status, "boot"));
}

bool agent_assignment(Db *db, int64_t id, Assignment *assignment, GError **error) {
    g_autoptr(json_t) row =
        db_row(db, error,
               "SELECT assignment AS number, token_hash AS agent, r.bundle AS active, force,"
               "  (SELECT bundle FROM releases WHERE id = shadow_release) AS shadow"
               " FROM agents a JOIN releases r ON r.id = active_release WHERE a.id = $1",
               "i", id);
    *assignment = (Assignment){0};
    return row && (json_is_null(row) || assignment_from_json(row, assignment, error));
}
