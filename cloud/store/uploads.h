/* Stores the batches of many agents in one commit. */
#pragma once

#include "cloud/store/access.h"

typedef struct {
    const Caller *agent;
    const GArray *batch; /* of BatchEntry */

    /* What became of it. A bad chunk is refused by itself, so that it cannot block those behind it. */
    int64_t stored_chunks;
    int64_t repeated_chunks;
    json_t *refused; /* a list, given empty, of {"index", "reason"} in order */
    int64_t stored_records;
    int64_t started_runs;
} Upload;

/* Durable on return. On failure nothing is stored, and the counts mean nothing. */
[[nodiscard]] bool uploads_store(Db *db, Upload *uploads, size_t count, GError **error);
