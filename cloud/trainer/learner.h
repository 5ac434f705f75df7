/* What the trainer needs from a task. The queue, the store of welds and publishing are the same for all. */
#pragma once

#include "cloud/learn/fit.h"
#include "cloud/learn/round.h"
#include "cloud/store/lines.h"
#include "cloud/store/records.h"

typedef struct {
    Db *db;
    const Line *line;
    const json_t *release;  /* the parent's row */
    const json_t *settings; /* the job's */
    const json_t *welds;    /* the kept ones' rows, marked by curate_hold_out() */
    const json_t *lineage;
    const Progress *progress;
} RoundJob;

typedef struct {
    const char *task;
    /* As join_labels(). */
    json_t *(*join)(const Run *frames, const GPtrArray *label_runs, GError **error);
    /* From a row of weld_claim(), the assessment for weld_save_assessment(). */
    json_t *(*assess)(const Line *line, const json_t *weld, const Chunk *records, const json_t *kept,
                      GError **error);
    /* Fails as not found if the round must wait for data. */
    bool (*round)(const RoundJob *job, RoundResult *result, GError **error);
} Learner;

extern const Learner melt_pool_learner;

const Learner *learner_find(const char *task, GError **error);
