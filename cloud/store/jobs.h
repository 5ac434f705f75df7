/* The queue of rounds. A trainer holds a job by a lease and an attempt number, never by a transaction. */
#pragma once

#include "cloud/store/lines.h"

/* Notified when there may be something for a trainer to do. */
#define WORK_CHANNEL "weldloop_work"

/* A job whose trainer has died this often is parked. */
enum { MOST_CRASHES = 3 };

/* A line has one open job at most. `settings` is a list of "section.key=value", or NULL. Returns its id, or
 * 0. */
int64_t job_add(Db *db, const Line *line, const char *requested_by, const json_t *settings, GError **error);

[[nodiscard]] bool job_cancel(Db *db, int64_t id, GError **error);
[[nodiscard]] bool job_retry(Db *db, int64_t id, GError **error);

/* Jobs that waited for a model or for data try again. */
[[nodiscard]] bool jobs_wake(Db *db, int64_t line_id, GError **error);

/* A row for each condition of each line on which a round could start by itself: the line's id, its uncounted
 * new welds' tallies, their frames, and the hours since its last job. */
json_t *jobs_idle_lines(Db *db, GError **error);

/* The row of a job to run, or JSON null. A line's job waits while its rollout or its imports are under way.
 */
json_t *job_claim(Db *db, double lease_s, GError **error);

/* Each fails as a conflict if the job is no longer this attempt's. */
[[nodiscard]] bool job_renew(Db *db, const json_t *job, double lease_s, const char *stage, double progress,
                             GError **error);
[[nodiscard]] bool job_finish(Db *db, const json_t *job, const char *state, const char *reason,
                              const json_t *report, GError **error);
