/* Who may call what, how bad requests are answered, and that docs/openapi.json tells the truth. */
#include "cloud/api/request.h"
#include "common/base/files.h"
#include "tests/support/http.h"

#include <sys/stat.h>

static json_t *openapi;
static Cell *cell;

static int set_up(void **state) {
    plant_up(state);
    openapi = json_load_file(SOURCE_DIR "/docs/openapi.json", JSON_REJECT_DUPLICATES, nullptr);
    weldloop("group", "set", "learning.start=on-request");
    publish(good_model(), nullptr);
    cell = started_cell("a<b>\"=1", nullptr);
    weld_some(cell, "nominal", 2, 1);
    await_value("/v1/welds", "status", "\"corrected\"");
    g_autoptr(Model) second = good_model_variant(1);
    await_value("/v1/rollouts", "stage", "\"done\"");
    publish(second, nullptr);
    weldloop("job", "start");
    return 0;
}

static const char *new_token(const char *role) {
    static int count;
    const char *path = scratch(format("token-%d.json", ++count));
    weldloop("token", "create", format("%s-%d", role, count), role, "-o", path);
    g_autoptr(Credentials) credentials = credentials_read_file(path, nullptr);
    return format("%s", credentials->token.text);
}

static const char *new_invitation(const char *valid_s) {
    return json_get_text(weldloop("agent", "invite", "spare", "labeler", "--valid-s", valid_s), "invitation");
}

static const char *secret_of(const char *invitation) {
    g_autoptr(Credentials) credentials = invitation_decode(invitation, nullptr);
    return format("%s", credentials->token.text);
}

static const char *fill(const char *pattern, const char *value) {
    const char *open = strchr(pattern, '{');
    return open ? format("%.*s%s%s", (int)(open - pattern), pattern, value, strchr(pattern, '}') + 1)
                : pattern;
}

static const json_t *operation_of(const Route *route) {
    return json_object_get(json_object_get(json_object_get(openapi, "paths"), route->path),
                           route->body == BODY_NONE ? "get" : "post");
}

/* By our own client, which keeps its connection. A broken body stops an admitted change short of any effect.
 */
static int status_as(Client *client, const Route *route) {
    g_autoptr(GError) error = nullptr;
    g_autoptr(GBytes) body = route->body == BODY_NONE ? nullptr : g_bytes_new_static("{", 1);
    g_autoptr(GBytes) reply = client_request(client, fill(route->path, "1"), body, 60000000, &error);
    if (reply)
        return 200;
    assert_contains(error->message, "(HTTP ");
    return (int)g_ascii_strtoll(strstr(error->message, "(HTTP ") + strlen("(HTTP "), nullptr, 10);
}

static void every_endpoint_admits_only_its_roles(void **) {
    Cell *revoked = enrolled_cell("revoked", nullptr);
    weldloop("agent", "revoke", format("%" PRId64, revoked->predictor.id));
    const char *revoked_admin = new_token("admin");
    weldloop("token", "revoke",
             format("%" PRId64, json_get_integer(first_item(api_get("/v1/tokens")), "id")));
    const struct {
        const char *token;
        const char
            *admitted; /* the roles of the endpoints that it may call; NULL for one that is not known */
    } callers[] = {
        {new_token("admin"), "viewer operator admin"},
        {new_token("operator"), "viewer operator"},
        {new_token("viewer"), "viewer"},
        {token_of(&cell->predictor), "agent"},
        {token_of(&enrolled_cell("other", "other")->labeler), "agent"},
        {secret_of(new_invitation("600")), "invited"},
        {secret_of(new_invitation("0.001")), nullptr},
        {token_of(&revoked->predictor), nullptr},
        {revoked_admin, nullptr},
        {format("%s", secret_token().text), nullptr},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(callers); i++) {
        Credentials credentials = *plant->credentials;
        hex_parse(callers[i].token, &credentials.token);
        g_autoptr(Client) client = client_new(&credentials, nullptr);
        for (const Route *route = routes; route->path; route++) {
            const char *role = json_get_text(operation_of(route), "x-role");
            int status = status_as(client, route);
            bool admitted =
                g_str_equal(role, "nobody") || (callers[i].admitted && strstr(callers[i].admitted, role));
            if (admitted ? status == 401 || status == 403 || status >= 500
                         : status != (callers[i].admitted ? 403 : 401))
                fail_msg("caller %zu got %d from %s %s", i, status, route->method, route->path);
        }
    }
    for (const Route *route = routes; route->path; route++) {
        bool public = g_str_equal(json_get_text(operation_of(route), "x-role"), "nobody");
        assert_int_equal(
            http_request(route->method, fill(route->path, "1"), nullptr, nullptr, nullptr).status,
            public ? 200 : 401);
    }
}

