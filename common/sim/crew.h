/* How many threads share a short step. They meet after every one, so where other programs keep the cores
 * busy, one thread is many times faster than several. A Crew times the steps, and works alone while that is
 * so. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int most_threads;
    int threads;
    int64_t started_us;
    int64_t alone_us; /* of the present or the latest stretch alone, and the work done in it */
    double alone_work;
    double saved_us; /* by the threads, lately */
} Crew;

Crew crew_new(int most_threads);

/* Around each step. `work` is in any unit. */
int crew_start(Crew *crew);
void crew_finish(Crew *crew, size_t work);
