/* What a model's lineage says of its latest training. */
#pragma once

#include "cloud/learn/method.h"
#include "cloud/learn/replay.h"

/* Adds the course's welds, samples and own lineage, and the steps and the loss curve of a finished fit. */
void lineage_add_training(json_t *lineage, const Course *course, const Replay *replay, const Fit *fit);
