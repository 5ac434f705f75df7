/* Input past a limit is refused, and a client that floods, dawdles or talks nonsense harms only itself. The
 * server runs with few descriptors, and under a cap on its memory. */
#include "cloud/api/guard.h"
#include "cloud/api/request.h"
#include "cloud/store/cluster.h"
#include "cloud/store/query.h"
#include "common/base/clock.h"
#include "common/wire/batch.h"
#include "tests/support/crowd.h"
#include "tests/support/footprint.h"
#include "tests/support/usage.h"
#include "tests/support/wires.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { DESCRIPTORS = 400, SPARE_MEMORY_MB = 1024 };

static GArray *mimics;
static GPtrArray *wires;

/* Beyond what it has mapped already, which under a sanitizer is vast. */
static void cap_memory(pid_t pid) {
    rlim_t bytes = ((rlim_t)status_number(pid, "VmData:") << 10) + ((rlim_t)SPARE_MEMORY_MB << 20);
    assert_int_equal(prlimit(pid, RLIMIT_DATA, &(struct rlimit){bytes, bytes}, nullptr), 0);
}

static int set_up(void **state) {
    plant_prepared(state);
    g_ptr_array_insert(plant->server->arguments, 0, g_find_program_in_path("prlimit"));
    g_ptr_array_insert(plant->server->arguments, 1, g_strdup_printf("--nofile=%d", DESCRIPTORS));
    process_add(plant->server, "--agent-gb", "0.02", nullptr);
    assert_succeeds(plant_start_server(plant, &error));
    cap_memory(plant->server->pid);
    weldloop("group", "set", "learning.start=on-request");
    publish(good_model(), nullptr);
    mimics = crowd_enrol(80);
    wires = g_ptr_array_new_with_free_func((GDestroyNotify)wire_close);
    return 0;
}

static int hang_up(void **) {
    g_ptr_array_set_size(wires, 0);
    process_stop(plant->trainer, SIGTERM);
    return 0;
}

static Wire *dial(bool greet) {
    g_ptr_array_add(wires, wire_open(greet));
    return wires->pdata[wires->len - 1];
}

/* Its cell's labeler is the next in memory. */
static Mimic *new_predictor(void) {
    static size_t cells;
    assert_true(2 * cells < mimics->len);
    return &g_array_index(mimics, Mimic, 2 * cells++);
}

/* Takes the body. */
static int ask(Wire *wire, const Hex *token, const char *path, GBytes *body) {
    g_autoptr(GBytes) taken = body;
    return wire_send(wire, path, token, taken) ? wire_await(wire) : -1;
}

static int upload(Wire *wire, Mimic *mimic, size_t chunks) {
    return ask(wire, &mimic->credentials.token, "/v1/batches", mimic_next_batch(mimic, chunks, SIZE_MAX));
}

static void expect_served(Wire *wire, Mimic *mimic) {
    assert_int_equal(ask(wire, &mimic->credentials.token, "/v1/status", mimic_status(mimic)), 200);
    assert_int_equal(upload(wire, mimic, MIMIC_CHUNKS_A_SECOND), 200);
    assert_contains(wire->reply->str, "\"stored\":5");
    assert_int_equal(ask(wire, &mimic->credentials.token, "/v1/assignment", nullptr), 200);
}

/* Sends no more than the head. Returns 100 if the server wants the body. */
static int announce(Wire *wire, const Hex *token, const char *path, size_t bytes) {
    const char *head = format("POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"
                              "Expect: 100-continue\r\nContent-Length: %zu\r\n\r\n",
                              path, token->text, bytes);
    assert_true(wire_write(wire, head, strlen(head)));
    return wire_await(wire);
}

static GBytes *repeated(const char *start, const char *piece, size_t piece_bytes, size_t count) {
    GString *text = g_string_new(start);
    while (count-- > 0)
        g_string_append_len(text, piece, (gssize)piece_bytes);
    return g_string_free_to_bytes(text);
}

