#include "cloud/api/guard.h"

#include "common/base/clock.h"
#include "common/base/threads.h"

#include <sys/socket.h>

enum {
    STRANGERS_CONNECTIONS = 2048,
    REQUESTS_PER_S = 200,
    REQUESTS_AT_ONCE = 2000,
    RUNS_A_DAY = 100000,
    DAY_S = 86400,
    POOL_BYTES = 256 << 20,
};

/* Agents have one pool of memory, and people another. */
typedef struct {
    size_t most_connections; /* these two for each token */
    size_t most_bytes;
    size_t held_bytes;
} Pool;

/* A token bucket. It may be overdrawn, since the cost of an upload is known only afterwards. */
typedef struct {
    double per_s;
    double most;
    double used;
    int64_t at_us;
} Allowance;

typedef struct {
    Pool *pool;
    GQueue visitors; /* the longest unused first */
    size_t held_bytes;
    Allowance requests;
    Allowance bytes;
    Allowance runs;
} Share;

struct Guard {
    GMutex lock;
    double agent_gb_a_day;
    Pool agents;
    Pool people;
    Pool nobody;
    Share strangers;
    GHashTable *shares; /* by the token's hash */
};

struct Visitor {
    Guard *guard;
    int socket;
    Share *share;
    GList place; /* among the share's visitors; its data is NULL once it has been shut down */
    size_t held_bytes;
};

static bool has_some_left(Allowance *allowance) {
    int64_t now_us = clock_steady_us();
    allowance->used =
        fmax(0, allowance->used - allowance->per_s * seconds_from_us(now_us - allowance->at_us));
    allowance->at_us = now_us;
    return allowance->used < allowance->most;
}

static void spend(Allowance *allowance, double amount) {
    has_some_left(allowance);
    allowance->used += amount;
}

Guard *guard_new(size_t most_connections, double agent_gb_a_day) {
    Guard *guard = g_new(Guard, 1);
    *guard = (Guard){.agent_gb_a_day = agent_gb_a_day,
                     .agents = {16, 16 << 20},
                     .people = {MIN(256, most_connections / 4), 64 << 20},
                     .nobody = {MIN(STRANGERS_CONNECTIONS, most_connections / 4)},
                     .strangers = {&guard->nobody},
                     .shares = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_mutex_init(&guard->lock);
    return guard;
}

void guard_free(Guard *guard) {
    g_hash_table_unref(guard->shares);
    g_mutex_clear(&guard->lock);
    g_free(guard);
}

static void set_held(Visitor *visitor, size_t bytes) {
    visitor->share->held_bytes += bytes - visitor->held_bytes;
    visitor->share->pool->held_bytes += bytes - visitor->held_bytes;
    visitor->held_bytes = bytes;
}

static void unlink_visitor(Visitor *visitor) {
    if (visitor->place.data)
        g_queue_unlink(&visitor->share->visitors, &visitor->place);
    visitor->place.data = nullptr;
}

static void link_visitor(Visitor *visitor, Share *share) {
    visitor->share = share;
    visitor->place.data = visitor;
    g_queue_push_tail_link(&share->visitors, &visitor->place);
    if (share->visitors.length > share->pool->most_connections) {
        Visitor *unused = share->visitors.head->data;
        shutdown(unused->socket, SHUT_RDWR);
        unlink_visitor(unused);
    }
}

static void move_visitor(Visitor *visitor, Share *share) {
    size_t held_bytes = visitor->held_bytes;
    bool open = visitor->place.data != nullptr;
    set_held(visitor, 0);
    unlink_visitor(visitor);
    visitor->share = share;
    if (open)
        link_visitor(visitor, share);
    set_held(visitor, held_bytes);
}

Visitor *guard_arrive(Guard *guard, int socket) {
    Visitor *visitor = g_new(Visitor, 1);
    *visitor = (Visitor){guard, socket};
    LOCKED(&guard->lock);
    link_visitor(visitor, &guard->strangers);
    return visitor;
}

void guard_leave(Visitor *visitor) {
    LOCKED(&visitor->guard->lock);
    set_held(visitor, 0);
    unlink_visitor(visitor);
    g_free(visitor);
}

static Share *add_share(Guard *guard, const Caller *caller) {
    double bytes = guard->agent_gb_a_day * 1e9;
    Share *share = g_new(Share, 1);
    *share = (Share){caller->role == ROLE_AGENT ? &guard->agents : &guard->people,
                     .requests = {REQUESTS_PER_S, REQUESTS_AT_ONCE}, .bytes = {bytes / DAY_S, bytes},
                     .runs = {(double)RUNS_A_DAY / DAY_S, RUNS_A_DAY}};
    g_hash_table_insert(guard->shares, g_strdup(caller->hash.text), share);
    return share;
}

void guard_recognise(Visitor *visitor, const Caller *caller) {
    Guard *guard = visitor->guard;
    LOCKED(&guard->lock);
    if (caller->role < ROLE_AGENT) {
        move_visitor(visitor, &guard->strangers);
        return;
    }
    Share *share = g_hash_table_lookup(guard->shares, caller->hash.text);
    move_visitor(visitor, share ? share : add_share(guard, caller));
}

bool guard_count_request(Visitor *visitor, const Hex *token_hash, bool upload, GError **error) {
    LOCKED(&visitor->guard->lock);
    Share *share = g_hash_table_lookup(visitor->guard->shares, token_hash->text);
    if (!share)
        return true;
    move_visitor(visitor, share);
    if (!has_some_left(&share->requests))
        return FAIL(error, ERROR_UNAVAILABLE, "too many requests: the limit for one token is %d a second",
                    REQUESTS_PER_S);
    spend(&share->requests, 1);
    if (upload && !(has_some_left(&share->bytes) && has_some_left(&share->runs)))
        return FAIL(error, ERROR_UNAVAILABLE,
                    "too much data: one agent may upload %g GB (the server's --agent-gb) and %d welds a day",
                    visitor->guard->agent_gb_a_day, RUNS_A_DAY);
    return true;
}

void guard_count_upload(Visitor *visitor, size_t bytes, int64_t runs) {
    LOCKED(&visitor->guard->lock);
    spend(&visitor->share->bytes, (double)bytes);
    spend(&visitor->share->runs, (double)runs);
}

/* Whoever holds nothing may go past both limits, or else the largest model could never pass. */
bool guard_hold(Visitor *visitor, size_t bytes, GError **error) {
    LOCKED(&visitor->guard->lock);
    const Share *share = visitor->share;
    set_held(visitor, 0);
    if (bytes <= GUARD_SMALL_BYTES || share == &visitor->guard->strangers)
        return true;
    if (share->held_bytes > 0 && share->held_bytes + bytes > share->pool->most_bytes)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "too much at once: this token's other large requests must end first");
    if (share->pool->held_bytes >= POOL_BYTES)
        return FAIL(error, ERROR_UNAVAILABLE, "the server is busy with large requests; try again");
    set_held(visitor, bytes);
    return true;
}
