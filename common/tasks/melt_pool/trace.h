/* Follows one feature through a weld, using only the past. */
#pragma once

#include <stddef.h>

enum { TRACE_MEDIAN_TICKS = 5, TRACE_REFERENCE_TICKS = 20 };

/* Start from {0}. All but the roughness are in the units of trace_compress(). */
typedef struct {
    float level;     /* the present value, rid of spikes and most noise */
    float reference; /* the mean level of the weld's first ticks */
    float roughness; /* the recent mean step from tick to tick, in usual steps */

    float recent[TRACE_MEDIAN_TICKS]; /* newest first */
    size_t ticks;
} Trace;

/* A logarithm well above `knee`, so that differences are ratios and a camera's zoom drops out of them.
 * Below, it is a straight line through zero. */
float trace_compress(float value, float knee);

/* `usual_step` is how far the compressed value commonly moves in a tick. */
void trace_step(Trace *trace, float compressed, float usual_step);

static inline float trace_growth(const Trace *trace) {
    return trace->level - trace->reference;
}
