/* Every endpoint, and every command that calls one: on a new plant with one cell and welds of 1.5 s, and then
 * with 1,000 cells, 100,000 welds and a weld of an hour. The endpoints that change something are timed
 * through their commands. */
#include "cloud/api/request.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/wire/batch.h"
#include "tests/support/crowd.h"
#include "tests/support/easy_process.h"
#include "tests/support/past.h"
#include "tests/support/usage.h"

#include <signal.h>

enum { CELLS = 1000, WELDS = 100000, HOUR_CHUNKS = 3600 * MIMIC_CHUNKS_A_SECOND };

/* By name, a list of milliseconds: small, then large. */
static json_t *times;

static void note(const char *name, double ms) {
    if (!json_object_get(times, name))
        json_object_set_new(times, name, json_array());
    json_array_append_new(json_object_get(times, name), json_real(round(10 * ms) / 10));
}

static double ms_since(int64_t start_us) {
    return (double)(clock_steady_us() - start_us) / US_PER_MS;
}

#define command(name, ...) time_command(name, (const char *[]){__VA_ARGS__, nullptr})
static void time_command(const char *name, const char *const *arguments) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(GStrv) words = g_strsplit(name, " ", -1);
    g_strv_builder_addv(builder, (const char **)words);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) line = g_strv_builder_end(builder);
    int64_t start_us = clock_steady_us();
    Output output = run_arguments((const char *const *)line);
    note(name, ms_since(start_us));
    /* The doctor's status says whether it has found anything. */
    if (!g_str_has_suffix(name, "doctor"))
        check_success(output, __FILE__, __LINE__);
}

static const char *newest(const char *table) {
    return sql(format("SELECT max(id) FROM %s", table));
}

static void time_reads(const char *weld) {
    for (const Route *route = routes; route->path; route++) {
        if (route->body != BODY_NONE || route->role == ROLE_AGENT)
            continue;
        g_autoptr(GString) path = g_string_new(route->path);
        g_string_replace(path, "{id}",
                         strstr(path->str, "/welds/")      ? weld
                         : strstr(path->str, "/releases/") ? "2"
                                                           : "1",
                         1);
        note(format("GET %s", route->path), time_get(path->str));
    }
    note("GET /v1/cells?limit=1000", time_get("/v1/cells?limit=1000"));
    const char *const listed[] = {"agent", "token", "group", "release", "job", "rollout", "data"};
    for (size_t i = 0; i < G_N_ELEMENTS(listed); i++)
        command(format("weldloop %s list", listed[i]), "--limit", "1000");
    const char *const shown[] = {"agent", "release", "job", "rollout"};
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
        command(format("weldloop %s show", shown[i]), "1");
    command("weldloop audit", "--limit", "1000");
    command("weldloop release compare", "2");
    command("weldloop release download", "2", "-o", scratch("downloaded.model"));
    command("weldloop doctor", "--json");
}

static void time_welds(const char *weld) {
    command("weldloop data show", weld);
    command("weldloop data export", weld, "-o", scratch("exported.csv"));
    command("weldloop data import", scratch("exported.csv"));
    command("weldloop data correct", weld, "unknown", "--to-s", "0.5");
    command("weldloop data inspect", weld,
            scratch_file("inspection.csv", "from_mm,to_mm,state\n1,2,unknown\n"));
    command("weldloop data exclude", weld);
    command("weldloop data include", weld);
}

static void time_access(const char *size) {
    command("weldloop token create", size, "viewer", "-o", scratch(format("%s.json", size)));
    command("weldloop token revoke", newest("tokens"));
    command("weldloop agent invite", size, "labeler");
    command("weldloop-edge enrol", "--data", scratch(size),
            scratch_file("invitation",
                         json_get_text(weldloop("agent", "invite", size, "labeler"), "invitation")));
    command("weldloop-edge doctor", "--data", scratch(size));
    command("weldloop agent revoke", newest("agents"));
}

