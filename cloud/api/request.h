/* One request, as the handlers see it. None of them knows the HTTP library. */
#pragma once

#include "cloud/api/lanes.h"
#include "cloud/keys/keys.h"
#include "cloud/store/access.h"
#include "cloud/store/lines.h"
#include "cloud/store/listings.h"

#include <stdatomic.h>

/* Since this server started. */
typedef struct {
    atomic_int_fast64_t replies[6]; /* by the status's first digit */
    atomic_int_fast64_t stored_records;
    atomic_int_fast64_t repeated_chunks;
    atomic_int_fast64_t refused_chunks;
} Counters;

typedef struct Route Route;

/* The rest of a reply that is too long to be made at once. */
typedef struct {
    GBytes *(*next)(void *state); /* NULL at the end */
    GDestroyNotify free;
    void *state;
    size_t bytes; /* that the state takes up */
} ReplyStream;

void reply_stream_clear(ReplyStream *stream);

typedef struct {
    const Route *route;
    Db *db;
    const Keys *keys;
    const char *url; /* at which clients reach the server */
    Counters *counters;
    Caller caller;
    char *segment; /* what stood in the path for {id} or {hash} */
    int64_t id;
    json_t *query; /* an object of texts */
    GBytes *body;
    json_t *json; /* the body, on routes that take JSON */

    /* A handler may set these. */
    GBytes *raw_reply; /* sent in place of its JSON */
    const char *raw_type;
    ReplyStream stream; /* follows the raw reply */
    int64_t wait_us;    /* an agent's reply is held this long, and made afresh if there is news for it */
    GArray *batch;      /* an upload's chunks, and how many runs they began */
    int64_t started_runs;

    /* The outcome: the HTTP status, with a reply or an error. */
    int status;
    json_t *reply;
    GError *error;
} Request;

void request_clear(Request *request);

typedef json_t *Handler(Request *request, GError **error);

/* Finishes, in one go, the requests that their route's handler has passed. It may add to their replies. */
typedef bool GroupHandler(Request *const *requests, size_t count, GError **error);

typedef enum { BODY_NONE, BODY_JSON, BODY_RAW } BodyKind;

struct Route {
    const char *method;
    const char *path;
    Role role; /* ROLE_NOBODY is public */
    Handler *handler;
    BodyKind body;
    size_t most_bytes;
    const char *deed; /* its name in the audit log. Agents' uploads have none. */
    const Listing *listing;
    GroupHandler *group_handler;
    LaneKind lane; /* of an agent's small requests. One that serves groups has one route. */
};

/* Ends with an empty entry. docs/openapi.json describes each. */
extern const Route routes[];

/* Sets the request's route, segment and id. Otherwise returns the HTTP status, 404 or 405. */
int route_find(const char *method, const char *path, Request *request);

/* Both take requests of one route, and set their outcomes. The second handles those that the first has
 * admitted. A deed and its entry in the audit log are one transaction. */
void requests_admit(Db *db, Request *const *requests, size_t count);
void requests_handle(Request *const *requests, size_t count);

/* A query parameter, or `fallback` if it is absent. */
[[nodiscard]] bool request_integer(const Request *request, const char *key, int64_t fallback, int64_t *value,
                                   GError **error);
