/* Runs a study: every variant is trained and scored on the same folds, with the same seeds. */
#pragma once

#include "cloud/learn/fit.h"
#include "cloud/study/catalogue.h"

typedef struct {
    const Study *study;
    const GPtrArray *variants;
    const GPtrArray *welds;
    const GPtrArray *prior; /* empty, but for a transfer study */
    size_t most_folds;      /* at least 2 */
    size_t seeds;           /* counted up from each variant's own */
    const Progress *progress;
} StudyPlan;

/* The result, as docs/studies.md describes it. */
json_t *study_run(const StudyPlan *plan, GError **error);