static void time_steering(int variant) {
    g_autoptr(Model) model = model_copy(easy_model());
    json_object_set_new(model->lineage, "variant", json_integer(variant));
    assert_succeeds(model_write_file(model, scratch("variant.model"), &error));
    command("weldloop group set", "rollout.mode=approved");
    command("weldloop release publish", scratch("variant.model"));
    const char *const steps[] = {"pause", "resume", "approve", "abort"};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        command(format("weldloop rollout %s", steps[i]), newest("rollouts"));
    command("weldloop rollout start", newest("releases"));
    command("weldloop rollback", "--fleet");
    command("weldloop pin", "cell-0");
    command("weldloop unpin", "cell-0");
    command("weldloop job schedule", "0");
    command("weldloop job start", "--group", "default");
    command("weldloop job cancel", newest("jobs"));
    command("weldloop job retry", newest("jobs"));
    weldloop("job", "cancel", newest("jobs"));
}

static void time_request(Client *client, const char *name, const char *path, GBytes *body) {
    g_autoptr(GBytes) sent = body;
    g_autoptr(GBytes) reply = nullptr;
    int64_t start_us = clock_steady_us();
    assert_succeeds(reply = client_request(client, path, sent, 60 * US_PER_S, &error));
    note(name, ms_since(start_us));
}

static void time_agent(Mimic *mimic, size_t chunks) {
    g_autoptr(Client) client = client_new(&mimic->credentials, nullptr);
    g_bytes_unref(client_request(client, "/healthz", nullptr, US_PER_S, nullptr));
    time_request(client, "POST /v1/status", "/v1/status", mimic_status(mimic));
    time_request(client, "POST /v1/batches", "/v1/batches", mimic_next_batch(mimic, chunks, SIZE_MAX));
    time_request(client, "GET /v1/assignment", "/v1/assignment", nullptr);
    time_request(client, "GET /v1/assignment/bundles/{hash}",
                 format("/v1/assignment/bundles/%s", sql("SELECT bundle FROM releases WHERE id = 1")),
                 nullptr);
}

/* The mimic's next welds, as one. */
static void upload_hour(Mimic *mimic) {
    g_autoptr(Client) client = client_new(&mimic->credentials, nullptr);
    for (size_t sent = 0; sent < HOUR_CHUNKS;) {
        g_autoptr(GArray) batch = batch_new();
        while (batch->len < BATCH_MOST_ENTRIES) {
            g_autoptr(Chunk) chunk = mimic_next_chunk(mimic);
            chunk->head.run = INT32_MAX;
            chunk->head.last = ++sent == HOUR_CHUNKS;
            g_strlcpy(chunk->head.weld, "hour", NAME_SIZE);
            g_array_append_vals(batch, &(BatchEntry){chunk_encode(chunk)}, 1);
        }
        g_autoptr(GBytes) body = batch_encode(batch);
        g_autoptr(GBytes) receipt = nullptr;
        assert_succeeds(receipt = client_request(client, "/v1/batches", body, 60 * US_PER_S, &error));
    }
}

/* Returns the weld's id, with labels, and with the trainer stopped again. */
static const char *add_hour_long_weld(void) {
    g_autoptr(GArray) mimics = crowd_enrol(1);
    upload_hour(&g_array_index(mimics, Mimic, 1));
    upload_hour(&g_array_index(mimics, Mimic, 0));
    assert_succeeds(process_start(plant->trainer, &error));
    const char *weld = id_of(await_value("/v1/welds?name=hour", "status", "\"corrected\""));
    process_stop(plant->trainer, SIGTERM);
    return weld;
}

static double time_all(bool large, const char *weld) {
    g_autoptr(GArray) mimics = crowd_enrol(1);
    time_steering(large);
    time_reads(weld);
    time_welds(weld);
    time_access(large ? "large" : "small");
    time_agent(&g_array_index(mimics, Mimic, 0), large ? BATCH_MOST_ENTRIES : MIMIC_CHUNKS_A_SECOND);
    return usage_peak_mb(plant->server->pid);
}

int main(void) {
    times = json_object();
    plant_up(nullptr);
    past_begin();
    process_stop(plant->trainer, SIGTERM);
    double small_mb = time_all(false, sql("SELECT max(id) FROM welds"));
    fprintf(stderr, "Filling the database.\n");
    const char *weld = add_hour_long_weld();
    past_add_cells(CELLS);
    past_add_welds(WELDS, false);
    double large_mb = time_all(true, weld);
    json_print(json_pack("{s[ff] so}", "server_mb", small_mb, large_mb, "ms", times));
    return plant_down(nullptr);
}
