/* A thread with its own connection to the server, which does one thing over and over. */
#pragma once

#include "common/base/threads.h"
#include "edge/health.h"

typedef struct Link Link;

/* Sets `pause_us` to how long to wait before the next turn. After a failure the link backs off instead. */
typedef bool LinkTurn(void *context, Link *link, int64_t *pause_us, GError **error);

typedef struct {
    const char *subject; /* under which faults are reported */
    const Credentials *credentials;
    Health *health;
    const Bell *bell; /* cuts a pause short; may be NULL */
    LinkTurn *turn;
    void *context;
} LinkPlan;

Link *link_start(const LinkPlan *plan);

/* Abandons a request in flight. Then takes `last_turn`, if not NULL, on the calling thread. */
void link_stop(Link *link, LinkTurn *last_turn);

/* As client_request() and client_call(). Every exchange also measures the server's clock. */
GBytes *link_request(Link *link, const char *path, GBytes *body, int64_t timeout_us, GError **error);
json_t *link_call(Link *link, const char *path, GBytes *body, int64_t timeout_us, GError **error);
