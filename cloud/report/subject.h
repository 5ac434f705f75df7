/* The model that a report is about. */
#pragma once

#include "common/tasks/melt_pool/score.h"

typedef struct {
    Model *model;
    Predictor *predictor;
    bool whole_file; /* each weld is scaled by its own statistics, as no live cell can */
} Subject;

/* Readies the model for one weld. */
void subject_meet(const Subject *subject, const Weld *weld);

/* A verdict for each of the weld's frames. The caller frees them. */
Verdict *subject_run(const Subject *subject, const Weld *weld);

Score subject_score(const Subject *subject, const Weld *weld);
