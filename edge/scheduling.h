/* What a thread tells the scheduler about itself. */
#pragma once

#include <sched.h>

/* For a thread that no frame should wait for. It keeps its share of the processor, but no longer takes the
 * core from the thread that wakes it. It also gives up a real-time policy that the agent was started with. */
static inline void run_in_background(void) {
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){});
}
