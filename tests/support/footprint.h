/* What a running process holds, from /proc. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

/* Sanitizers keep freed memory, and add their own. */
#define MEMORY_IS_TRUE (!g_getenv("TEST_PROGRAMS"))

typedef struct {
    int64_t private_kb; /* resident, without mapped files and shared memory */
    int64_t descriptors;
    int64_t threads;
} Footprint;

/* What follows the label in its status; 0 for a process that has ended. */
int64_t status_number(pid_t pid, const char *label);

/* All 0 for a process that has ended. */
Footprint footprint_of(pid_t pid);

/* Of the process and its children: the mean of memory and of descriptors, and the sum of threads. */
Footprint footprint_of_family(pid_t pid);

/* Their ids, as text. */
GStrv children_of(pid_t pid);

/* One of its children, counted round and round; 0 if it has none. */
pid_t child_of(pid_t pid, size_t index);
