#include "cloud/store/access.h"

#include "cloud/store/query.h"

const char *const role_names[ROLE_COUNT] = {"nobody", "invited", "agent", "viewer", "operator", "admin"};

static void read_caller(const json_t *row, Caller *caller) {
    for (Role role = 0; role < ROLE_COUNT; role++)
        if (g_str_equal(json_get_text(row, "caller_role"), role_names[role]))
            caller->role = role;
    caller->agent_id = json_get_integer(row, "agent_id");
    g_strlcpy(caller->name, json_get_text(row, "caller_name"), sizeof caller->name);
    g_strlcpy(caller->task, json_get_text(row, "caller_task"), sizeof caller->task);
    g_strlcpy(caller->stream, json_get_text(row, "stream"), sizeof caller->stream);
}

bool access_identify(Db *db, Caller *const *callers, size_t count, GError **error) {
    g_autoptr(GString) hashes = g_string_new(nullptr);
    for (size_t i = 0; i < count; i++) {
        *callers[i] = (Caller){.hash = callers[i]->hash};
        g_string_append(g_string_append(hashes, i ? " " : ""), callers[i]->hash.text);
    }
    g_autoptr(json_t) rows =
        db_rows(db, error, "SELECT * FROM identify(string_to_array($1, ' '))", "s", hashes->str);
    for (size_t i = 0; i < json_array_size(rows); i++)
        read_caller(json_array_get(rows, i), callers[json_get_integer(json_array_get(rows, i), "place") - 1]);
    return rows != nullptr;
}

json_t *token_add(Db *db, const char *name, Role role, const Hex *hash, GError **error) {
    return db_row(
        db, error,
        "INSERT INTO tokens (name, role, hash) SELECT $1, $2, $3 WHERE NOT EXISTS (SELECT FROM tokens"
        "  WHERE hash = $3)"
        " ON CONFLICT DO NOTHING RETURNING id, name, role",
        "sss", name, role_names[role], hash->text);
}

bool token_check_name_is_free(Db *db, const char *name, GError **error) {
    g_autoptr(json_t) row =
        db_row(db, error, "SELECT id FROM tokens WHERE name = $1 AND revoked_at IS NULL", "s", name);
    return row && (json_is_null(row) ||
                   FAIL(error, ERROR_CONFLICT, "token %" PRId64 " has that name; revoke it, or pick another",
                        json_get_integer(row, "id")));
}

json_t *token_revoke(Db *db, int64_t id, GError **error) {
    json_t *row = db_row(db, error,
                         "UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE id = $1"
                         "  RETURNING id, name, revoked_at",
                         "i", id);
    return db_require(row, error, ERROR_NOT_FOUND, "there is no token %" PRId64, id);
}

json_t *invitation_add(Db *db, const Invitation *invitation, const Hex *hash, GError **error) {
    return db_row(db, error,
                  "WITH swept AS (DELETE FROM invitations WHERE expires_at < now())"
                  " INSERT INTO invitations VALUES ($1, $2, $3, $4, $5, now() + $6 * interval '1 s')"
                  " RETURNING cell, role, expires_at",
                  "sisstf", hash->text, invitation->line_id, invitation->cell, invitation->role,
                  invitation->runs_model, invitation->valid_s);
}

json_t *agent_enrol(Db *db, const Hex *invitation_hash, const Hex *token_hash, GError **error) {
    g_autoptr(json_t) used = db_require(
        db_row(db, error, "DELETE FROM invitations WHERE hash = $1 RETURNING *", "s", invitation_hash->text),
        error, ERROR_DENIED, "the invitation has been used");
    int64_t line_id = json_get_integer(used, "line_id");
    const char *cell = json_get_text(used, "cell");
    const char *role = json_get_text(used, "role");
    bool enrolled =
        used && db_run(db, error, "SELECT FROM lines WHERE id = $1 FOR NO KEY UPDATE", "i", line_id) &&
        db_run(db, error,
               "UPDATE agents SET revoked_at = now() WHERE (line_id, cell, role) = ($1, $2, $3)"
               "  AND revoked_at IS NULL"
               " RETURNING pg_notify('weldloop_agents', id::text)",
               "iss", line_id, cell, role) &&
        db_run(db, error,
               "INSERT INTO agents (line_id, cell, role, runs_model, token_hash) VALUES ($1, $2, $3, $4, $5)",
               "issts", line_id, cell, role, json_get_flag(used, "runs_model"), token_hash->text) &&
        db_run(db, error, "SELECT assign($1)", "i", line_id);
    return enrolled
               ? db_row(db, error,
                        "SELECT l.id, l.\"group\", l.cell, l.role FROM agent_list l JOIN agents a USING (id)"
                        "  WHERE token_hash = $1",
                        "s", token_hash->text)
               : nullptr;
}

json_t *agent_revoke(Db *db, int64_t id, GError **error) {
    json_t *row =
        db_row(db, error,
               "WITH revoked AS (UPDATE agents SET revoked_at = coalesce(revoked_at, now()) WHERE id = $1"
               "  RETURNING id, cell, role, revoked_at, pg_notify('weldloop_agents', id::text))"
               " SELECT id, cell, role, revoked_at FROM revoked",
               "i", id);
    return db_require(row, error, ERROR_NOT_FOUND, "there is no agent %" PRId64, id);
}

bool audit_add(Db *db, const char *actor, const char *action, const json_t *detail, GError **error) {
    return db_run(db, error, "INSERT INTO audit (actor, action, detail) VALUES ($1, $2, $3)", "ssj", actor,
                  action, detail);
}
