/* Small things for threads. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Holds the mutex to the end of the block. */
#define LOCKED(mutex) [[maybe_unused]] g_autoptr(GMutexLocker) locker_ = g_mutex_locker_new(mutex)

/* Those that this thread may run on. */
size_t threads_core_count(void);

/* Calls `work` once for each index below `count`, on all cores, and returns when all calls have. */
void threads_share(size_t count, void (*work)(size_t index, void *context), void *context);

/* Wakes a thread that waits. A ring is kept until it is heard, and ringing never blocks. */
typedef struct {
    int descriptor; /* readable once rung, for poll() */
} Bell;

Bell bell_new(void);
void bell_clear(Bell *bell);
void bell_ring(const Bell *bell);

/* True if it rang before the time was up. */
bool bell_wait(const Bell *bell, int64_t timeout_us);
