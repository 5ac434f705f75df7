#include "cloud/api/http.h"

#include "cloud/api/daemon.h"
#include "cloud/api/guard.h"
#include "cloud/api/held.h"
#include "cloud/console/console.h"
#include "common/base/clock.h"
#include "common/base/threads.h"

enum {
    SLOWEST_BYTES_PER_S = 8 << 10,
    /* A refused body up to this size is read out, so that its sender gets the reason. */
    DRAINED_BYTES = 16 << 20,
};

struct Http {
    HttpPlan plan;
    Daemon *daemon;
    Guard *guard;
    Lanes *lanes;
    Held *held;
    GMutex lock;
    bool stopping;
};

/* A large body is read only once its token has been vetted. */
typedef enum { VETTING, RECEIVING, HANDLING, STREAMING } Phase;

typedef struct {
    Http *http;
    struct MHD_Connection *connection;
    Visitor *visitor;
    Phase phase;
    Request request;
    GByteArray *body;
    size_t received;
    int64_t started_us; /* by the steady clock */
    int status;         /* 0 until there is a reply */
    GBytes *reply;      /* of a stream, what is left of the latest piece */
    const char *reply_type;
} Exchange;

static void set_reply(Exchange *exchange, int status, GBytes *body, const char *type) {
    g_bytes_unref(exchange->reply);
    exchange->status = status;
    exchange->reply = body;
    exchange->reply_type = type;
}

static void refuse(Exchange *exchange, int status, const char *reason) {
    g_autofree char *text = g_utf8_make_valid(reason, -1);
    g_autoptr(json_t) json = json_pack("{ss}", "error", text);
    reply_stream_clear(&exchange->request.stream);
    set_reply(exchange, status, json_bytes(json), "application/json");
}

static void refuse_size(Exchange *exchange) {
    g_autofree char *reason = g_strdup_printf("the body is too large: the limit here is %zu bytes",
                                              exchange->request.route->most_bytes);
    refuse(exchange, MHD_HTTP_CONTENT_TOO_LARGE, reason);
}

