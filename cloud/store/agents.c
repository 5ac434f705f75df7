#include "cloud/store/agents.h"

#include "cloud/store/query.h"

void agent_queue_report(Db *db, int64_t id, const json_t *status) {
    db_queue(db, "SELECT report($1, $2, $3)", "iji", id, status, json_get_integer(status, "boot"));
}

bool agents_finish_reports(Db *db, GError **error) {
    g_autoptr(json_t) rows = db_collect(db, error);
    return rows != NULL;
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
