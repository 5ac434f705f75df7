/* What agents report, and what they are told. */
#pragma once

#include "cloud/store/db.h"
#include "common/wire/statements.h"

/* Notified with an agent's id when its assignment changes, or it is revoked. */
#define AGENTS_CHANNEL "weldloop_agents"

typedef struct {
    int64_t agent_id;
    const json_t *status;
} Report;

/* Also notices a clone: an earlier boot that still reports after a later one has started. */
[[nodiscard]] bool agents_report(Db *db, const Report *reports, size_t count, GError **error);

/* Its number is 0 while there is none. */
[[nodiscard]] bool agent_assignment(Db *db, int64_t id, Assignment *assignment, GError **error);
