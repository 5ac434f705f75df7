/* Drops samples that say nothing new. */
#pragma once

#include "common/tasks/melt_pool/samples.h"

/* The indexes (size_t) of the samples that differ from the last one kept: in their weld, in their state,
 * or by more than a small distance between their windows. */
GArray *prune_near_duplicates(const Samples *samples);
