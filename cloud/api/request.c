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
        return g_str_equal(pattern, path) ? g_strdup("") : NULL;
    size_t length =
        strspn(path + fixed, g_str_has_prefix(pattern + fixed, "{id}") ? "0123456789" : "0123456789abcdef");
    return length > 0 && g_str_equal(strchr(pattern, '}') + 1, path + fixed + length)
               ? g_strndup(path + fixed, length)
               : NULL;
}

int route_find(const char *method, const char *path, Request *request) {
    int status = NOT_FOUND;
    for (const Route *route = routes; route->path; route++) {
        g_autofree char *segment = match(route->path, path);
        if (segment && g_str_equal(route->method, method)) {
            request->route = route;
            request->id = g_ascii_strtoll(segment, NULL, 10);
            request->segment = g_steal_pointer(&segment);
            return OK;
        }
        status = segment ? NOT_ALLOWED : status;
    }
    return status;
}

static int status_of(const GError *error) {
    static const int statuses[] = {
        [ERROR_INVALID] = BAD_REQUEST, [ERROR_TOO_LARGE] = TOO_LARGE, [ERROR_DENIED] = FORBIDDEN,
        [ERROR_NOT_FOUND] = NOT_FOUND, [ERROR_CONFLICT] = CONFLICT,   [ERROR_UNAVAILABLE] = UNAVAILABLE};
    return error->domain == WELDLOOP_ERROR ? statuses[error->code] : UNAVAILABLE;
}

int request_admit(Request *request, const Hex *secret_hash, GError **error) {
    Role needed = request->route->role;
    if (needed == ROLE_NOBODY)
        return OK;
    if (!access_identify(request->db, secret_hash, &request->caller, error))
        return UNAVAILABLE;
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

static json_t *handle_change(Request *request, GError **error) {
    g_autoptr(Transaction) transaction = transaction_begin(request->db, error);
    g_autoptr(json_t) reply = transaction ? request->route->handler(request, error) : NULL;
    if (!reply)
        return NULL;
    /* Requests carry no secrets. Replies may, so only their id is noted. */

    g_autoptr(json_t) detail = json_pack("{sO* sO* sO*}", "id", json_object_get(reply, "id"), "query",
                                         json_object_size(request->query) ? request->query : NULL, "body",
                                         json_object_size(request->json) ? request->json : NULL);
    return audit_add(request->db, request->caller.name, request->route->deed, detail, error) &&
                   transaction_commit(transaction, error)
               ? g_steal_pointer(&reply)
               : NULL;
}

int request_handle(Request *request, json_t **reply, GError **error) {
    const Route *route = request->route;
    if (route->body == BODY_JSON) {
        request->json =
            g_bytes_get_size(request->body) ? json_parse_bytes(request->body, error) : json_object();
        if (!request->json || !json_read(request->json, error, "{}"))
            return BAD_REQUEST;
    }
    *reply = route->deed ? handle_change(request, error) : route->handler(request, error);
    return *reply ? OK : status_of(*error);
}

bool request_integer(const Request *request, const char *key, int64_t fallback, int64_t *value,
                     GError **error) {
    const char *text = json_get_text(request->query, key);
    *value = fallback;
    return !text || g_ascii_string_to_signed(text, 10, 0, INT64_MAX, value, NULL) ||
           FAIL(error, ERROR_INVALID, "%s must be a whole number", key);
}
