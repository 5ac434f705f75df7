/* The figures in a study's rows, as JSON and as a table. */
#pragma once

#include "common/tasks/melt_pool/score.h"

/* Each figure's mean, from a score for each seed. */
json_t *figures_over_seeds(const Score *scores, size_t seeds);

/* A study's whole result, for people. */
char *figures_table(const json_t *result);
