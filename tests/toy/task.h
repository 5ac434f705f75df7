/* A task that the product has never heard of: a gauge whose reading is `gain` times its input. The toy server
 * and trainer are the real ones, linked with these tables in place of their own. */
#pragma once

#include "common/bundle/bundle.h"

#define TOY_TASK "gauge"
#define TOY_ROLE "gauger"

/* A record's values. */
enum { TOY_INPUT, TOY_READING, TOY_FORECAST, TOY_SHADOW, TOY_WIDTH };

GBytes *toy_encode(float gain, const json_t *lineage);

/* A float, for g_free(). */
void *toy_load(const Bundle *bundle, GError **error);
