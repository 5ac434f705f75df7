/* A bounded sample of recordings, for the analyses that run the model many times. */
#pragma once

#include "common/base/random.h"
#include "common/tasks/melt_pool/weld.h"

/* Copies of whole welds, and of stretches of long ones. A later stretch follows the weld's start, which
 * features refer to, without its labels. The total passes `most_frames` by less than one excerpt. */
GPtrArray *excerpt_welds(const GPtrArray *welds, size_t most_frames, Random *random);
