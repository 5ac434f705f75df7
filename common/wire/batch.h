/* What one upload holds: encoded chunks, each with the device's clock offset. */
#pragma once

#include "common/base/error.h"

#include <stdint.h>

enum { BATCH_MOST_BYTES = 8 << 20, BATCH_MOST_ENTRIES = 1000 };

typedef struct {
    GBytes *chunk;
    int64_t clock_offset_us;
} BatchEntry;

/* An empty array of BatchEntry that owns their chunks. */
GArray *batch_new(void);

GBytes *batch_encode(const GArray *batch);
GArray *batch_decode(GBytes *encoded, GError **error);
