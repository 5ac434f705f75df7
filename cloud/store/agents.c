#include "cloud/store/agents.h"

#include "cloud/store/query.h"

bool agent_report(Db *db, int64_t id, const json_t *status, GError **error) {
    /* One return of an earlier boot may be a killed agent's last request, overtaken on its way. A status is
     * sent every second, so its commit need not wait for the disk. */
    return db_run(
        db, error,
        "UPDATE agents SET seen_at = now(), status = $2, boots = $3 || (array_remove(boots, $3))[:15],"
        "  boot_returns = CASE WHEN $3 = ANY (boots) THEN boot_returns + ($3 <> boots[1])::int ELSE 0 END,"
        "  booted_at = CASE WHEN $3 = ANY (boots) THEN booted_at ELSE now() END,"
        "  cloned_at = coalesce(cloned_at, CASE WHEN $3 = ANY (boots[2:])"
        "    AND (boot_returns >= 2 OR status -> 'stopping' = 'true') THEN now() END)"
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
