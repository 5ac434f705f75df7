#include "cloud/api/http.h"

#include "cloud/api/held.h"
#include "cloud/console/console.h"
#include "common/base/clock.h"
#include "common/base/threads.h"

#include <fcntl.h>
#include <microhttpd.h>

enum {
    WORKERS = 8,
    MOST_CONNECTIONS = 30000,
    SILENCE_S = 60,
    UNVETTED_BYTES = 64 << 10, /* a larger body is read only once its token has been checked */
    DRAINED_BYTES =
        16 << 20, /* a refused body up to this size is read out, so that its sender gets the reason */
    SLOWEST_BYTES_PER_S = 8 << 10,
};

struct Http {
    HttpPlan plan;
    struct MHD_Daemon *daemon;
    GThreadPool *workers;
    GAsyncQueue *idle_dbs;
    Held *held;
    GMutex lock;
    bool stopping;
};

typedef enum { VETTING, RECEIVING, HANDLING } Phase;

typedef struct {
    Http *http;
    struct MHD_Connection *connection;
    Phase phase;
    Request request;
    Hex secret_hash;
    GByteArray *body;
    size_t received;
    int64_t arrived_us; /* by the wall clock, for agents to measure theirs against */
    int64_t started_us; /* by the steady clock */
    int status;         /* 0 until there is a reply */
    GBytes *reply;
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
    set_reply(exchange, status, json_bytes(json), "application/json");
}

static void refuse_size(Exchange *exchange) {
    g_autofree char *reason = g_strdup_printf("the body is too large: the limit here is %zu bytes",
                                              exchange->request.route->most_bytes);
    refuse(exchange, MHD_HTTP_CONTENT_TOO_LARGE, reason);
}

static void process(Exchange *exchange) {
    Request *request = &exchange->request;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = NULL;
    request->wait_us = 0;
    int status = request_admit(request, &exchange->secret_hash, &error);
    if (!error && exchange->phase == HANDLING)
        status = request_handle(request, &reply, &error);
    if (error)
        refuse(exchange, status, error->message);
    else if (request->raw_reply)
        set_reply(exchange, status, g_steal_pointer(&request->raw_reply), request->raw_type);
    else if (reply)
        set_reply(exchange, status, json_bytes(reply), "application/json");
}

static void work(void *item, void *context) {
    Exchange *exchange = item;
    Http *http = context;
    Request *request = &exchange->request;
    uint64_t epoch = held_epoch(http->held);
    request->db = g_async_queue_pop(http->idle_dbs);
    process(exchange);
    g_async_queue_push_front(http->idle_dbs, g_steal_pointer(&request->db));
    if (request->wait_us > 0)
        held_add(http->held, exchange, request->caller.agent_id, exchange->started_us + request->wait_us,
                 epoch);
    else
        MHD_resume_connection(exchange->connection);
}

/* False once the server is stopping. */
static bool dispatch(Exchange *exchange, bool suspend) {
    Http *http = exchange->http;
    LOCKED(&http->lock);
    if (http->stopping)
        return false;
    if (suspend)
        MHD_suspend_connection(exchange->connection);
    return g_thread_pool_push(http->workers, exchange, NULL);
}

static void release(void *waiter, bool news) {
    Exchange *exchange = waiter;
    if (!news || !dispatch(exchange, false))
        MHD_resume_connection(exchange->connection);
}

