/* The folds of melt-pool welds. */
#pragma once

#include "cloud/learn/method.h"
#include "common/tasks/melt_pool/config.h"
#include "common/tasks/melt_pool/weld.h"

/* Adds a copy of each weld to `copies`, with only the labels of one side. Each weld is cut into FOLDS
 * stretches, and neighbouring welds are tested on different ones. No window or target of a training sample
 * shares a frame with those of a test sample. */
void folds_add_side(GPtrArray *copies, const GPtrArray *welds, const Config *config, size_t fold,
                    FoldSide side);
