/* What a running process has used so far. */
#pragma once

#include <sys/types.h>

double usage_cpu_s(pid_t pid);

/* Of the plant's PostgreSQL: all of its processes that still run. */
double usage_database_cpu_s(void);

/* The most resident memory, mapped files included. */
double usage_peak_mb(pid_t pid);
