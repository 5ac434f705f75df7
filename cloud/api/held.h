/* Long polls that wait for news for their agent, by PostgreSQL's notifications. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Held Held;

/* `release` gets each waiter back once: with `news`, or because its time is up or its agent has
 * too many. */
Held *held_new(const char *conninfo, void (*release)(void *waiter, bool news));

/* Releases all waiters, and takes no more. */
void held_close(Held *held);
void held_free(Held *held);

/* To be read before looking for news, and given to held_add(). */
uint64_t held_epoch(Held *held);

/* Releases the waiter at once if news may have come since `epoch`. */
void held_add(Held *held, void *waiter, int64_t agent_id, int64_t deadline_us, uint64_t epoch);
