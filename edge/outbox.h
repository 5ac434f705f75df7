/* All that leaves the inference thread. Each call copies its arguments into a pipe and returns; another
 * thread formats, logs, writes and records. */
#pragma once

#include "edge/recorder.h"

/* How a task shows its results. Between welds, `head` names none. */
typedef struct {
    const char *header; /* the first line of output; NULL for an agent that shows nothing */
    void (*format)(void *context, const ChunkHead *head, const void *result, GString *line);
    void *context;
    json_t *fields; /* of its records */
} OutboxStyle;

enum { OUTBOX_MOST_BYTES = 2048 }; /* of a result or a record */

typedef struct Outbox Outbox;

/* `recorder` may be NULL. A stalled output or disk makes a `lossless` outbox wait once its pipe is full,
 * which takes half a minute at 100 Hz. Any other then drops what it is given, and counts the records. */
Outbox *outbox_new(const OutboxStyle *style, Recorder *recorder, bool lossless);

/* Finishes what was given. Fails if standard output could not take it all. */
[[nodiscard]] bool outbox_close(Outbox *outbox, GError **error);

/* Results go to this descriptor from now on, or nowhere if it is -1. The outbox makes its own copy. */
void outbox_direct(Outbox *outbox, int descriptor);

void outbox_start_weld(Outbox *outbox, const ChunkHead *head);
void outbox_show(Outbox *outbox, const void *result, size_t size);
void outbox_record(Outbox *outbox, int64_t time_us, const float *values, size_t count);
void outbox_end_weld(Outbox *outbox);

/* For a line that could not be read. It is logged, and counted as a dropped record. */
void outbox_warn(Outbox *outbox, const char *message);

/* Counts one without a word. */
void outbox_count_dropped(Outbox *outbox);
