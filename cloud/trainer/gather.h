/* Brings a job's models and welds from the store to its round. */
#pragma once

#include "cloud/learn/round.h"
#include "cloud/store/db.h"

typedef struct {
    Db *db;
    const Method *method;
    const json_t *release;  /* the parent's row */
    const json_t *settings; /* the job's */
    const json_t *welds;    /* the kept ones' rows, marked by curate_hold_out() */
    json_t *lineage;
    const Progress *progress;
} RoundJob;

/* As round_run(). */
[[nodiscard]] bool gather_and_run(const RoundJob *job, RoundResult *result, GError **error);
