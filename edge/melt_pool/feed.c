#include "edge/melt_pool/feed.h"

#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/base/stop.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/resampler.h"
#include "edge/source.h"

static char *socket_path;
static gboolean paced;
static gboolean shared_clock;
static char *condition;
static double speed_mm_s = NAN;
static double weld_gap_s = 5;

const GOptionEntry feed_options[] = {
    {"socket", 0, 0, G_OPTION_ARG_FILENAME, &socket_path, "Take input on this local socket, and answer there",
     "PATH"},
    {"paced", 0, 0, G_OPTION_ARG_NONE, &paced, "Play recordings in real time, not at full speed", NULL},
    {"shared-clock", 0, 0, G_OPTION_ARG_NONE, &shared_clock,
     "Live times come from one clock for the whole cell, not from this device's", NULL},
    {"condition", 0, 0, G_OPTION_ARG_STRING, &condition, "The working condition, where input names none",
     "NAME"},
    {"speed-mm-s", 0, 0, G_OPTION_ARG_DOUBLE, &speed_mm_s, "The travel speed, where input gives none",
     "SPEED"},
    {"weld-gap-s", 0, 0, G_OPTION_ARG_DOUBLE, &weld_gap_s, "A pause this long ends a weld that has no id (5)",
     "SECONDS"},
    {0},
};

/* A weld with an id outlasts longer pauses, since its next frame will say where it belongs. */
static const int64_t named_gap_factor = 12;
static const int64_t idle_poll_us = 10 * US_PER_MS;
static const int64_t stale_repeat_us = US_PER_S;

bool feed_check_options(char **recordings, GError **error) {
    if (*recordings ? socket_path != NULL : paced)
        return FAIL_USAGE(error, *recordings ? "give recordings or --socket, not both"
                                             : "--paced is for recordings");
    if (!(weld_gap_s > 0 && weld_gap_s < 1e6) || speed_mm_s <= 0 || isinf(speed_mm_s))
        return FAIL_USAGE(error, "--weld-gap-s and --speed-mm-s must be above 0");
    return !condition || text_check_name("--condition", condition, error);
}

bool feed_can_wait(void) {
    return !socket_path;
}

typedef struct {
    const FeedHandlers *handlers;
    Outbox *outbox;
    Source *source;
    RowReader *reader;
    Resampler pace;
    char *file_name;
    bool directed;
    bool within_weld;
    ChunkHead head;
    int64_t time_us;        /* of the last row */
    int64_t arrived_us;     /* when that came, by the steady clock */
    int64_t stale_us;       /* when to say next that input is stale */
    int64_t play_offset_us; /* steady clock minus a paced recording's time */
} Feed;

static void end_weld(Feed *feed) {
    if (!feed->within_weld)
        return;
    feed->within_weld = false;
    outbox_end_weld(feed->outbox);
    feed->handlers->end_weld(feed->handlers->context);
}

static void start_weld(Feed *feed, const Row *row, const char *name) {
    ChunkHead *head = &feed->head;
    *head =
        (ChunkHead){.task = MELT_POOL_TASK, .shared_clock = feed->file_name || (shared_clock && row->timed)};
    g_strlcpy(head->weld, name, NAME_SIZE);
    g_strlcpy(head->part, row->part, NAME_SIZE);
    g_strlcpy(head->work_order, row->work_order, NAME_SIZE);
    row_condition(row, condition ? condition : DEFAULT_CONDITION, head->condition);
    feed->within_weld = true;
    feed->play_offset_us = clock_steady_us() - row->time_us;
    feed->handlers->start_weld(feed->handlers->context, head);
}

/* Rows without times follow at the schema's rate. One that was waited for is stamped on arrival, unless
 * the sender is plainly running ahead of real time. */
static int64_t stamp(const Feed *feed) {
    if (!feed->within_weld)
        return feed->file_name ? 0 : clock_wall_us();
    int64_t now_us = clock_wall_us();
    if (source_row_is_fresh(feed->source) && now_us > feed->time_us - feed->pace.longest_gap_us)
        return MAX(now_us, feed->time_us + feed->pace.period_us / 2);
    return feed->time_us + feed->pace.period_us;
}