static const char *header(const Exchange *exchange, const char *name) {
    const char *value = MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

static uint64_t announced_bytes(const Exchange *exchange) {
    return g_ascii_strtoull(header(exchange, "Content-Length"), nullptr, 10);
}

/* A chunked body may be as long as its route allows. */
static size_t expected_bytes(const Exchange *exchange) {
    return *header(exchange, "Transfer-Encoding") ? exchange->request.route->most_bytes
                                                  : announced_bytes(exchange);
}

static void hold_or_refuse(Exchange *exchange, size_t bytes) {
    g_autoptr(GError) error = nullptr;
    if (!guard_hold(exchange->visitor, bytes, &error))
        refuse(exchange, MHD_HTTP_TOO_MANY_REQUESTS, error->message);
}

static void take_outcome(Exchange *exchange) {
    Request *request = &exchange->request;
    if (request->caller.role != ROLE_NOBODY || request->status == MHD_HTTP_UNAUTHORIZED)
        guard_recognise(exchange->visitor, &request->caller);
    if (request->error) {
        refuse(exchange, request->status, request->error->message);
        return;
    }
    if (exchange->phase == VETTING) {
        hold_or_refuse(exchange, expected_bytes(exchange));
        return;
    }
    if (request->raw_reply)
        set_reply(exchange, request->status, g_steal_pointer(&request->raw_reply), request->raw_type);
    else
        set_reply(exchange, request->status, json_bytes(request->reply), "application/json");
    g_clear_pointer(&request->reply, json_decref);
    if (request->batch)
        guard_count_upload(exchange->visitor, exchange->received, request->started_runs);
    /* A slow reader keeps its reply in memory. Only one that has changed nothing can still be refused. */
    if (request->route->body == BODY_NONE)
        hold_or_refuse(exchange, g_bytes_get_size(exchange->reply) + request->stream.bytes);
}

static void resume(Exchange *exchange) {
    Daemon *daemon = exchange->http->daemon;
    MHD_resume_connection(exchange->connection);
    daemon_wake(daemon);
}

static void make_piece(Exchange *exchange) {
    ReplyStream *stream = &exchange->request.stream;
    set_reply(exchange, exchange->status, stream->next(stream->state), exchange->reply_type);
    resume(exchange);
}

static void work(void *context, Db *db, void **items, size_t count) {
    Http *http = context;
    Exchange *first = items[0];
    if (first->phase == STREAMING) {
        make_piece(first);
        return;
    }
    uint64_t epoch = held_epoch(http->held);
    Request *requests[LANE_MOST_ITEMS] = {};
    for (size_t i = 0; i < count; i++)
        requests[i] = &((Exchange *)items[i])->request;
    requests_admit(db, requests, count);
    if (first->phase == HANDLING)
        requests_handle(requests, count);
    for (size_t i = 0; i < count; i++)
        take_outcome(items[i]);
    /* All at once, since the library looks through every held connection each time that it is woken. */
    for (size_t i = 0; i < count; i++) {
        Exchange *exchange = items[i];
        if (requests[i]->wait_us > 0)
            held_add(http->held, exchange, requests[i]->caller.agent_id,
                     exchange->started_us + requests[i]->wait_us, epoch);
        else
            MHD_resume_connection(exchange->connection);
    }
    daemon_wake(http->daemon);
}

static LaneKind lane_of(const Exchange *exchange) {
    const Route *route = exchange->request.route;
    if (route->role > ROLE_AGENT)
        return LANE_PEOPLE;
    if (exchange->phase == VETTING)
        return LANE_AGENTS;
    return exchange->received > GUARD_SMALL_BYTES ? LANE_BACKLOGS : route->lane;
}

/* False once the server is stopping. */
static bool dispatch(Exchange *exchange, bool suspend) {
    Http *http = exchange->http;
    LOCKED(&http->lock);
    if (http->stopping)
        return false;
    if (suspend)
        MHD_suspend_connection(exchange->connection);
    lanes_push(http->lanes, lane_of(exchange), exchange);
    return true;
}

static void release(void *waiter, bool news) {
    Exchange *exchange = waiter;
    if (!news || !dispatch(exchange, false))
        resume(exchange);
}

static ssize_t read_stream(void *context, [[maybe_unused]] uint64_t position, char *buffer, size_t room) {
    Exchange *exchange = context;
    if (!exchange->reply)
        return MHD_CONTENT_READER_END_OF_STREAM;
    g_autoptr(GBytes) piece = g_bytes_ref(exchange->reply);
    size_t size = MIN(room, g_bytes_get_size(piece));
    exchange->phase = STREAMING;
    if (size == 0)
        return dispatch(exchange, true) ? 0 : MHD_CONTENT_READER_END_WITH_ERROR;
    memcpy(buffer, g_bytes_get_data(piece, nullptr), size);
    set_reply(exchange, exchange->status, g_bytes_new_from_bytes(piece, size, g_bytes_get_size(piece) - size),
              exchange->reply_type);
    return (ssize_t)size;
}

static enum MHD_Result respond(Exchange *exchange) {
    size_t size = 0;
    void *data = (void *)g_bytes_get_data(exchange->reply, &size);
    struct MHD_Response *response =
        exchange->request.stream.next ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, GUARD_SMALL_BYTES,
                                                                          read_stream, exchange, nullptr)
                                      : MHD_create_response_from_buffer(size, data, MHD_RESPMEM_PERSISTENT);
    int64_t offset_us = *exchange->http->plan.clock_offset_us;
    g_autofree char *clock = g_strdup_printf("%" PRId64 " %" PRId64, exchange->started_us + offset_us,
                                             clock_steady_us() + offset_us);
    MHD_add_response_header(response, "Content-Type", exchange->reply_type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy", CONSOLE_POLICY);
    MHD_add_response_header(response, "Weldloop-Clock", clock);
    if (exchange->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (exchange->status == MHD_HTTP_TOO_MANY_REQUESTS)
        MHD_add_response_header(response, "Retry-After", "1");
    exchange->http->plan.counters->replies[exchange->status / 100]++;
    enum MHD_Result queued = MHD_queue_response(exchange->connection, exchange->status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result hand_over(Exchange *exchange, Phase phase) {
    exchange->phase = phase;
    if (dispatch(exchange, true))
        return MHD_YES;
    refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    return respond(exchange);
}

static enum MHD_Result add_argument(void *context, [[maybe_unused]] enum MHD_ValueKind kind, const char *key,
                                    const char *value) {
    Exchange *exchange = context;
    if (json_object_set_new(exchange->request.query, key, json_string(value ? value : "")) != 0)
        refuse(exchange, MHD_HTTP_BAD_REQUEST, "the query is not UTF-8");
    return MHD_YES;
}

static enum MHD_Result start_receiving(Exchange *exchange) {
    exchange->phase = RECEIVING;
    exchange->body = g_byte_array_sized_new(
        exchange->status ? 0 : MIN(announced_bytes(exchange), expected_bytes(exchange)));
    bool unwanted =
        exchange->status && (announced_bytes(exchange) > DRAINED_BYTES || *header(exchange, "Expect"));
    return unwanted ? respond(exchange) : MHD_YES;
}

static void take_token(Exchange *exchange, const char *token) {
    Request *request = &exchange->request;
    g_autoptr(GError) error = nullptr;
    request->caller.hash = digest_text(token);
    if (!guard_count_request(exchange->visitor, &request->caller.hash, request->route->lane == LANE_BATCHES,
                             &error))
        refuse(exchange, MHD_HTTP_TOO_MANY_REQUESTS, error->message);
}

static enum MHD_Result begin(Exchange *exchange, const char *method, const char *path) {
    static const char scheme[] = "Bearer ";
    const char *authorization = header(exchange, "Authorization");
    int status = route_find(method, path, &exchange->request);
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_argument, exchange);
    const char *type = nullptr;
    GBytes *file = status != MHD_HTTP_OK && g_str_equal(method, "GET") ? console_file(path, &type) : nullptr;
    if (file)
        set_reply(exchange, MHD_HTTP_OK, file, type);
    else if (status != MHD_HTTP_OK)
        refuse(exchange, status,
               status == MHD_HTTP_NOT_FOUND ? "there is no such path" : "the path does not take this method");
    else if (g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) == 0)
        take_token(exchange, authorization + strlen(scheme));
    else if (exchange->request.route->role != ROLE_NOBODY)
        refuse(exchange, MHD_HTTP_UNAUTHORIZED, "send a token, as Authorization: Bearer TOKEN");
    if (!exchange->status && announced_bytes(exchange) > exchange->request.route->most_bytes)
        refuse_size(exchange);
    if (!exchange->status && expected_bytes(exchange) > GUARD_SMALL_BYTES)
        return hand_over(exchange, VETTING);
    return start_receiving(exchange);
}

/* Chunked bodies announce no length, and the library's timeout notices silence but not a trickle. */
static enum MHD_Result receive(Exchange *exchange, const char *data, size_t size) {
    exchange->received += size;
    if (!exchange->status && exchange->received > exchange->request.route->most_bytes)
        refuse_size(exchange);
    if (!exchange->status)
        g_byte_array_append(exchange->body, (const guint8 *)data, size);
    int64_t allowed_s = DAEMON_SILENCE_S + (int64_t)exchange->received / SLOWEST_BYTES_PER_S;
    bool hopeless = exchange->received - exchange->body->len > DRAINED_BYTES ||
                    clock_steady_us() - exchange->started_us > allowed_s * US_PER_S;
    return hopeless ? MHD_NO : MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, [[maybe_unused]] const char *version, const char *data,
                                  size_t *size, void **state) {
    Http *http = context;
    Exchange *exchange = *state;
    if (!exchange) {
        *state = exchange = g_new(Exchange, 1);
        *exchange = (Exchange){
            http, connection,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
            .started_us = clock_steady_us()};
        exchange->request = (Request){.keys = http->plan.keys,
                                      .url = http->plan.url,
                                      .counters = http->plan.counters,
                                      .query = json_object()};
        return begin(exchange, method, path);
    }
    if (exchange->phase == VETTING)
        return start_receiving(exchange);
    if (*size > 0) {
        size_t taken = *size;
        *size = 0;
        return receive(exchange, data, taken);
    }
    if (exchange->status)
        return respond(exchange);
    exchange->request.body = g_byte_array_free_to_bytes(g_steal_pointer(&exchange->body));
    return hand_over(exchange, HANDLING);
}

static void on_end([[maybe_unused]] void *context, [[maybe_unused]] struct MHD_Connection *connection,
                   void **state, [[maybe_unused]] enum MHD_RequestTerminationCode why) {
    Exchange *exchange = *state;
    if (!exchange)
        return;
    guard_hold(exchange->visitor, 0, nullptr);
    request_clear(&exchange->request);
    g_bytes_unref(exchange->reply);
    g_clear_pointer(&exchange->body, g_byte_array_unref);
    g_free(exchange);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **visitor,
                          enum MHD_ConnectionNotificationCode what) {
    Http *http = context;
    if (what == MHD_CONNECTION_NOTIFY_STARTED)
        *visitor = guard_arrive(
            http->guard, MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        guard_leave(*visitor);
}

Http *http_start(const HttpPlan *plan, GError **error) {
    Http *http = g_new(Http, 1);
    *http = (Http){*plan, daemon_new(&(DaemonPlan){plan->listener, plan->keys->server_identity, on_connection,
                                                   on_request, on_end, http})};
    if (!http->daemon) {
        g_free(http);
        return FAIL_NULL(error, ERROR_UNAVAILABLE,
                         "cannot serve HTTPS with the key and certificate in the keys folder");
    }
    http->guard = guard_new(daemon_most_connections(), plan->agent_gb_a_day);
    http->lanes = lanes_new(plan->conninfo, work, http);
    http->held = held_new(plan->conninfo, release);
    g_mutex_init(&http->lock);
    keys_ref(plan->keys);
    daemon_run(http->daemon);
    return http;
}

void http_stop(Http *http) {
    g_mutex_lock(&http->lock);
    http->stopping = true;
    g_mutex_unlock(&http->lock);
    held_close(http->held);
    lanes_free(http->lanes);
    daemon_free(http->daemon);
    held_free(http->held);
    guard_free(http->guard);
    keys_unref(http->plan.keys);
    g_mutex_clear(&http->lock);
    g_free(http);
}