static void every_body_has_a_limit_that_is_kept_before_it_is_read(void **) {
    const Hex *token = &plant->credentials->token;
    for (const Route *route = routes; route->path; route++) {
        g_autoptr(GString) path = g_string_new(route->path);
        g_string_replace(path, "{id}", "1", 1);
        if (route->body == BODY_NONE)
            continue;
        Wire *wire = dial(true);
        assert_int_equal(announce(wire, token, path->str, route->most_bytes + 1), 413);
        assert_contains(wire->reply->str, format("the limit here is %zu bytes", route->most_bytes));
    }
    g_autofree char *endless = g_strnfill(100000, 'x');
    int status = ask(dial(true), token, format("/v1/welds?name=%s", endless), nullptr);
    assert_true(status == 414 || status == -1);
}

static void a_small_body_cannot_unpack_to_a_large_one(void **) {
    const Hex *admin = &plant->credentials->token;
    const Hex *agent = &new_predictor()->credentials.token;
    const struct {
        const Hex *token;
        const char *path;
        GBytes *body;
        int status;
        const char *reason;
    } cases[] = {
        {agent, "/v1/batches", repeated("\x08\x01", "\x12", 2, 4000000), 400, "not a well-formed Batch"},
        {agent, "/v1/batches", repeated("\x08\x01", "\x12", 2, BATCH_MOST_ENTRIES + 1), 413,
         "the limit is 1000"},
        {agent, "/v1/status", repeated("", "[", 1, 60000), 400, "depth"},
        {admin, "/v1/welds", repeated("[", "{},{},{},{},", 12, 2000000), 413, "too many spans"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Wire *wire = dial(true);
        assert_int_equal(ask(wire, cases[i].token, cases[i].path, cases[i].body), cases[i].status);
        assert_contains(wire->reply->str, cases[i].reason);
    }
}

static void idle_and_dawdling_strangers_make_way_for_agents(void **) {
    static const char half_a_head[] = "POST /v1/status HTTP/1.1\r\nHost: loc";
    Mimic *mimic = new_predictor();
    Wire *earlier = dial(true);
    expect_served(earlier, mimic);
    Wire *dawdler = dial(true);
    assert_true(wire_write(dawdler, half_a_head, strlen(half_a_head)));
    for (size_t i = 0; i < 2 * (size_t)DESCRIPTORS; i++)
        dial(false);
    expect_served(dial(true), new_predictor());
    expect_served(earlier, mimic);
    assert_int_equal(wire_await(dawdler), -1);
}

/* A server that spins takes a whole core, and one that naps a fiftieth. */
static void half_a_handshake_does_not_keep_the_server_busy(void **) {
    static const char start_of_hello[] = "\x16\x03\x01\x02\x00\x01";
    assert_int_equal(write(dial(false)->socket, start_of_hello, 6), 6);
    expect_served(dial(true), new_predictor());
    const double before_s = usage_cpu_s(plant->server->pid);
    g_usleep(US_PER_S);
    assert_between(usage_cpu_s(plant->server->pid) - before_s, 0, 0.25);
}

static void an_agent_that_hoards_connections_loses_only_its_own(void **) {
    Mimic *hoarder = new_predictor();
    Mimic *other = new_predictor();
    Wire *earlier = dial(true);
    expect_served(earlier, other);
    for (size_t i = 0; i < DESCRIPTORS; i++)
        assert_true(wire_send(dial(true), format("/v1/assignment?after=%" PRId64 "&wait_s=50", INT64_MAX),
                              &hoarder->credentials.token, nullptr));
    assert_between((double)footprint_of(plant->server->pid).descriptors, 0, DESCRIPTORS / 2.0);
    expect_served(earlier, other);
    expect_served(dial(true), new_predictor());
}

/* Until the connection is freed. */
static Db *lock(const char *statement) {
    g_autofree char *conninfo = cluster_conninfo(plant->data, nullptr);
    Db *db = db_new(conninfo, nullptr);
    assert_succeeds(db_run_script(db, &error, format("BEGIN; %s", statement)));
    return db;
}

static void await_blocked(int queries) {
    await_sql(format("(SELECT count(*) FROM pg_locks WHERE NOT granted) >= %d", queries));
}

static void peoples_slow_queries_do_not_hold_agents_up(void **) {
    enum { READERS = 20 };
    Db *table = lock("LOCK TABLE audit");
    for (size_t i = 0; i < READERS; i++)
        assert_true(wire_send(dial(true), "/v1/audit", &plant->credentials->token, nullptr));
    await_blocked(4);
    expect_served(dial(true), new_predictor());
    assert_int_equal(upload(dial(true), new_predictor(), 100), 200);
    db_free(table);
    for (size_t i = 0; i < READERS; i++)
        assert_int_equal(wire_await(wires->pdata[i]), 200);
}

static void a_flood_of_requests_is_turned_away(void **) {
    const Hex *token = &new_predictor()->credentials.token;
    Wire *wire = dial(true);
    int status = ask(wire, token, "/v1/assignment", nullptr);
    size_t served = 0;
    for (; status == 200 && served < 20000; served++)
        status = ask(wire, token, "/healthz", nullptr);
    assert_int_equal(status, 429);
    assert_true(served >= 2000);
    assert_contains(wire->reply->str, "200 a second");
    expect_served(dial(true), new_predictor());
}

static void a_flood_of_records_ends_at_the_days_allowance(void **) {
    Mimic *flooder = new_predictor();
    Wire *wire = dial(true);
    for (size_t batches = 0; upload(wire, flooder, BATCH_MOST_ENTRIES) == 200;)
        assert_true(++batches < 8);
    assert_contains(wire->reply->str, "0.02 GB");
    assert_int_equal(ask(wire, &flooder->credentials.token, "/v1/status", mimic_status(flooder)), 200);
    expect_served(dial(true), new_predictor());
}

static void a_flood_of_welds_ends_at_the_days_allowance(void **) {
    const Caller agent = {.role = ROLE_AGENT, .hash = digest_text("token")};
    Guard *guard = guard_new(DESCRIPTORS, 10);
    Visitor *visitor = guard_arrive(guard, -1);
    guard_recognise(visitor, &agent);
    guard_count_upload(visitor, 1000, 99999);
    assert_succeeds(guard_count_request(visitor, &agent.hash, true, &error));
    guard_count_upload(visitor, 1000, BATCH_MOST_ENTRIES);
    assert_fails(guard_count_request(visitor, &agent.hash, true, &error), "100000 welds a day");
    assert_succeeds(guard_count_request(visitor, &agent.hash, false, &error));
    guard_leave(visitor);
    guard_free(guard);
}

static void large_bodies_that_never_come_hold_bounded_memory(void **) {
    const Hex *first = &new_predictor()->credentials.token;
    const int expected[] = {100, 100, 429};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_int_equal(announce(dial(true), first, "/v1/batches", BATCH_MOST_BYTES), expected[i]);
    assert_int_equal(upload(dial(true), new_predictor(), 100), 200);

    size_t waiting = 2;
    while (announce(dial(true), &new_predictor()->credentials.token, "/v1/batches", BATCH_MOST_BYTES) == 100)
        waiting++;
    assert_int_equal(waiting, 256 / 8);
    expect_served(dial(true), new_predictor());
    assert_int_equal(announce(dial(true), &plant->credentials->token, "/v1/releases", 100 << 20), 100);
}

static void a_batch_that_the_database_refuses_fails_alone(void **) {
    enum { SENDERS = 8, BAD = 5 };
    Mimic *senders[SENDERS];
    for (size_t i = 0; i < SENDERS; i++)
        senders[i] = new_predictor();
    sql(format("ALTER TABLE runs ADD CHECK (agent_id <> %" PRId64 ")", senders[BAD]->id));
    /* The first two keep the lane's threads waiting, so that the rest become one group. */
    Db *table = lock("LOCK TABLE stored");
    for (size_t i = 0; i < SENDERS; i++) {
        g_autoptr(GBytes) batch = mimic_next_batch(senders[i], 1, SIZE_MAX);
        assert_true(wire_send(dial(true), "/v1/batches", &senders[i]->credentials.token, batch));
        await_blocked(MIN((int)i + 1, 2));
    }
    db_free(table);
    for (size_t i = 0; i < SENDERS; i++) {
        assert_int_equal(wire_await(wires->pdata[i]), i == BAD ? 409 : 200);
        assert_int_equal(
            sql_number(format("SELECT count(*) FROM records WHERE agent_id = %" PRId64, senders[i]->id)),
            i == BAD ? 0 : MIMIC_CHUNK_RECORDS);
    }
}

static void statuses_give_way_to_whoever_holds_an_agents_row(void **) {
    enum { SENDERS = 6 };
    g_autoptr(GArray) senders = crowd_enrol(SENDERS / 2);
    Mimic *first = &g_array_index(senders, Mimic, 0);
    Db *table = lock("LOCK TABLE agents IN SHARE MODE");
    Db *row = lock(format("SELECT FROM agents WHERE id = %" PRId64 " FOR SHARE", first[SENDERS - 1].id));
    /* The first keeps the lane waiting, so that the rest become one group. */
    for (size_t i = 0; i < SENDERS; i++) {
        g_autoptr(GBytes) status = mimic_status(&first[i]);
        assert_true(wire_send(dial(true), "/v1/status", &first[i].credentials.token, status));
        await_blocked(1);
    }
    db_free(table);
    await_sql(format("(SELECT count(seen_at) FROM agents WHERE id BETWEEN %" PRId64 " AND %" PRId64 ") = %d",
                     first->id, first[SENDERS - 1].id, SENDERS - 1));
    db_free(row);
    for (size_t i = 0; i < SENDERS; i++)
        assert_int_equal(wire_await(wires->pdata[i]), 200);
}

/* As when receipts are lost, and each new try takes whatever the spool holds by then. */
static void batches_that_overlap_in_any_way_store_each_record_once(void **) {
    Mimic *mimic = new_predictor() + 1;
    Wire *wire = dial(true);
    Random random = random_seeded(1);
    size_t end = 0;
    for (size_t turn = 0; turn < 40; turn++) {
        size_t first = mimic->chunks = end - random_below(&random, MIN(end, 30) + 1);
        assert_int_equal(upload(wire, mimic, 1 + random_below(&random, 40)), 200);
        assert_contains(wire->reply->str,
                        format("{\"stored\":%zu,\"repeated\":%zu,\"refused\":[]}",
                               MAX(mimic->chunks, end) - end, MIN(mimic->chunks, end) - first));
        end = MAX(end, mimic->chunks);
    }
    size_t records = end * MIMIC_CHUNK_RECORDS;
    assert_string_equal(
        sql(format("SELECT concat_ws(' ', count(*), count(DISTINCT sequence), max(sequence) + 1,"
                   " count(DISTINCT time_us - 10000 * sequence)) FROM records WHERE agent_id = %" PRId64,
                   mimic->id)),
        format("%zu %zu %zu 1", records, records, records));
    assert_int_equal(json_get_integer(api_get(format("/v1/agents/%" PRId64, mimic->id)), "stored_records"),
                     records);
}

/* Short runs of its own stream, in fields that no model knows. */
static void upload_nonsense(Mimic *mimic, size_t runs) {
    g_autoptr(GArray) batch = batch_new();
    g_autoptr(json_t) fields = json_pack("[[si]]", "x", 1);
    for (size_t run = 0; run < runs; run++) {
        g_autoptr(Chunk) sound = mimic_next_chunk(mimic);
        sound->head.run = run;
        sound->head.last = true;
        g_autoptr(Chunk) chunk = chunk_new(&sound->head, fields);
        chunk_append(chunk, (int64_t[]){INT64_C(99000000000000000), -5}, (float[]){INFINITY, NAN}, 2);
        g_array_append_vals(batch, &(BatchEntry){chunk_encode(chunk)}, 1);
    }
    assert_int_equal(ask(dial(true), &mimic->credentials.token, "/v1/batches", batch_encode(batch)), 200);
}

static Mimic *weld_once(void) {
    Mimic *predictor = new_predictor();
    for (size_t i = 2; i-- > 0;)
        assert_int_equal(upload(dial(true), predictor + i, (size_t)MIMIC_WELD_S * MIMIC_CHUNKS_A_SECOND),
                         200);
    return predictor;
}

static const char *welds_of(const Mimic *mimic) {
    return format("/v1/welds?cell=mimic-%zu", mimic->cell);
}

static void a_wrong_schema_or_an_endless_weld_is_set_aside_and_others_do_not_wait(void **) {
    enum { RUNS = 30 };
    sql("UPDATE runs SET pending = false");
    Mimic *confused = new_predictor();
    upload_nonsense(confused, RUNS);
    upload_nonsense(confused + 1, RUNS);
    Mimic *endless = weld_once();
    sql(format("UPDATE runs SET records = 4000000 WHERE agent_id = %" PRId64, endless->id));
    Mimic *sound = weld_once();
    assert_succeeds(process_start(plant->trainer, &error));
    json_t *weld = await_value(welds_of(sound), "status", "\"corrected\"");
    assert_int_equal(json_get_integer(weld, "id"), 3);
    await_words(welds_of(endless), "reason", "more than 512 MiB");
    await_sql(format("(SELECT count(*) FROM welds WHERE status = 'set_aside') = %d", RUNS + 1));

    /* Long enough to be sent in several pieces. */
    g_auto(GStrv) lines = g_strsplit(run_successfully("weldloop", "data", "export", id_of(weld)), "\n", -1);
    assert_int_equal(g_strv_length(lines), 1 + MIMIC_WELD_S * SIM_RATE_HZ + 1);
}

static void a_status_cannot_spoil_the_fleets_lists(void **) {
    const Hex *token = &new_predictor()->credentials.token;
    const struct {
        const char *member;
        int status;
    } cases[] = {{"\"faults\":[{}]", 400},
                 {"\"blocked\":{\"a\":1e300}", 400},
                 {"\"waiting_records\":1e30", 400},
                 {"\"running\":{\"bundle\":1e300},\"shadow\":[],\"stopping\":\"x\",\"ready\":{}", 200}};
    Wire *wire = dial(true);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(
            ask(wire, token, "/v1/status", repeated(format("{\"boot\":1,%s}", cases[i].member), "", 0, 0)),
            cases[i].status);
    const char *const paths[] = {"/v1/cells?limit=1000", "/v1/agents?limit=1000", "/metrics"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        assert_int_equal(ask(wire, &plant->credentials->token, paths[i], nullptr), 200);
}

static void a_huge_file_is_refused_unread(void **) {
    const char *huge = scratch_file("huge.csv", "");
    assert_int_equal(truncate(huge, INT64_C(5) << 30), 0);
    const char *cap = MEMORY_IS_TRUE ? "--data=268435456" : "--data=unlimited";
    assert_contains(run_program("prlimit", cap, program_path("weldloop"), "data", "import", huge).err,
                    "the limit is 4294967296");
    assert_contains(run_program("prlimit", cap, program_path("weldloop"), "release", "publish", huge).err,
                    "the limit is 268435456");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_body_has_a_limit_that_is_kept_before_it_is_read, hang_up),
        cmocka_unit_test_teardown(a_small_body_cannot_unpack_to_a_large_one, hang_up),
        cmocka_unit_test(a_huge_file_is_refused_unread),
        cmocka_unit_test_teardown(idle_and_dawdling_strangers_make_way_for_agents, hang_up),
        cmocka_unit_test_teardown(half_a_handshake_does_not_keep_the_server_busy, hang_up),
        cmocka_unit_test_teardown(an_agent_that_hoards_connections_loses_only_its_own, hang_up),
        cmocka_unit_test_teardown(peoples_slow_queries_do_not_hold_agents_up, hang_up),
        cmocka_unit_test_teardown(a_flood_of_requests_is_turned_away, hang_up),
        cmocka_unit_test_teardown(a_flood_of_records_ends_at_the_days_allowance, hang_up),
        cmocka_unit_test(a_flood_of_welds_ends_at_the_days_allowance),
        cmocka_unit_test_teardown(large_bodies_that_never_come_hold_bounded_memory, hang_up),
        cmocka_unit_test_teardown(a_batch_that_the_database_refuses_fails_alone, hang_up),
        cmocka_unit_test_teardown(statuses_give_way_to_whoever_holds_an_agents_row, hang_up),
        cmocka_unit_test_teardown(batches_that_overlap_in_any_way_store_each_record_once, hang_up),
        cmocka_unit_test_teardown(a_wrong_schema_or_an_endless_weld_is_set_aside_and_others_do_not_wait,
                                  hang_up),
        cmocka_unit_test_teardown(a_status_cannot_spoil_the_fleets_lists, hang_up),
    };
    return cmocka_run_group_tests(tests, set_up, plant_down);
}
