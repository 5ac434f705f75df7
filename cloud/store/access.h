/* Who may call: operators' tokens, invitations and agents' credentials. Secrets arrive here as hashes. */
#pragma once

#include "cloud/store/db.h"
#include "common/base/text.h"
#include "common/crypto/digest.h"

/* Each operator's role includes the ones before it. */
typedef enum {
    ROLE_NOBODY,
    ROLE_INVITED,
    ROLE_AGENT,
    ROLE_VIEWER,
    ROLE_OPERATOR,
    ROLE_ADMIN,
    ROLE_COUNT
} Role;

extern const char *const role_names[ROLE_COUNT];

typedef struct {
    Role role;
    Hex hash;
    char name[2 * NAME_SIZE]; /* for the audit log */
    int64_t agent_id;         /* this and the rest for agents only */
    char task[NAME_SIZE];
    char stream[NAME_SIZE];
} Caller;

/* Fills in each from its hash. An unknown, expired or revoked secret is ROLE_NOBODY. */
[[nodiscard]] bool access_identify(Db *db, Caller *const *callers, size_t count, GError **error);

/* Does nothing if the hash is known already, even as revoked. Returns the token's row. */
json_t *token_add(Db *db, const char *name, Role role, const Hex *hash, GError **error);

/* The audit log goes by name. */
[[nodiscard]] bool token_check_name_is_free(Db *db, const char *name, GError **error);

json_t *token_revoke(Db *db, int64_t id, GError **error);

typedef struct {
    int64_t line_id;
    const char *cell;
    const char *role;
    bool runs_model;
    double valid_s;
} Invitation;

json_t *invitation_add(Db *db, const Invitation *invitation, const Hex *hash, GError **error);

/* Uses up the invitation. An agent with the same role in the same cell is revoked, since it was replaced. */
json_t *agent_enrol(Db *db, const Hex *invitation_hash, const Hex *token_hash, GError **error);
json_t *agent_revoke(Db *db, int64_t id, GError **error);

[[nodiscard]] bool audit_add(Db *db, const char *actor, const char *action, const json_t *detail,
                             GError **error);
