/* The process-wide request to stop, which SIGINT, SIGTERM and SIGHUP raise. */
#pragma once

#include <stdint.h>

/* Also ignores SIGPIPE, so that a closed pipe is an ordinary write error. */
void stop_on_signals(void);

bool stop_requested(void);

/* Readable once a stop is requested, for poll(). */
int stop_descriptor(void);

/* Sleeps, but no longer than until a stop is requested. True if one is. */
bool stop_wait(int64_t timeout_us);
