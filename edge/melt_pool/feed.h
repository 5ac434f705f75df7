/* An agent's input as welds of timed rows. The predictor and the labeler both run on it. */
#pragma once

#include "common/tasks/melt_pool/row_reader.h"
#include "common/tasks/melt_pool/verdict.h"
#include "edge/outbox.h"

/* Where input comes from, and what it leaves unsaid. */
extern const GOptionEntry feed_options[];

/* After those options have been parsed. `recordings` are the command's operands, if any. */
bool feed_check_options(char **recordings, GError **error) MUST_USE;

/* Whether the input can be made to wait, as a file or a pipe can. */
bool feed_can_wait(void);

typedef struct {
    void (*start_weld)(void *context,
                       const ChunkHead *head); /* all but the stream and the models filled in */
    bool (*take_row)(void *context, const Row *row, GError **error); /* its time is always set */
    void (*end_weld)(void *context);
    void (*miss_row)(void *context, Reason reason); /* input is stale or unreadable; may be NULL */
    void (*idle)(void *context);                    /* every few milliseconds between welds; may be NULL */
    void *context;
} FeedHandlers;

/* Runs until the input ends or a stop is requested. A bad row ends a recording with an error; in live
 * input it is logged and missed. */
bool feed_run(char **recordings, const Config *config, RowNeeds needs, Outbox *outbox,
              const FeedHandlers *handlers, GError **error) MUST_USE;
