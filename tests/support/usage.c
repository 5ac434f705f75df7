#include "tests/support/usage.h"

#include "tests/support/fleet.h"
#include "tests/support/footprint.h"

#include <time.h>

double usage_cpu_s(pid_t pid) {
    clockid_t clock = 0;
    struct timespec used = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

double usage_database_cpu_s(void) {
    const pid_t parent = database_pid();
    const pid_t first = child_of(parent, 0);
    double seconds = usage_cpu_s(parent) + usage_cpu_s(first);
    for (size_t i = 1; child_of(parent, i) != first; i++)
        seconds += usage_cpu_s(child_of(parent, i));
    return seconds;
}

double usage_peak_mb(pid_t pid) {
    static const char label[] = "VmHWM:";
    g_autofree char *status = NULL;
    assert_true(g_file_get_contents(format("/proc/%d/status", pid), &status, NULL, NULL));
    return g_ascii_strtod(strstr(status, label) + strlen(label), NULL) / 1024;
}
