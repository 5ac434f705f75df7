/* Rollouts as stored. Callers hold the line's lock. */
#pragma once

#include "cloud/store/lines.h"

/* Rows with a line_id. Needs no lock. */
json_t *rollouts_open(Db *db, GError **error);

/* The line's open rollout as a row, or JSON null. */
json_t *rollout_of_line(Db *db, const Line *line, GError **error);

/* The row's line_id and stage. Needs no lock. */
json_t *rollout_get(Db *db, int64_t id, GError **error);

json_t *rollout_add(Db *db, const Line *line, int64_t release_id, GError **error);

/* Notes that the rollout is being watched, and returns its Members. Their texts live in `*rows`. */
GArray *rollout_observe(Db *db, const json_t *rollout, json_t **rows, GError **error);

/* A change of stage or wave uses up any approval. `evidence` may be NULL. */
[[nodiscard]] bool rollout_save(Db *db, int64_t id, Stage stage, int64_t wave, const char *reason,
                                const json_t *evidence, GError **error);

[[nodiscard]] bool rollout_add_member(Db *db, int64_t id, int64_t agent_id, int64_t wave, GError **error);
[[nodiscard]] bool rollout_set_paused(Db *db, int64_t id, bool paused, GError **error);
[[nodiscard]] bool rollout_set_approved(Db *db, int64_t id, GError **error);
