/* The HTTPS server. One thread tends the connections, and hands each request to its lane. A long poll holds
 * neither a thread nor a connection to the database. */
#pragma once

#include "cloud/api/request.h"

typedef struct Http Http;

typedef struct {
    int listener; /* a listening socket, which stays the caller's */
    const char *conninfo;
    const char *url;
    Keys *keys;
    Counters *counters;
    const atomic_int_fast64_t *clock_offset_us; /* from the steady clock to the database's */
    double agent_gb_a_day;
} HttpPlan;

Http *http_start(const HttpPlan *plan, GError **error);

/* Finishes the requests in hand, and answers held ones at once. */
void http_stop(Http *http);
