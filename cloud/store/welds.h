/* Welds: how runs become them, what engineers say about them, and which are kept for learning. */
#pragma once

#include "cloud/store/lines.h"
#include "common/wire/chunk.h"

/* Marks as pending the runs whose labels have come in since a trainer last looked. */
[[nodiscard]] bool runs_take_new_labels(Db *db, GError **error);

/* Within a transaction: a run that has ended and is pending, or JSON null. Its row has id, agent_id, task,
 * cloned and label_runs, the ids of the runs that may label it, nearest first. Agents take turns, so that
 * one's backlog cannot hold up the rest: this is the oldest run of the next one that has any. */
json_t *run_claim(Db *db, int64_t after_agent, GError **error);

/* Makes or renews the run's weld. One of `seam_labels` and `problem` may be given. */
[[nodiscard]] bool weld_save_join(Db *db, int64_t run_id, const json_t *seam_labels, const char *problem,
                                  GError **error);

/* Within a transaction, and with its line locked: a pending weld, or JSON null. Its row also has task,
 * manifest (of the line's model), labeler_in_doubt and corrections (stretches, oldest first). */
json_t *weld_claim(Db *db, GError **error);

/* `assessment` has status, reason, condition, labels, severity, fingerprint, signature, summary, tally and
 * shadow_tally. A corrected weld is kept for learning, with `records`, unless it repeats one that is. */
[[nodiscard]] bool weld_save_assessment(Db *db, const json_t *weld, const json_t *assessment,
                                        const Chunk *records, GError **error);

/* Three views of the welds kept for learning, newest first. For a round: the line's, and as "borrowed" the
 * prior ones of the groups that it learns from. To see what overflows: the line's, in brief. To place a weld:
 * the signatures of those with its announced condition. */
json_t *welds_kept(Db *db, const Line *line, GError **error);
json_t *welds_shelved(Db *db, const Line *line, GError **error);
json_t *welds_akin(Db *db, const json_t *weld, GError **error);

/* The row, with the line's manifest. */
json_t *weld_get(Db *db, int64_t id, GError **error);

/* Both fail as not found once retention has dropped them. */
[[nodiscard]] bool weld_check_records(Db *db, int64_t id, GError **error);
Chunk *weld_records(Db *db, const json_t *weld, GError **error);

/* `ids` is a list. A NULL purpose lets them go. `job_id` is the round that used them, or 0. */
[[nodiscard]] bool welds_set_purpose(Db *db, const json_t *ids, const char *purpose, int64_t job_id,
                                     GError **error);
[[nodiscard]] bool welds_count_rejection(Db *db, const json_t *ids, GError **error);

json_t *weld_import(Db *db, const Line *line, const Chunk *records, const json_t *labels, const char *purpose,
                    GError **error);
[[nodiscard]] bool weld_correct(Db *db, int64_t id, const char *author, const json_t *stretches,
                                GError **error);
[[nodiscard]] bool weld_set_excluded(Db *db, int64_t id, bool excluded, GError **error);
