#include "edge/melt_pool/feed.h"

#include "common/base/clock.h"
#include "common/base/stop.h"
#include "common/tasks/melt_pool/recording.h"
#include "common/tasks/melt_pool/resampler.h"

/* A weld with an id outlasts longer pauses, since its next frame will say where it belongs. */
static const int64_t named_gap_factor = 12;
static const int64_t stale_repeat_us = US_PER_S;

struct Feed {
    FeedPlan plan;
    FeedOptions options;
    Resampler pace;
    RowReader *reader; /* may be NULL */
    Controls controls;
    bool within_weld;
    ChunkHead head;
    int64_t time_us;        /* of the last row */
    int64_t arrived_us;     /* when that came, by the steady clock */
    int64_t stale_us;       /* when to say next that input is stale */
    int64_t play_offset_us; /* steady clock minus a paced recording's time */
};

static int64_t stale_after_us(const Feed *feed) {
    return feed->pace.longest_gap_us * 5 / 2;
}

Feed *feed_new(const FeedPlan *plan, const FeedOptions *options) {
    Feed *feed = g_new(Feed, 1);
    *feed = (Feed){*plan, *options, resampler_new(plan->config), .stale_us = INT64_MAX};
    panel_start(plan->panel, &plan->config->schema, stale_after_us(feed));
    return feed;
}

void feed_steer_reader(Feed *feed, RowReader *reader) {
    feed->reader = reader;
}

static void follow_model(Feed *feed) {
    const FeedHandlers *handlers = &feed->plan.handlers;
    const Config *config = handlers->changed_config ? handlers->changed_config(handlers->context) : nullptr;
    if (!config)
        return;
    feed->pace = resampler_new(config);
    panel_start(feed->plan.panel, &feed->plan.config->schema, stale_after_us(feed));
    if (feed->reader)
        row_reader_follow(feed->reader, config);
}

static void idle(Feed *feed) {
    if (!feed->within_weld && feed->plan.handlers.idle)
        feed->plan.handlers.idle(feed->plan.handlers.context);
    follow_model(feed);
}

void feed_free(Feed *feed) {
    feed_end_weld(feed);
    g_free(feed);
}

void feed_end_weld(Feed *feed) {
    if (!feed->within_weld)
        return;
    feed->within_weld = false;
    feed->plan.handlers.end_weld(feed->plan.handlers.context);
    outbox_end_weld(feed->plan.outbox);
    follow_model(feed);
}

static void start_weld(Feed *feed, const Row *row, const char *name, bool recorded) {
    ChunkHead *head = &feed->head;
    *head = (ChunkHead){.task = MELT_POOL_TASK,
                        .shared_clock = recorded || (feed->options.shared_clock && row->timed)};
    g_strlcpy(head->weld, name, NAME_SIZE);
    g_strlcpy(head->part, row->part, NAME_SIZE);
    g_strlcpy(head->work_order, row->work_order, NAME_SIZE);
    row_condition(row, feed->options.condition ? feed->options.condition : DEFAULT_CONDITION,
                  head->condition);
    feed->within_weld = true;
    feed->play_offset_us = clock_steady_us() - row->time_us;
    feed->plan.handlers.start_weld(feed->plan.handlers.context, head);
}

static void miss_row(const Feed *feed, Reason reason) {
    if (feed->plan.handlers.miss_row)
        feed->plan.handlers.miss_row(feed->plan.handlers.context, reason);
}

/* Ends the weld if the controller says so. False while rows belong to no weld. */
static bool follow_arc(Feed *feed) {
    uint64_t starts = feed->controls.arc_starts;
    feed->controls = panel_controls(feed->plan.panel);
    bool welding = feed->controls.arc != ARC_OFF || (feed->plan.handlers.trails_arc && feed->within_weld);
    if (!welding || feed->controls.arc_starts != starts)
        feed_end_weld(feed);
    return welding;
}

/* The row's own values come first, then the controller's, then the options'. */
static void complete_row(const Feed *feed, Row *row) {
    const Controls *controls = &feed->controls;
    /* With the arc off, the controller may already be setting up the next weld. */
    if (!*row->weld && controls->arc != ARC_OFF)
        row->weld = controls->weld;
    if (!*row->part)
        row->part = controls->part;
    if (!*row->condition)
        row->condition = controls->condition;
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        if (isnan(row->signals[i]))
            row->signals[i] = controls->signals[i];
    if (isnan(row->signals[SIGNAL_SPEED_MM_S]))
        row->signals[SIGNAL_SPEED_MM_S] = (float)feed->options.speed_mm_s;
}

/* Rows without times follow at a steady rate. One that was waited for is stamped on arrival, unless
 * the sender is plainly running ahead of real time. */
static int64_t stamp(const Feed *feed, RowOrigin origin) {
    if (!feed->within_weld)
        return origin.recording ? 0 : clock_wall_us();
    int64_t now_us = clock_wall_us();
    int64_t period_us =
        feed->options.rate_hz > 0 ? us_from_seconds(1 / feed->options.rate_hz) : feed->pace.period_us;
    if (origin.fresh && now_us > feed->time_us - feed->pace.longest_gap_us)
        return MAX(now_us, feed->time_us + period_us / 2);
    return feed->time_us + period_us;
}

static void note_arrival(Feed *feed) {
    feed->arrived_us = clock_steady_us();
    feed->stale_us = feed->arrived_us + stale_after_us(feed);
}

bool feed_take_row(Feed *feed, Row *row, RowOrigin origin, GError **error) {
    if (!follow_arc(feed)) {
        note_arrival(feed);
        miss_row(feed, REASON_ARC_OFF);
        panel_beat(feed->plan.panel, true);
        return true;
    }
    complete_row(feed, row);
    const char *name = *row->weld          ? row->weld
                       : feed->within_weld ? feed->head.weld
                       : origin.recording  ? origin.recording
                                           : "";
    bool paused = row->timed && !*name &&
                  llabs(row->time_us - feed->time_us) > us_from_seconds(feed->options.weld_gap_s);
    if (paused || !g_str_equal(name, feed->head.weld))
        feed_end_weld(feed);
    if (!row->timed)
        row->time_us = stamp(feed, origin);
    if (!feed->within_weld)
        start_weld(feed, row, name, origin.recording != nullptr);
    if (feed->options.paced)
        stop_wait(row->time_us + feed->play_offset_us - clock_steady_us());
    feed->time_us = row->time_us;
    note_arrival(feed);
    bool taken = feed->plan.handlers.take_row(feed->plan.handlers.context, row, error);
    /* Only now, so that an old verdict never looks fresh. */
    panel_beat(feed->plan.panel, true);
    follow_model(feed);
    return taken;
}

void feed_miss_row(Feed *feed, const char *message) {
    outbox_warn(feed->plan.outbox, message);
    miss_row(feed, REASON_BAD_LINE);
    panel_beat(feed->plan.panel, false);
    idle(feed);
}

void feed_pass_time(Feed *feed) {
    int64_t now_us = clock_steady_us();
    bool welding = follow_arc(feed);
    panel_beat(feed->plan.panel, false);
    if (now_us >= feed->stale_us) {
        feed->stale_us = now_us + stale_repeat_us;
        miss_row(feed, welding ? REASON_STALE : REASON_ARC_OFF);
    }
    if (now_us - feed->arrived_us >
        us_from_seconds(feed->options.weld_gap_s) * (*feed->head.weld ? named_gap_factor : 1))
        feed_end_weld(feed);
    idle(feed);
}
