/* The server's handlers on a private PostgreSQL, without HTTP. An input is "METHOD PATH[?QUERY]", a line
 * break and the body. Its caller has the role that the route needs, and its changes are rolled back. */
#include "cloud/api/request.h"
#include "cloud/store/cluster.h"
#include "common/base/clock.h"
#include "common/tasks/melt_pool/records.h"
#include "tests/fuzz/target.h"
#include "tests/support/tiny_models.h"

enum { OK = 200, SERVER_ERROR = 500 };

static Cluster *cluster;
static Db *db;
static Keys *keys;

static json_t *parse_query(const char *text) {
    json_t *query = json_object();
    g_auto(GStrv) pairs = g_strsplit(text, "&", -1);
    for (GStrv pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        if (*parts)
            json_object_set_new(query, parts[0], json_string(parts[1] ? parts[1] : ""));
    }
    return query;
}

/* Each role's secret is its name. Since the database is well, nothing may be blamed on it. */
static bool handle(Request *request, GError **error) {
    request->caller.hash =
        digest_text(role_names[request->route->role >= ROLE_VIEWER ? ROLE_ADMIN : request->route->role]);
    requests_admit(db, &request, 1);
    requests_handle(&request, 1);
    if (request->status >= SERVER_ERROR)
        g_error("status %d: %s", request->status, request->error->message);
    if (request->error)
        g_propagate_error(error, g_steal_pointer(&request->error));
    else if (!request->raw_reply)
        g_bytes_unref(json_bytes(request->reply));
    for (GBytes *piece; request->stream.next && (piece = request->stream.next(request->stream.state));)
        g_bytes_unref(piece);
    bool served = request->status == OK;
    /* These two stay the caller's. */
    json_incref(request->query);
    g_bytes_ref(request->body);
    request_clear(request);
    return served;
}

static bool serve(GBytes *input, GError **error) {
    static Counters counters;
    size_t size = 0;
    const char *text = g_bytes_get_data(input, &size);
    const char *end = size ? memchr(text, '\n', size) : nullptr;
    if (!end)
        return FAIL(error, ERROR_INVALID, "no request line");
    g_autofree char *line = g_strndup(text, end - text);
    g_auto(GStrv) words = g_strsplit_set(line, " ?", 3);
    if (g_strv_length(words) < 2)
        return FAIL(error, ERROR_INVALID, "no path");
    g_autoptr(json_t) query = parse_query(words[2] ? words[2] : "");
    g_autoptr(GBytes) body = g_bytes_new(end + 1, text + size - (end + 1));
    Request request = {.db = db,
                       .keys = keys,
                       .url = "https://localhost",
                       .counters = &counters,
                       .query = query,
                       .body = body};
    return route_find(words[0], words[1], &request) == OK ? handle(&request, error)
                                                          : FAIL(error, ERROR_NOT_FOUND, "no such route");
}

static bool serve_and_forget(GBytes *input, GError **error) {
    g_autoptr(Transaction) transaction = transaction_begin(db, error);
    g_assert(transaction);
    return serve(input, error);
}

static GBytes *with_body(const char *line, GBytes *body) {
    GString *text = g_string_append_c(g_string_new(line), '\n');
    return g_string_free_to_bytes(
        g_string_append_len(text, g_bytes_get_data(body, nullptr), (gssize)g_bytes_get_size(body)));
}

static const char *weld_import_request(uint64_t run) {
    g_autoptr(GBytes) chunk = tiny_chunk(run);
    g_autofree char *encoded = g_base64_encode(g_bytes_get_data(chunk, nullptr), g_bytes_get_size(chunk));
    return format(
        "POST /v1/welds\n{\"chunk\":\"%s\",\"labels\":[[0,\"quasistable\"],[1,null]],\"reserve\":true}",
        encoded);
}

