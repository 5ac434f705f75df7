#include "tests/support/usage.h"

#include "tests/support/fleet.h"
#include "tests/support/footprint.h"

#include <time.h>

double usage_cpu_s(pid_t pid) {
    clockid_t clock = 0;
    struct timespec used = {};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

double usage_database_cpu_s(void) {
    double seconds = usage_cpu_s(database_pid());
    g_auto(GStrv) children = children_of(database_pid());
    for (char **child = children; *child; child++)
        seconds += usage_cpu_s((pid_t)g_ascii_strtoll(*child, nullptr, 10));
    return seconds;
}

double usage_peak_mb(pid_t pid) {
    const int64_t peak_kb = status_number(pid, "VmHWM:");
    assert_true(peak_kb > 0);
    return (double)peak_kb / 1024;
}
