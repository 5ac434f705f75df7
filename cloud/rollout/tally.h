/* How a model did against labels, in terms that any task can give. */
#pragma once

#include "common/base/json.h"

enum { TALLY_PARTS = 8 };

typedef struct {
    double welds;
    double right[TALLY_PARTS]; /* the parts weigh alike; for a classifier they are its states */
    double total[TALLY_PARTS];
    double events; /* that should have raised an alarm */
    double missed;
} Tally;

/* Of one weld. Anything that is not a sound tally counts as no evidence. */
Tally tally_from_json(const json_t *json);

/* Null if it has no frames. */
json_t *tally_to_json(const Tally *tally);

void tally_add(Tally *tally, const Tally *more);
double tally_frames(const Tally *tally);

/* The parts that have enough frames to say anything. */
size_t tally_parts(const Tally *tally);

/* The mean over the parts that have enough frames to say; NaN if none has. */
double tally_accuracy(const Tally *tally);
