#include "cloud/api/held.h"

#include "cloud/store/agents.h"
#include "common/base/clock.h"
#include "common/base/stop.h"
#include "common/base/threads.h"

#include <stdatomic.h>

/* A held poll is not seen to lose its connection, so an agent that has restarted may have several. */
enum { MOST_POLLS_OF_AN_AGENT = 4 };

typedef struct {
    void *waiter;
    int64_t agent_id;
    int64_t deadline_us;
} Entry;

struct Held {
    Db *db;
    void (*release)(void *waiter, bool news);
    GThread *thread;
    GMutex lock;
    GArray *entries;
    uint64_t epoch;
    atomic_bool closed;
};

/* `payloads` are agents' ids. NULL stands for news for all. */
static void release_due(Held *held, const GPtrArray *payloads, int64_t now_us) {
    g_autoptr(GHashTable) notified = g_hash_table_new(nullptr, nullptr);
    for (size_t i = 0; payloads && i < payloads->len; i++)
        g_hash_table_add(notified, GSIZE_TO_POINTER(g_ascii_strtoll(payloads->pdata[i], nullptr, 10)));
    LOCKED(&held->lock);
    held->epoch += !payloads || payloads->len > 0;
    for (size_t i = held->entries->len; i-- > 0;) {
        Entry entry = g_array_index(held->entries, Entry, i);
        bool news = !payloads || g_hash_table_contains(notified, GSIZE_TO_POINTER(entry.agent_id));
        if (news || entry.deadline_us <= now_us) {
            g_array_remove_index_fast(held->entries, i);
            held->release(entry.waiter, news);
        }
    }
}

static void *listen_for_news(void *context) {
    Held *held = context;
    while (!held->closed && !stop_requested()) {
        g_autoptr(GPtrArray) payloads = db_wait(held->db, 250 * US_PER_MS);
        release_due(held, payloads, clock_steady_us());
    }
    return nullptr;
}

Held *held_new(const char *conninfo, void (*release)(void *waiter, bool news)) {
    Held *held = g_new(Held, 1);
    *held = (Held){db_new(conninfo, AGENTS_CHANNEL), release,
                   .entries = g_array_new(FALSE, FALSE, sizeof(Entry))};
    g_mutex_init(&held->lock);
    held->thread = g_thread_new("long polls", listen_for_news, held);
    return held;
}

void held_close(Held *held) {
    held->closed = true;
    g_thread_join(held->thread);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    release_due(held, none, INT64_MAX);
}

void held_free(Held *held) {
    db_free(held->db);
    g_array_unref(held->entries);
    g_mutex_clear(&held->lock);
    g_free(held);
}

uint64_t held_epoch(Held *held) {
    LOCKED(&held->lock);
    return held->epoch;
}

static void release_oldest_of_too_many(Held *held, int64_t agent_id) {
    const Entry *entries = (const Entry *)held->entries->data;
    size_t count = 0;
    size_t oldest = 0;
    for (size_t i = 0; i < held->entries->len; i++)
        if (entries[i].agent_id == agent_id &&
            (count++ == 0 || entries[i].deadline_us < entries[oldest].deadline_us))
            oldest = i;
    if (count > MOST_POLLS_OF_AN_AGENT) {
        held->release(entries[oldest].waiter, false);
        g_array_remove_index_fast(held->entries, oldest);
    }
}

void held_add(Held *held, void *waiter, int64_t agent_id, int64_t deadline_us, uint64_t epoch) {
    LOCKED(&held->lock);
    if (held->closed || epoch != held->epoch) {
        held->release(waiter, !held->closed);
        return;
    }
    g_array_append_vals(held->entries, &(Entry){waiter, agent_id, deadline_us}, 1);
    release_oldest_of_too_many(held, agent_id);
}
