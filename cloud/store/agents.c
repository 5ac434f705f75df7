#include "cloud/store/agents.h"

#include "cloud/store/query.h"

static bool send_reports(Db *db, const Report *reports, size_t count, GError **error) {
    for (size_t i = 0; i < count; i++)
        db_queue(db, "SELECT report($1, $2, $3)", "iji", reports[i].agent_id, reports[i].status,
                 json_get_integer(reports[i].status, "boot"));
    g_autoptr(json_t) rows = db_collect(db, error);
    return rows != nullptr;
}

/* One commit for all is far cheaper. But it holds some agents' rows while it waits for others', as an
 * assignment does, so it gives way well before PostgreSQL would call that a deadlock. */
static bool report_together(Db *db, const Report *reports, size_t count) {
    g_autoptr(Transaction) transaction = transaction_begin(db, nullptr);
    return transaction && db_run_script(db, nullptr, "SET LOCAL lock_timeout = '20ms'") &&
           send_reports(db, reports, count, nullptr) && transaction_commit(transaction, nullptr);
}

bool agents_report(Db *db, const Report *reports, size_t count, GError **error) {
    return (count > 1 && report_together(db, reports, count)) || send_reports(db, reports, count, error);
}

bool agent_assignment(Db *db, int64_t id, Assignment *assignment, GError **error) {
    g_autoptr(json_t) row =
        db_row(db, error,
               "SELECT assignment AS number, token_hash AS agent, r.bundle AS active, force,"
               "  (SELECT bundle FROM releases WHERE id = shadow_release) AS shadow"
               " FROM agents a JOIN releases r ON r.id = active_release WHERE a.id = $1",
               "i", id);
    *assignment = (Assignment){};
    return row && (json_is_null(row) || assignment_from_json(row, assignment, error));
}