static bool take_row(Feed *feed, Row *row, GError **error) {
    const char *name = *row->weld          ? row->weld
                       : feed->within_weld ? feed->head.weld
                       : feed->file_name   ? feed->file_name
                                           : "";
    bool paused = row->timed && !*name && llabs(row->time_us - feed->time_us) > us_from_seconds(weld_gap_s);
    if (paused || !g_str_equal(name, feed->head.weld))
        end_weld(feed);
    if (!row->timed)
        row->time_us = stamp(feed);
    if (isnan(row->signals[SIGNAL_SPEED_MM_S]))
        row->signals[SIGNAL_SPEED_MM_S] = (float)speed_mm_s;
    if (!feed->within_weld)
        start_weld(feed, row, name);
    if (paced)
        stop_wait(row->time_us + feed->play_offset_us - clock_steady_us());
    feed->time_us = row->time_us;
    feed->arrived_us = clock_steady_us();
    feed->stale_us = feed->arrived_us + feed->pace.longest_gap_us * 5 / 2;
    return feed->handlers->take_row(feed->handlers->context, row, error);
}

static void miss_row(const Feed *feed, Reason reason) {
    if (feed->handlers->miss_row)
        feed->handlers->miss_row(feed->handlers->context, reason);
}

static void pass_time(Feed *feed) {
    int64_t now_us = clock_steady_us();
    if (now_us >= feed->stale_us) {
        feed->stale_us = now_us + stale_repeat_us;
        miss_row(feed, REASON_STALE);
    }
    if (now_us - feed->arrived_us > us_from_seconds(weld_gap_s) * (*feed->head.weld ? named_gap_factor : 1))
        end_weld(feed);
    if (!feed->within_weld && feed->handlers->idle)
        feed->handlers->idle(feed->handlers->context);
}

static void open_input(Feed *feed) {
    row_reader_restart(feed->reader);
    g_free(feed->file_name);
    feed->file_name = source_path(feed->source) ? recording_name(source_path(feed->source)) : NULL;
    if (!feed->directed)
        outbox_direct(feed->outbox, source_output(feed->source));
    feed->directed = true;
    feed->arrived_us = feed->within_weld ? feed->arrived_us : 0;
}

static bool close_input(Feed *feed, GError **error) {
    if (!feed->file_name) {
        outbox_direct(feed->outbox, -1);
        feed->directed = false;
        return true;
    }
    end_weld(feed);
    return feed->arrived_us ||
           FAIL(error, ERROR_INVALID, "%s: no rows that fit the schema", source_path(feed->source));
}

static bool read_row(Feed *feed, GError **error) {
    Row row;
    TableResult result = row_reader_take(feed->reader, source_table(feed->source), &row, error);
    return result == TABLE_NO_ROW || (result == TABLE_ROW && take_row(feed, &row, error));
}

static bool follow(Feed *feed, GError **error) {
    for (;;) {
        g_autoptr(GError) problem = NULL;
        switch (source_next(feed->source, idle_poll_us, &problem)) {
        case SOURCE_OPENED:
            open_input(feed);
            break;
        case SOURCE_ROW:
            (void)read_row(feed, &problem);
            break;
        case SOURCE_END_MARK:
            end_weld(feed);
            break;
        case SOURCE_QUIET:
            pass_time(feed);
            break;
        case SOURCE_CLOSED:
            (void)close_input(feed, &problem);
            break;
        case SOURCE_FINISHED:
            return true;
        case SOURCE_BAD_LINE:
            break;
        case SOURCE_FAILED:
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        if (problem && feed->file_name) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        if (problem) {
            outbox_warn(feed->outbox, problem->message);
            miss_row(feed, REASON_BAD_LINE);
        }
    }
}

static Source *open_source(char **recordings, GError **error) {
    if (!*recordings)
        return socket_path ? source_from_socket(socket_path, error) : source_from_stdin();
    g_autoptr(GPtrArray) files = recording_find(recordings, error);
    return files ? source_from_files(files) : NULL;
}

bool feed_run(char **recordings, const Config *config, RowNeeds needs, Outbox *outbox,
              const FeedHandlers *handlers, GError **error) {
    g_autoptr(Source) source = open_source(recordings, error);
    if (!source)
        return false;
    if (socket_path)
        g_message("listening on %s", socket_path);
    g_autoptr(RowReader) reader = row_reader_new(config, needs);
    Feed feed = {handlers, outbox, source, reader, resampler_new(config), .stale_us = INT64_MAX};
    bool finished = follow(&feed, error);
    end_weld(&feed);
    g_free(feed.file_name);
    return finished;
}
