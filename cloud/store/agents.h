/* What agents report, and what they are told. */
#pragma once

#include "cloud/store/db.h"
#include "common/wire/statements.h"

/* Notified with an agent's id when its assignment changes, or it is revoked. */
#define AGENTS_CHANNEL "weldloop_agents"

/* Also notices a clone: an earlier boot that still reports after a later one has started. Each report commits
 * by itself, so that it never waits for one agent's row while it holds another's. */
void agent_queue_report(Db *db, int64_t id, const json_t *status);
bool agents_finish_reports(Db *db, GError **error) MUST_USE;

/* Its number is 0 while there is none. */
bool agent_assignment(Db *db, int64_t id, Assignment *assignment, GError **error) MUST_USE;