static void an_agent_reads_only_its_own_assignment(void **) {
    const char *path =
        format("/v1/assignment/bundles/%s", json_get_text(api_get("/v1/releases/1"), "bundle"));
    const char *outsider = token_of(&enrolled_cell("outsider", "elsewhere")->predictor);
    assert_int_equal(http_request("GET", path, token_of(&cell->predictor), nullptr, nullptr).status, 200);
    assert_int_equal(http_request("GET", path, outsider, nullptr, nullptr).status, 404);
    assert_int_equal(http_request("GET", path, token_of(&cell->labeler), nullptr, nullptr).status, 404);
    assert_contains(http_request("GET", "/v1/assignment", outsider, nullptr, nullptr).body,
                    "\"assignment\":null");
}

static const char *type_name(const json_t *value) {
    static const char *const names[] = {"object", "array",   "string",  "integer",
                                        "number", "boolean", "boolean", "null"};
    return names[json_typeof(value)];
}

static void check_schema(const json_t *value, const json_t *schema, const char *where) {
    const char *reference = json_get_text(schema, "$ref");
    if (reference)
        schema = json_object_get(json_object_get(json_object_get(openapi, "components"), "schemas"),
                                 strrchr(reference, '/') + 1);
    g_autofree char *types =
        json_object_get(schema, "type") ? json_text(json_object_get(schema, "type")) : nullptr;
    if (types && !strstr(types, type_name(value)) && !(json_is_integer(value) && strstr(types, "number")))
        fail_msg("%s is %s, not %s", where, type_name(value), types);
    json_t *properties = json_object_get(schema, "properties");
    if (properties && json_object_size(value) != json_object_size(properties))
        fail_msg("%s has other members than described: %s", where, json_text(value));
    const char *key = nullptr;
    json_t *member = nullptr;
    json_object_foreach (properties, key, member) {
        assert_non_null(json_object_get(value, key));
        check_schema(json_object_get(value, key), member, format("%s.%s", where, key));
    }
    for (size_t i = 0; json_object_get(schema, "items") && i < json_array_size(value); i++)
        check_schema(json_array_get(value, i), json_object_get(schema, "items"), where);
}

