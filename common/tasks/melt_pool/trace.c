#include "common/tasks/melt_pool/trace.h"

#include <glib.h>
#include <math.h>

/* The weight of the newest tick. The level must keep up with the pool; roughness needs many steps. */
static const float level_gain = 0.4f;
static const float roughness_gain = 0.035f;
/* In usual steps, so that one spike does not pass for a rough pool. */
static const float longest_step = 4;

/* asinh(), without the care near zero that costs half its time and is lost in a float. */
float trace_compress(float value, float knee) {
    double size = fabs((double)value / knee);
    return copysignf((float)log(size + sqrt(size * size + 1)), value);
}

static float median_of_three(float a, float b, float c) {
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

/* The least and the greatest of the first four cannot be the median of all five. */
static float median_of_five(const float *v) {
    return median_of_three(MAX(MIN(v[0], v[1]), MIN(v[2], v[3])), MIN(MAX(v[0], v[1]), MAX(v[2], v[3])),
                           v[4]);
}

/* The plain mean of `count` values at first, and a fading mean once there are enough. */
static void blend(float *mean, float value, size_t count, float gain) {
    *mean += MAX(gain, 1 / (float)count) * (value - *mean);
}

void trace_step(Trace *trace, float compressed, float usual_step) {
    if (trace->ticks > 0) {
        float step = fabsf(compressed - trace->recent[0]) / usual_step;
        blend(&trace->roughness, MIN(step, longest_step), trace->ticks, roughness_gain);
    }
    memmove(trace->recent + 1, trace->recent, sizeof trace->recent - sizeof(float));
    trace->recent[0] = compressed;
    trace->ticks++;

    /* Until there is a median, nothing is kept: a spike in the first ticks would spoil the whole weld. */
    if (trace->ticks < TRACE_MEDIAN_TICKS) {
        trace->level = trace->reference = compressed;
        return;
    }
    size_t medians = trace->ticks + 1 - TRACE_MEDIAN_TICKS;
    float median = median_of_five(trace->recent);
    blend(&trace->level, median, medians, level_gain);
    if (trace->ticks <= TRACE_REFERENCE_TICKS)
        blend(&trace->reference, median, medians, 0);
}
