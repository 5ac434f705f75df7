/* Whether a candidate may be released. A pure function of scores on the same welds. */
#pragma once

#include "common/base/json.h"

typedef struct {
    double frames;
    double stable_frames;
    double accuracy; /* for people to read: a model that never alarms would score well on it */
    double balanced_accuracy;
    double collapse_recall; /* these two are NaN where the welds lack that state */
    double false_alarm_rate;
    double baseline; /* a trivial forecast's accuracy, or its error */
    double welds;
    const char *error_name; /* only for a model that forecasts numbers, and is judged by `error` alone */
    double error;           /* a fraction */
    double warned_collapses;
} Figures;

/* What the gate wants more of: balanced accuracy, or one less the error. */
double figures_merit(Figures figures);

/* One condition's welds, scored by the candidate and by the model that it must measure up to. */
typedef struct {
    const char *condition;
    bool is_new; /* the round is learning from it; else it must not be forgotten */
    Figures candidate;
    Figures rival; /* on a new condition the parent; on a prior one the best release so far */
} Trial;

json_t *trial_to_json(const Trial *trial);

/* The reasons against the candidate, as a list of sentences. It passes if there are none. */
json_t *gate_objections(const Trial *trials, size_t count);
