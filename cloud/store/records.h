/* Raw records: stored exactly once, read back by run, and dropped by the day. */
#pragma once

#include "cloud/store/db.h"
#include "common/wire/chunk.h"

/* Within a transaction, before any records of these agents. One agent's batches take turns, since a resent
 * one may overtake the first. */
[[nodiscard]] bool records_lock(Db *db, const json_t *agent_ids, GError **error);

/* Records that overlap stored ones are repeated only if one row holds them all, and the same. */
typedef enum { FATE_STORED, FATE_STARTED_RUN, FATE_REPEATED, FATE_CONFLICT } Fate;

/* Sends the records off to become one row. Collecting gives the Fate of each, in order. */
void records_queue(Db *db, int64_t agent_id, const Chunk *chunk, int64_t clock_offset_us);
GArray *records_collect(Db *db, GError **error);

/* What one agent saw of one weld. */
typedef struct {
    Chunk *records;     /* with times as captured */
    GArray *offsets_us; /* of int64_t: what brings each record's time to the cell's common clock */
} Run;

/* What a record takes up in a Run, and the most that all of them may. */
size_t record_bytes(const Chunk *records);
enum { RUN_MOST_BYTES = 512 << 20 };

/* It has no records if they have been dropped. */
Run *run_load(Db *db, int64_t run_id, GError **error);

/* The same, with no more rows than hold its last so many records. */
Run *run_load_end(Db *db, int64_t run_id, int64_t records, GError **error);

/* A row with the id of the agent's latest run, and the seconds since that last grew as age_s; or JSON null.
 */
json_t *run_latest(Db *db, int64_t agent_id, GError **error);

void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

typedef struct {
    double days;
    double budget_gb;
} Retention;

/* Drops the days that are too old, then the oldest until the rest fit the budget; never today. */
[[nodiscard]] bool records_retain(Db *db, const Retention *retention, GError **error);
