#include "cloud/api/lanes.h"

#include "common/base/clock.h"
#include "common/base/threads.h"

/* A busy lane waits this long for a group to grow, since a query or a commit costs the same for many. */
static const int64_t gathering_us = 15 * US_PER_MS;

static const struct {
    const char *name;
    size_t threads;
    size_t most_items;
} kinds[LANE_COUNT] = {
    [LANE_AGENTS] = {"agents", 2, 1},
    [LANE_STATUSES] = {"statuses", 1, LANE_MOST_ITEMS},
    [LANE_BATCHES] = {"batches", 2, LANE_MOST_ITEMS},
    [LANE_BACKLOGS] = {"backlogs", 2, 1},
    [LANE_PEOPLE] = {"people", 4, 1},
};

typedef struct {
    const Lanes *lanes;
    size_t most_items;
    GAsyncQueue *queue; /* the lane itself marks its end */
    GMutex gathering;
    bool busy;
} Lane;

struct Lanes {
    const char *conninfo;
    LaneWork *work;
    void *context;
    Lane lanes[LANE_COUNT];
    GPtrArray *threads;
};

static size_t gather(Lane *lane, void **items) {
    LOCKED(&lane->gathering);
    size_t count = 0;
    void *item = g_async_queue_pop(lane->queue);
    if (lane->busy)
        g_usleep(gathering_us);
    while (item && item != lane) {
        items[count++] = item;
        item = count < lane->most_items ? g_async_queue_try_pop(lane->queue) : nullptr;
    }
    if (item == lane)
        g_async_queue_push(lane->queue, lane);
    lane->busy = count > 1 && count < lane->most_items;
    return count;
}

static void *serve_lane(void *context) {
    Lane *lane = context;
    g_autoptr(Db) db = db_new(lane->lanes->conninfo, nullptr);
    void *items[LANE_MOST_ITEMS];
    for (size_t count; (count = gather(lane, items)) > 0;)
        lane->lanes->work(lane->lanes->context, db, items, count);
    return nullptr;
}

Lanes *lanes_new(const char *conninfo, LaneWork *work, void *context) {
    Lanes *lanes = g_new(Lanes, 1);
    *lanes = (Lanes){conninfo, work, context, .threads = g_ptr_array_new()};
    for (LaneKind kind = 0; kind < LANE_COUNT; kind++) {
        Lane *lane = &lanes->lanes[kind];
        *lane = (Lane){lanes, kinds[kind].most_items, g_async_queue_new()};
        g_mutex_init(&lane->gathering);
        for (size_t i = 0; i < kinds[kind].threads; i++)
            g_ptr_array_add(lanes->threads, g_thread_new(kinds[kind].name, serve_lane, lane));
    }
    return lanes;
}

void lanes_push(Lanes *lanes, LaneKind kind, void *item) {
    g_async_queue_push(lanes->lanes[kind].queue, item);
}

void lanes_free(Lanes *lanes) {
    for (LaneKind kind = 0; kind < LANE_COUNT; kind++)
        lanes_push(lanes, kind, &lanes->lanes[kind]);
    for (size_t i = 0; i < lanes->threads->len; i++)
        g_thread_join(lanes->threads->pdata[i]);
    for (LaneKind kind = 0; kind < LANE_COUNT; kind++) {
        g_async_queue_unref(lanes->lanes[kind].queue);
        g_mutex_clear(&lanes->lanes[kind].gathering);
    }
    g_ptr_array_unref(lanes->threads);
    g_free(lanes);
}
