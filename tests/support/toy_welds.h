/* A process so plain that a test knows what any study of it must find. */
#pragma once

#include "common/tasks/melt_pool/config.h"

/* Two states. Feature 0 rises in the bad one, and feature 1 is noise. In `flipped` welds feature 0 falls
 * instead, and feature 1 lies higher, so that one model can learn both kinds. */
GPtrArray *toy_welds(size_t count, bool flipped, uint64_t seed);

/* Its schema, with a model that learns it in a moment. */
Config *toy_config(void);
