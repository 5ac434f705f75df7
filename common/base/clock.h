/* Times are signed microseconds throughout. */
#pragma once

#include <math.h>
#include <stdint.h>

#define US_PER_MS INT64_C(1000)
#define US_PER_S INT64_C(1000000)

/* Since 1970, by this machine's clock, which may be wrong and may step. */
int64_t clock_wall_us(void);

/* Since an arbitrary moment. Never steps. */
int64_t clock_steady_us(void);

/* The processor time of this thread, so that a busy machine is not blamed on a model. */
int64_t clock_thread_us(void);

static inline int64_t us_from_seconds(double seconds) {
    return llround(seconds * US_PER_S);
}

static inline double seconds_from_us(int64_t us) {
    return (double)us / US_PER_S;
}

/* For poll(): rounded up, never negative, and at most a minute. */
static inline int poll_timeout_ms(int64_t timeout_us) {
    return timeout_us <= 0              ? 0
           : timeout_us > 60 * US_PER_S ? 60000
                                        : (int)((timeout_us + US_PER_MS - 1) / US_PER_MS);
}