/* A request that succeeds, for the operations that need more than an id. */
static const char *example_body(const char *path) {
    static const char *const examples[][2] = {
        {"/v1/status", "{\"boot\":1}"},
        {"/v1/batches", "\x08\x01"},
        {"/v1/invitations", "{\"cell\":\"c\",\"role\":\"labeler\"}"},
        {"/v1/tokens", "{\"name\":\"n\",\"role\":\"viewer\"}"},
        {"/v1/pins", "{\"cell\":\"revoked-later\"}"},
        {"/v1/welds/{id}/corrections", "{\"stretches\":[{\"state\":null,\"to_s\":1}]}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++)
        if (g_str_equal(examples[i][0], path))
            return examples[i][1];
    return "{}";
}

static void the_openapi_file_describes_the_server(void **) {
    Cell *spare = enrolled_cell("revoked-later", nullptr);
    size_t described = 0;
    size_t checked = 0;
    const char *key = nullptr;
    json_t *methods = nullptr;
    json_object_foreach (json_object_get(openapi, "paths"), key, methods) {
        described += json_object_size(methods);
    }
    for (const Route *route = routes; route->path; route++, described--) {
        const json_t *operation = operation_of(route);
        assert_non_null(operation);
        const json_t *content =
            json_object_get(json_object_get(json_object_get(operation, "responses"), "200"), "content");
        const json_t *schema = json_object_get(json_object_get(content, "application/json"), "schema");
        const char *id = strstr(route->path, "/releases/") || strstr(route->path, "/rollouts/") ||
                                 strstr(route->path, "/tokens/")
                             ? "2"
                         : strstr(route->path, "/agents/") ? "2"
                                                           : "1";
        Reply reply = http_request(route->method, fill(route->path, id),
                                   route->role == ROLE_AGENT ? token_of(&spare->labeler)
                                                             : plant->credentials->token.text,
                                   route->body == BODY_NONE ? nullptr : example_body(route->path), nullptr);
        if (reply.status == 200 && !schema)
            continue;
        g_autoptr(json_t) json = last_line_json(reply.body);
        g_autoptr(json_t) refusal = json_pack("{ss}", "$ref", "#/components/schemas/Error");
        check_schema(json, reply.status == 200 ? schema : refusal, route->path);
        checked += reply.status == 200;
        assert_true(reply.status == 200 || route->body != BODY_NONE || route->role == ROLE_AGENT);
    }
    assert_int_equal(described, 0);
    assert_true(checked >= 32);
}

static void a_bad_request_gets_a_4xx_with_the_reason(void **) {
    const char *agent = token_of(&cell->predictor);
    const char *admin = plant->credentials->token.text;
    g_autofree char *filler = g_strnfill(9 << 20, 'x');
    const char *large = format("@%s", scratch_file("large", filler));
    const struct {
        const char *method, *path, *token, *body, *header;
        int status;
        const char *reason;
    } cases[] = {
        {"POST", "/v1/batches", agent, "\xff\xff\xff", nullptr, 400, "not a well-formed Batch"},
        {"POST", "/v1/batches", agent, "", nullptr, 400, "version 0"},
        {"POST", "/v1/batches", agent, large, nullptr, 413, "the limit here is 8388608 bytes"},
        {"POST", "/v1/batches", agent, large, "Expect:", 413, "too large"},
        {"POST", "/v1/batches", agent, large, "Transfer-Encoding: chunked", 413, "too large"},
        {"POST", "/v1/releases", "wrong", large, nullptr, 401, "unknown"},
        {"POST", "/v1/releases", admin, large, nullptr, 400, "not a weldloop model"},
        {"POST", "/v1/status", agent, "{\"boot\":1,\"assignment\":\"x\"}", nullptr, 400,
         "assignment must be a whole number"},
        {"POST", "/v1/jobs", admin, "{", nullptr, 400, "bad JSON"},
        {"POST", "/v1/jobs", admin, "{\"grup\":\"x\"}", nullptr, 400, "grup"},
        {"POST", "/v1/lines", admin, "{\"settings\":[\"rollout.mood=direct\"]}", nullptr, 400, "no setting"},
        {"POST", "/v1/invitations", admin, "{\"cell\":\"a\\nb\",\"role\":\"labeler\"}", nullptr, 400,
         "control characters"},
        {"POST", "/v1/rollbacks", admin, "{}", nullptr, 400, "name a cell, a group"},
        {"GET", "/v1/welds?colour=red", admin, nullptr, nullptr, 400, "no filter"},
        {"GET", "/v1/welds?limit=0", admin, nullptr, nullptr, 400, "limit"},
        {"GET", "/v1/welds?before=x", admin, nullptr, nullptr, 400, "invalid input"},
        {"GET", "/v1/welds?cell=%ff", admin, nullptr, nullptr, 400, "UTF-8"},
        {"GET", "/v1/welds/99999999999999999999", admin, nullptr, nullptr, 404, "there is no weld"},
        {"GET", "/v2/welds", admin, nullptr, nullptr, 404, "no such path"},
        {"DELETE", "/v1/audit", admin, nullptr, nullptr, 405, "method"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Reply reply =
            http_request(cases[i].method, cases[i].path, cases[i].token, cases[i].body, cases[i].header);
        assert_contains(reply.body, cases[i].reason);
        assert_int_equal(reply.status, cases[i].status);
    }
    assert_int_equal(
        json_array_size(json_object_get(api_get("/v1/welds?cell=%27%20OR%20%27%27%3D%27"), "items")), 0);
}

static void an_invitation_works_once_and_secrets_stay_private(void **) {
    const char *invitation = new_invitation("600");
    const char *file = scratch_file("invitation", invitation);
    assert_contains(run_program("weldloop-edge", "enrol", "--data", scratch("device"), invitation).err,
                    "other users can see arguments");
    assert_contains(run_successfully("weldloop-edge", "enrol", "--data", scratch("device"), file),
                    "labeler agent of cell spare");
    assert_contains(run_program("weldloop-edge", "enrol", "--data", scratch("device-2"), file).err,
                    "used up");
    assert_contains(run_program("weldloop-edge", "enrol", "--data",
                                enrolled_cell("taken", nullptr)->predictor.folder, file)
                        .err,
                    "belongs to the predictor of cell taken");
    assert_contains(run_program("weldloop-edge", "predictor", "--data", scratch("device")).err,
                    "not enrolled as a predictor");

    const char *private_paths[] = {scratch("device/credentials.json"),
                                   format("%s/operator.json", plant->data),
                                   format("%s/keys", plant->data),
                                   format("%s/keys/signing.json", plant->data),
                                   format("%s/keys/authority.pem", plant->data),
                                   format("%s/postgres", plant->data)};
    for (size_t i = 0; i < G_N_ELEMENTS(private_paths); i++) {
        struct stat status;
        assert_int_equal(stat(private_paths[i], &status), 0);
        assert_int_equal(status.st_mode & 077, 0);
    }
    const char *secrets[] = {plant->credentials->token.text, token_of(&cell->predictor),
                             secret_of(invitation)};
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++) {
        /* The database's files, and every log. */
        Output found = run_program("grep", "-rlF", "--exclude=*.json", "--exclude=*.invitation", secrets[i],
                                   plant->folder);
        assert_string_equal(found.out, "");
    }
    assert_contains(run_program("grep", "-rlF", secrets[0], plant->folder).out, ".json");
}

static void revocation_ends_a_held_poll_and_the_cell_keeps_predicting(void **) {
    Cell *doomed = started_cell("doomed", nullptr);
    await_value(agent_path(&doomed->predictor), "running_release", "1");
    weldloop("agent", "revoke", format("%" PRId64, doomed->predictor.id));
    await_log(doomed->predictor.process, "update: the token is unknown, used up, expired or revoked");
    Score score = weld_some(doomed, "nominal", 2, 1);
    assert_true(score_frame_count(&score) > 0);
    assert_int_equal(json_get_integer(api_get(agent_path(&doomed->predictor)), "stored_records"), 0);
}

static void lists_come_in_pages_and_the_audit_log_only_grows(void **) {
    int64_t listed = 0;
    const char *path = "/v1/audit?limit=3";
    for (bool more = true; more;) {
        json_t *page = api_get(path);
        listed += (int64_t)json_array_size(json_object_get(page, "items"));
        more = json_get_integer(page, "next");
        path = format("/v1/audit?limit=3&before=%" PRId64, json_get_integer(page, "next"));
    }
    assert_true(listed > 6);
    assert_int_equal(listed, sql_number("SELECT count(*) FROM audit"));
    assert_contains(run_successfully("weldloop", "audit", "--actor", "admin"), "publish release");
    for (const Route *route = routes; route->path; route++)
        assert_int_equal(route->deed != nullptr, route->body != BODY_NONE && route->role != ROLE_AGENT);
    assert_contains(sql_error("DELETE FROM audit"), "never changes");
    assert_contains(sql_error("UPDATE bundles SET body = ''"), "never changes");
    assert_contains(sql_error("UPDATE releases SET parent = NULL"), "never changes");
}

static void metrics_quote_a_cells_name(void **) {
    const char *metrics =
        http_request("GET", "/metrics", plant->credentials->token.text, nullptr, nullptr).body;
    assert_contains(metrics, "weldloop_agent_online{cell=\"a<b>\\\"=1\",role=\"predictor\"");
    assert_contains(metrics,
                    format("weldloop_stored_records_total %" PRId64 "\n", 2 * cell->predictor.records_sent));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metrics_quote_a_cells_name),
        cmocka_unit_test(every_endpoint_admits_only_its_roles),
        cmocka_unit_test(an_agent_reads_only_its_own_assignment),
        cmocka_unit_test(a_bad_request_gets_a_4xx_with_the_reason),
        cmocka_unit_test(an_invitation_works_once_and_secrets_stay_private),
        cmocka_unit_test(revocation_ends_a_held_poll_and_the_cell_keeps_predicting),
        cmocka_unit_test(lists_come_in_pages_and_the_audit_log_only_grows),
        cmocka_unit_test(the_openapi_file_describes_the_server),
    };
    return cmocka_run_group_tests(tests, set_up, plant_down);
}
