/* Cuts rows into welds, gives each row a time, and fills in what the controller has said. The predictor, the
 * labeler and libweldloop all run on it, wherever their rows come from. One thread owns a Feed. */
#pragma once

#include "common/tasks/melt_pool/row_reader.h"
#include "edge/melt_pool/panel.h"
#include "edge/outbox.h"

#include <math.h>

typedef struct {
    void (*start_weld)(void *context, const ChunkHead *head);        /* all but the stream and the models */
    bool (*take_row)(void *context, const Row *row, GError **error); /* its time is always set */
    void (*end_weld)(void *context);
    void (*miss_row)(void *context, Reason reason); /* no row can be given; may be NULL */
    void (*idle)(void *context);                    /* every few milliseconds between welds; may be NULL */
    const Config *(*changed_config)(void *context); /* once, of a model that has taken over; may be NULL */
    void *context;
    bool trails_arc; /* its camera follows the torch, so a weld goes on after the arc is off */
} FeedHandlers;

/* What input leaves unsaid. */
typedef struct {
    const char *condition; /* NULL for the default */
    double speed_mm_s;     /* NaN if not known */
    double weld_gap_s;
    double rate_hz; /* of rows without times; 0 for the schema's */
    gboolean shared_clock;
    gboolean paced;
} FeedOptions;

#define FEED_DEFAULTS {.speed_mm_s = NAN, .weld_gap_s = 5}

/* All must outlive the feed. */
typedef struct {
    const Config *config;
    FeedHandlers handlers;
    Outbox *outbox;
    Panel *panel;
} FeedPlan;

typedef struct Feed Feed;

Feed *feed_new(const FeedPlan *plan, const FeedOptions *options);

/* Keeps the reader, which must outlive the feed, asking for the columns of the model that runs. */
void feed_steer_reader(Feed *feed, RowReader *reader);

/* Ends the weld. */
void feed_free(Feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feed, feed_free)

typedef struct {
    const char *recording; /* its name, or NULL for live input */
    bool fresh;            /* the row was waited for, so that it has only just been sent */
} RowOrigin;

[[nodiscard]] bool feed_take_row(Feed *feed, Row *row, RowOrigin origin, GError **error);

/* For live input that could not be read. It is logged, counted, and answered as invalid. */
void feed_miss_row(Feed *feed, const char *message);

void feed_end_weld(Feed *feed);

/* While no row comes, at least every FEED_IDLE_US: notices stale input and the end of a weld. */
enum { FEED_IDLE_US = 10000 };
void feed_pass_time(Feed *feed);