static enum MHD_Result respond(Exchange *exchange) {
    size_t size = 0;
    void *data = (void *)g_bytes_get_data(exchange->reply, &size);
    struct MHD_Response *response = MHD_create_response_from_buffer(size, data, MHD_RESPMEM_PERSISTENT);
    int64_t offset_us = *exchange->http->plan.clock_offset_us;
    g_autofree char *clock = g_strdup_printf("%" PRId64 " %" PRId64, exchange->arrived_us + offset_us,
                                             clock_wall_us() + offset_us);
    MHD_add_response_header(response, "Content-Type", exchange->reply_type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy", CONSOLE_POLICY);
    MHD_add_response_header(response, "Weldloop-Clock", clock);
    if (exchange->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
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

static enum MHD_Result add_argument(void *context, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *key,
                                    const char *value) {
    Exchange *exchange = context;
    if (json_object_set_new(exchange->request.query, key, json_string(value ? value : "")) != 0)
        refuse(exchange, MHD_HTTP_BAD_REQUEST, "the query is not UTF-8");
    return MHD_YES;
}

static const char *header(const Exchange *exchange, const char *name) {
    const char *value = MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

static uint64_t announced_bytes(const Exchange *exchange) {
    return g_ascii_strtoull(header(exchange, "Content-Length"), NULL, 10);
}

static enum MHD_Result start_receiving(Exchange *exchange) {
    exchange->phase = RECEIVING;
    bool unwanted =
        exchange->status && (announced_bytes(exchange) > DRAINED_BYTES || *header(exchange, "Expect"));
    return unwanted ? respond(exchange) : MHD_YES;
}

static enum MHD_Result begin(Exchange *exchange, const char *method, const char *path) {
    static const char scheme[] = "Bearer ";
    const char *authorization = header(exchange, "Authorization");
    int status = route_find(method, path, &exchange->request);
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_argument, exchange);
    const char *type = NULL;
    GBytes *file = status != MHD_HTTP_OK && g_str_equal(method, "GET") ? console_file(path, &type) : NULL;
    if (file)
        set_reply(exchange, MHD_HTTP_OK, file, type);
    else if (status != MHD_HTTP_OK)
        refuse(exchange, status,
               status == MHD_HTTP_NOT_FOUND ? "there is no such path" : "the path does not take this method");
    else if (g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) == 0)
        exchange->secret_hash = digest_text(authorization + strlen(scheme));
    else if (exchange->request.route->role != ROLE_NOBODY)
        refuse(exchange, MHD_HTTP_UNAUTHORIZED, "send a token, as Authorization: Bearer TOKEN");
    if (!exchange->status && announced_bytes(exchange) > exchange->request.route->most_bytes)
        refuse_size(exchange);
    if (!exchange->status &&
        (announced_bytes(exchange) > UNVETTED_BYTES || *header(exchange, "Transfer-Encoding")))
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
    int64_t allowed_s = SILENCE_S + (int64_t)exchange->received / SLOWEST_BYTES_PER_S;
    bool hopeless = exchange->received - exchange->body->len > DRAINED_BYTES ||
                    clock_steady_us() - exchange->started_us > allowed_s * US_PER_S;
    return hopeless ? MHD_NO : MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version, const char *data,
                                  size_t *size, void **state) {
    Http *http = context;
    Exchange *exchange = *state;
    if (!exchange) {
        *state = exchange = g_new(Exchange, 1);
        *exchange = (Exchange){http, connection, .body = g_byte_array_new(), .arrived_us = clock_wall_us(),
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

static void on_end(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct MHD_Connection *connection, void **state,
                   G_GNUC_UNUSED enum MHD_RequestTerminationCode why) {
    Exchange *exchange = *state;
    if (!exchange)
        return;
    g_free(exchange->request.segment);
    json_decref(exchange->request.query);
    json_decref(exchange->request.json);
    g_bytes_unref(exchange->request.body);
    g_bytes_unref(exchange->reply);
    g_clear_pointer(&exchange->body, g_byte_array_unref);
    g_free(exchange);
}

Http *http_start(const HttpPlan *plan, GError **error) {
    Http *http = g_new(Http, 1);
    *http = (Http){*plan, .idle_dbs = g_async_queue_new_full((GDestroyNotify)db_free),
                   .held = held_new(plan->conninfo, release)};
    g_mutex_init(&http->lock);
    keys_ref(plan->keys);
    for (size_t i = 0; i < WORKERS; i++)
        g_async_queue_push(http->idle_dbs, db_new(plan->conninfo, NULL));
    http->workers = g_thread_pool_new(work, http, WORKERS, TRUE, NULL);
    const char *identity = plan->keys->server_identity;
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_TLS | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request,
        http, MHD_OPTION_LISTEN_SOCKET, fcntl(plan->listener, F_DUPFD_CLOEXEC, 0), MHD_OPTION_HTTPS_MEM_KEY,
        identity, MHD_OPTION_HTTPS_MEM_CERT, identity, MHD_OPTION_HTTPS_PRIORITIES,
        "SECURE128:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2", MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SILENCE_S,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL, MHD_OPTION_END);
    if (http->daemon)
        return http;
    http_stop(http);
    return FAIL_NULL(error, ERROR_UNAVAILABLE,
                     "cannot serve HTTPS with the key and certificate in the keys folder");
}

void http_stop(Http *http) {
    g_mutex_lock(&http->lock);
    http->stopping = true;
    g_mutex_unlock(&http->lock);
    /* The library must not be stopped while any connection is suspended. */
    held_close(http->held);
    g_thread_pool_free(http->workers, FALSE, TRUE);
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    held_free(http->held);
    g_async_queue_unref(http->idle_dbs);
    keys_unref(http->plan.keys);
    g_mutex_clear(&http->lock);
    g_free(http);
}
