/* libmicrohttpd as we run it: TLS, and one thread that tends all connections. */
#pragma once

#include <microhttpd.h>

enum { DAEMON_SILENCE_S = 60 };

typedef struct {
    int listener;         /* stays the caller's */
    const char *identity; /* the key and its certificates */
    MHD_NotifyConnectionCallback on_connection;
    MHD_AccessHandlerCallback on_request;
    MHD_RequestCompletedCallback on_end;
    void *context;
} DaemonPlan;

typedef struct Daemon Daemon;

/* Raises the process's limit on descriptors as far as it goes, since each agent holds two. */
unsigned daemon_most_connections(void);

/* NULL if the identity will not do. No callback comes before daemon_run(). */
Daemon *daemon_new(const DaemonPlan *plan);
void daemon_run(Daemon *daemon);

/* From any thread, after resuming connections. */
void daemon_wake(Daemon *daemon);

/* No connection may be suspended. */
void daemon_free(Daemon *daemon);
