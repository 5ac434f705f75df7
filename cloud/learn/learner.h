/* What the trainer needs from a task. The queue, the store of welds, the round and publishing are the same
 * for all. */
#pragma once

#include "cloud/learn/method.h"
#include "cloud/rollout/tally.h"
#include "cloud/store/lines.h"
#include "cloud/store/records.h"

typedef struct {
    const char *task;
    /* As join_labels(). NULL where a run carries its own labels. */
    json_t *(*join)(const Run *frames, const GPtrArray *label_runs, GError **error);
    /* From a row of weld_claim(), the assessment for weld_save_assessment(). */
    json_t *(*assess)(const Line *line, const json_t *weld, const Chunk *records, const json_t *kept,
                      GError **error);
    Method method;
} Learner;

/* The table, ended by NULL. It has a file to itself, so that a program can be linked with another. */
extern const Learner *const learners[];

const Learner *learner_find(const char *task, GError **error);

/* The assessment of a weld whose own measurements are its labels. Takes the summary. */
json_t *assess_measured(const float *values, size_t count, json_t *summary, const Tally *tally,
                        const Tally *shadow);
