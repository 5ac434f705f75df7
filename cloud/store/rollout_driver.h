/* Carries out what the state machine and operators decide. Any number of servers may do so at once. */
#pragma once

#include "cloud/store/releases.h"

/* Moves every open rollout on, as far as the evidence allows. */
[[nodiscard]] bool rollouts_advance(Db *db, GError **error);

/* The rest is for a transaction that holds the line's lock. */

/* Fails while another rollout is open, or if the release was withdrawn. Returns its id, or 0. */
int64_t rollout_start(Db *db, const Line *line, int64_t release_id, const char *actor, GError **error);

[[nodiscard]] bool rollout_abort(Db *db, const Line *line, const char *actor, GError **error);

typedef struct {
    const char *actor;
    bool force;
    int64_t release; /* that the operator means to withdraw; 0 for whichever is newest */
} Rollback;

/* Withdraws the candidate of the open rollout, or else the current release. Soon after a withdrawal it only
 * repeats that one, unless a release is named. Returns what was done, which is JSON null if there is nothing
 * to go back to. */
json_t *roll_back_line(Db *db, const Line *line, const Rollback *order, GError **error);

/* Pins the cell to the release before the one that it runs. If that is a candidate, its rollout is paused. */
json_t *roll_back_cell(Db *db, const Line *line, const char *cell, const Rollback *order, GError **error);
