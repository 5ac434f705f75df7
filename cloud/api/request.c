#include "cloud/api/request.h"

enum {
    OK = 200,
    BAD_REQUEST = 400,
    UNAUTHORIZED = 401,
    FORBIDDEN = 403,
    NOT_FOUND = 404,
    NOT_ALLOWED = 405,
    CONFLICT = 409,
    TOO_LARGE = 413,
    UNAVAILABLE = 503
};

/* A pattern has at most one placeholder. Its text is NULL if the path does not match. */
static char *match(const char *pattern, const char *path) {
    size_t fixed = strcspn(pattern, "{");
    if (!pattern[fixed] || strncmp(pattern, path, fixed) != 0)
        return g_str_equal(pattern, path) ? g_strdup("") : nullptr;
    size_t length =
        strspn(path + fixed, g_str_has_prefix(pattern + fixed, "{id}") ? "0123456789" : "0123456789abcdef");
    return length > 0 && g_str_equal(strchr(pattern, '}') + 1, path + fixed + length)
               ? g_strndup(path + fixed, length)
               : nullptr;
}

int route_find(const char *method, const char *path, Request *request) {
    int status = NOT_FOUND;
    for (const Route *route = routes; route->path; route++) {
        g_autofree char *segment = match(route->path, path);
        if (segment && g_str_equal(route->method, method)) {
            request->route = route;
            request->id = g_ascii_strtoll(segment, nullptr, 10);
            request->segment = g_steal_pointer(&segment);
            return OK;
        }
        status = segment ? NOT_ALLOWED : status;
    }
    return status;
}

static int status_of(const GError *error) {
    static const int statuses[] = {[ERROR_INVALID] = BAD_REQUEST, [ERROR_TOO_LARGE] = TOO_LARGE,
                                   [ERROR_DENIED] = FORBIDDEN,    [ERROR_NOT_FOUND] = NOT_FOUND,
                                   [ERROR_CONFLICT] = CONFLICT,   [ERROR_UNAVAILABLE] = UNAVAILABLE};
    return error->domain == WELDLOOP_ERROR ? statuses[error->code] : UNAVAILABLE;
}

static int check_role(const Request *request, GError **error) {
    Role needed = request->route->role;
    Role role = request->caller.role;
    if (role == needed || (needed >= ROLE_VIEWER && role > needed))
        return OK;
    if (role == ROLE_NOBODY)
        g_set_error(error, WELDLOOP_ERROR, ERROR_DENIED,
                    "the token is unknown, used up, expired or revoked; an admin can make a new one");
    else
        g_set_error(error, WELDLOOP_ERROR, ERROR_DENIED, "this needs the role %s, and the token's is %s",
                    role_names[needed], role_names[role]);
    return role == ROLE_NOBODY ? UNAUTHORIZED : FORBIDDEN;
}

static void fail(Request *request, const GError *error) {
    request->error = g_error_copy(error);
    request->status = status_of(request->error);
}

void requests_admit(Db *db, Request *const *requests, size_t count) {
    Caller *callers[LANE_MOST_ITEMS] = {};
    for (size_t i = 0; i < count; i++) {
        requests[i]->db = db;
        requests[i]->wait_us = 0;
        requests[i]->status = OK;
        callers[i] = &requests[i]->caller;
    }
    if (requests[0]->route->role == ROLE_NOBODY)
        return;
    g_autoptr(GError) error = nullptr;
    bool identified = access_identify(db, callers, count, &error);
    for (size_t i = 0; i < count; i++)
        if (identified)
            requests[i]->status = check_role(requests[i], &requests[i]->error);
        else
            fail(requests[i], error);
}

static json_t *handle_change(Request *request, GError **error) {
    g_autoptr(Transaction) transaction = transaction_begin(request->db, error);
    g_autoptr(json_t) reply = transaction ? request->route->handler(request, error) : nullptr;
    if (!reply)
        return nullptr;
    /* Requests carry no secrets. Replies may, so only their id is noted. */

    g_autoptr(json_t) detail = json_pack("{sO* sO* sO*}", "id", json_object_get(reply, "id"), "query",
                                         json_object_size(request->query) ? request->query : nullptr, "body",
                                         json_object_size(request->json) ? request->json : nullptr);
    return audit_add(request->db, request->caller.name, request->route->deed, detail, error) &&
                   transaction_commit(transaction, error)
               ? g_steal_pointer(&reply)
               : nullptr;
}

static json_t *handle(Request *request, GError **error) {
    const Route *route = request->route;
    if (route->body == BODY_JSON) {
        request->json =
            g_bytes_get_size(request->body) ? json_parse_bytes(request->body, error) : json_object();
        if (!request->json || !json_read(request->json, error, "{}"))
            return nullptr;
    }
    return route->deed ? handle_change(request, error) : route->handler(request, error);
}

/* If the database objects to what one agent has sent, the others must not fail with it. */
static void finish_group(Request *const *requests, size_t count) {
    g_autoptr(GError) error = nullptr;
    if (requests[0]->route->group_handler(requests, count, &error))
        return;
    for (size_t i = 0; i < count; i++)
        if (count == 1 || error_is(error, ERROR_UNAVAILABLE))
            fail(requests[i], error);
        else
            finish_group(&requests[i], 1);
}

void requests_handle(Request *const *requests, size_t count) {
    Request *passed[LANE_MOST_ITEMS];
    size_t passed_count = 0;
    for (size_t i = 0; i < count; i++) {
        Request *request = requests[i];
        g_autoptr(GError) error = nullptr;
        if (request->error)
            continue;
        if ((request->reply = handle(request, &error)))
            passed[passed_count++] = request;
        else
            fail(request, error);
    }
    if (passed_count > 0 && passed[0]->route->group_handler)
        finish_group(passed, passed_count);
}

void reply_stream_clear(ReplyStream *stream) {
    if (stream->free)
        stream->free(stream->state);
    *stream = (ReplyStream){};
}

void request_clear(Request *request) {
    g_free(request->segment);
    json_decref(request->query);
    json_decref(request->json);
    json_decref(request->reply);
    g_bytes_unref(request->body);
    g_bytes_unref(request->raw_reply);
    g_clear_pointer(&request->batch, g_array_unref);
    g_clear_error(&request->error);
    reply_stream_clear(&request->stream);
}

bool request_integer(const Request *request, const char *key, int64_t fallback, int64_t *value,
                     GError **error) {
    const char *text = json_get_text(request->query, key);
    *value = fallback;
    return !text || g_ascii_string_to_signed(text, 10, 0, INT64_MAX, value, nullptr) ||
           FAIL(error, ERROR_INVALID, "%s must be a whole number", key);
}