static void invite(const char *cell, const Hex *secret) {
    g_autoptr(Line) line = line_find(db, nullptr, MELT_POOL_TASK, true, nullptr);
    json_decref(
        invitation_add(db, &(Invitation){line->id, cell, PREDICTOR_ROLE, true, 86400}, secret, nullptr));
}

/* A release, an agent, a weld and a job, each with the id 1. */
static void fill_database(void) {
    const Hex admin = digest_text(role_names[ROLE_ADMIN]), agent = digest_text(role_names[ROLE_AGENT]),
              invited = digest_text(role_names[ROLE_INVITED]), used = digest_text("used");
    json_decref(token_add(db, "admin", ROLE_ADMIN, &admin, nullptr));
    invite("c1", &used);
    invite("c2", &invited);
    json_decref(agent_enrol(db, &used, &agent, nullptr));
    g_autoptr(GPtrArray) requests = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GBytes) batch = tiny_batch(1);
    g_ptr_array_add(requests, with_body("POST /v1/releases", tiny_model_file(MELT_POOL_TASK)));
    g_ptr_array_add(requests, with_body("POST /v1/batches", batch));
    sow_text(requests, weld_import_request(1));
    sow_text(requests, "POST /v1/jobs\n{}");
    for (size_t i = 0; i < requests->len; i++)
        assert_succeeds(serve(requests->pdata[i], &error));
}

static void start(void) {
    const char *folder = scratch("server");
    assert_succeeds(keys_prepare(scratch("keys"), (const char *[]){"localhost", nullptr}, &error));
    assert_succeeds((keys = keys_load(scratch("keys"), &error)));
    assert_succeeds((cluster = cluster_start(folder, &error)));
    g_autofree char *conninfo = cluster_conninfo(folder, nullptr);
    db = db_new(conninfo, nullptr);
    assert_succeeds(db_await(db, 120 * US_PER_S, &error) && db_migrate(db, &error));
    fill_database();
}

static void stop(void) {
    db_free(db);
    cluster_stop(cluster);
    keys_unref(keys);
}

static void sow(GPtrArray *seeds) {
    static const char *const requests[] = {
        "POST /v1/status\n{\"boot\":1,\"assignment\":1,\"waiting_records\":2,\"faults\":[\"x\"],\"blocked\":{}}",
        "POST /v1/invitations\n{\"cell\":\"c3\",\"role\":\"labeler\",\"group\":\"g\",\"valid_s\":60}",
        "POST /v1/tokens\n{\"name\":\"n\",\"role\":\"viewer\"}",
        "POST /v1/agents/1/revoke\n",
        "POST /v1/lines\n{\"group\":\"g\",\"create\":true,\"settings\":[\"rollout.mode=direct\"]}",
        "POST /v1/jobs\n{\"task\":\"field\",\"settings\":[\"round.steps=5\"]}",
        "POST /v1/jobs/1/cancel\n",
        "POST /v1/pins\n{\"cell\":\"c1\",\"release\":1,\"force\":true}",
        "POST /v1/welds/1/exclude\n",
        "GET /v1/assignment?after=0&wait_s=1&generation=1\n",
        "GET /v1/cells\n",
        "GET /v1/cells/1\n",
        "GET /v1/agents?limit=5&before=9\n",
        "GET /v1/agents/1/samples\n",
        "GET /v1/welds?condition=flat&cell=c1&limit=10\n",
        "GET /v1/welds/1/records\n",
        "GET /v1/welds/1/samples\n",
        "GET /v1/releases/1/comparison?with=1\n",
        "GET /metrics\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
        sow_text(seeds, requests[i]);
    g_autoptr(GBytes) batch = tiny_batch(2);
    g_ptr_array_add(seeds, with_body("POST /v1/batches", batch));
    sow_text(seeds, weld_import_request(2));
    sow_text(seeds, format("POST /v1/enrolment\n{\"token_hash\":\"%s\"}", digest_text("").text));
}

const Target api_target = {"api", serve_and_forget, sow, start, stop};
