/* Permutation importance: how much balanced accuracy is lost when one feature is shuffled among frames. */
#pragma once

#include "cloud/report/subject.h"

typedef struct {
    size_t feature; /* in the schema */
    double loss;
} Importance;

typedef struct {
    double intact; /* the balanced accuracy with nothing shuffled */
    uint64_t frames;
    size_t count;
    Importance inputs[MAX_FEATURES]; /* the greatest loss first */
} Importances;

/* Shuffles the welds' values in place, and puts them back. */
Importances importance_measure(const Subject *subject, GPtrArray *welds, Random *random);
