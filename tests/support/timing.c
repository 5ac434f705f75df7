#include "tests/support/timing.h"

#include "common/base/order.h"

#include <sched.h>
#include <time.h>

void stay_on_this_core(void) {
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(sched_getcpu(), &core);
    sched_setaffinity(0, sizeof core, &core);
}

double now_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

double median(GArray *numbers) {
    g_array_sort(numbers, order_floats);
    return g_array_index(numbers, float, numbers->len / 2);
}
