/* Raw records: stored exactly once, read back by run, and dropped by the day. */
#pragma once

#include "cloud/store/db.h"
#include "common/wire/chunk.h"

typedef enum { INGEST_STORED, INGEST_REPEATED, INGEST_CONFLICT } IngestResult;

/* Within a transaction that records_begin() has started. `encoded` is the chunk as it came. */
bool records_ingest(Db *db, int64_t agent_id, const Chunk *chunk, GBytes *encoded, int64_t clock_offset_us,
                    IngestResult *result, GError **error) MUST_USE;

/* One agent's batches take turns, since a resent one may overtake the first. */
Transaction *records_begin(Db *db, int64_t agent_id, GError **error);

/* What one agent saw of one weld. */
typedef struct {
    Chunk *records;     /* with times as captured */
    GArray *offsets_us; /* of int64_t: what brings each record's time to the cell's common clock */
} Run;

/* It has no records if they have been dropped. */
Run *run_load(Db *db, int64_t run_id, GError **error);

/* The same, with no more chunks than hold its last so many records. */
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
bool records_retain(Db *db, const Retention *retention, GError **error) MUST_USE;
