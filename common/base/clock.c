#include "common/base/clock.h"

#include <glib.h>

int64_t clock_wall_us(void) {
    return g_get_real_time();
}

int64_t clock_steady_us(void) {
    return g_get_monotonic_time();
}

int64_t clock_thread_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * US_PER_S + time.tv_nsec / 1000;
}
