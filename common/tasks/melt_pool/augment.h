/* Training windows as other welds might have shown them. docs/features.md gives the reasons. */
#pragma once

#include "common/tasks/melt_pool/samples.h"

/* Writes a random variant of the sample's window, and returns the state to teach with it. */
int augment_sample(const Samples *samples, size_t index, Random *random, float *window);
