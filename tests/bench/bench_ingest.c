/* How fast records reach the disk. `backlog` races psql's binary COPY; `cells [COUNT [SECONDS]]` holds a
 * fleet; `intake` times a trainer on its welds. With no argument it does all, and tries ever larger fleets.
 */
#include "cloud/store/cluster.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/wire/batch.h"
#include "edge/spool.h"
#include "edge/uplink.h"
#include "tests/support/crowd.h"
#include "tests/support/timing.h"
#include "tests/support/usage.h"
#include "tests/support/wires.h"

#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    BACKLOG_CHUNKS = 30000,
    BACKLOG_RECORDS = BACKLOG_CHUNKS * MIMIC_CHUNK_RECORDS,
    RACES = 5,
    MOST_STREAMS = 2
};
enum { USUAL_SECONDS = 20, POLL_S = 25, LATEST_ACKNOWLEDGEMENT_MS = 250 };

typedef struct {
    double server_s;
    double database_s;
    double load_s;
} Cores;

static Cores cpu_used(void) {
    return (Cores){usage_cpu_s(plant->server->pid), usage_database_cpu_s(), usage_cpu_s(getpid())};
}

/* One agent's backlog, ready to be sent either way. */
typedef struct {
    Mimic mimic;
    GPtrArray *batches;
    const char *copy_path;
} Backlog;

static void append_big_endian(GString *file, uint64_t value, size_t bytes) {
    while (bytes-- > 0)
        g_string_append_c(file, (char)(value >> (8 * bytes)));
}

/* The leanest row that identifies a record: two numbers as its key, its time, and its values as one text. */
static void write_copy_file(Mimic mimic, const char *path) {
    g_autoptr(GString) file = g_string_new_len("PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19);
    for (size_t i = 0; i < BACKLOG_CHUNKS; i++) {
        g_autoptr(Chunk) chunk = mimic_next_chunk(&mimic);
        for (size_t record = 0; record < chunk_count(chunk); record++) {
            uint64_t numbers[] = {mimic.id, chunk->head.first_sequence + record,
                                  chunk_time_us(chunk, record)};
            append_big_endian(file, G_N_ELEMENTS(numbers) + 1, 2);
            for (size_t n = 0; n < G_N_ELEMENTS(numbers); n++) {
                append_big_endian(file, 8, 4);
                append_big_endian(file, numbers[n], 8);
            }
            append_big_endian(file, chunk->width * sizeof(float), 4);
            g_string_append_len(file, (const char *)chunk_record(chunk, record),
                                (gssize)(chunk->width * sizeof(float)));
        }
    }
    append_big_endian(file, UINT16_MAX, 2);
    g_autoptr(GBytes) bytes = g_bytes_new_static(file->str, file->len);
    assert_succeeds(file_write(path, bytes, FILE_PRIVATE, &error));
}

static Backlog make_backlog(size_t stream) {
    g_autoptr(GArray) cell = crowd_enrol(1);
    Backlog backlog = {g_array_index(cell, Mimic, 0),
                       g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                       scratch(format("backlog-%zu.copy", stream))};
    write_copy_file(backlog.mimic, backlog.copy_path);
    while (backlog.mimic.chunks < BACKLOG_CHUNKS)
        g_ptr_array_add(backlog.batches,
                        mimic_next_batch(&backlog.mimic,
                                         MIN(BATCH_MOST_ENTRIES, BACKLOG_CHUNKS - backlog.mimic.chunks),
                                         UPLINK_MOST_BYTES));
    return backlog;
}

/* As an agent does: each batch waits for the receipt of the one before. */
static void *upload(void *context) {
    const Backlog *backlog = context;
    g_autoptr(Client) client = client_new(&backlog->mimic.credentials, nullptr);
    for (size_t i = 0; i < backlog->batches->len; i++) {
        g_autoptr(GBytes) receipt = nullptr;
        assert_succeeds(receipt = client_request(client, "/v1/batches", backlog->batches->pdata[i],
                                                 60 * US_PER_S, &error));
    }
    return nullptr;
}

/* All in one statement, and so with one commit. */
static void *copy(void *context) {
    const Backlog *backlog = context;
    g_autofree char *psql = cluster_program("psql", nullptr);
    g_autofree char *conninfo = cluster_conninfo(plant->data, nullptr);
    g_autofree char *command = g_strdup_printf("\\copy peer FROM '%s' (FORMAT binary)", backlog->copy_path);
    g_autoptr(Process) process =
        process_new("/dev/null", psql, "--no-psqlrc", "--command", command, conninfo, nullptr);
    assert_succeeds(process_start(process, &error));
    assert_int_equal(process_stop(process, 0), 0);
    return nullptr;
}

static float records_per_s(GThreadFunc send, Backlog *backlogs, size_t streams) {
    sql("CHECKPOINT");
    GThread *threads[MOST_STREAMS];
    int64_t start_us = clock_steady_us();
    for (size_t i = 0; i < streams; i++)
        threads[i] = g_thread_new("sender", send, &backlogs[i]);
    for (size_t i = 0; i < streams; i++)
        g_thread_join(threads[i]);
    return (float)((double)streams * BACKLOG_RECORDS / seconds_from_us(clock_steady_us() - start_us));
}

/* Every byte of the values, and the times and sequences of one record in a thousand or so. */
static void check_equal(int64_t agent) {
    assert_string_equal(
        sql(format("SELECT md5(string_agg(floats, '' ORDER BY first_sequence)) FROM chunks"
                   " JOIN runs ON id = run_id WHERE agent_id = %" PRId64,
                   agent)),
        sql(format("SELECT md5(string_agg(floats, '' ORDER BY sequence)) FROM peer WHERE agent_id = %" PRId64,
                   agent)));
    assert_string_equal(
        sql(format(
            "SELECT bool_and(integer_at(times, 8 * (c.records - 1), 8) IS NOT DISTINCT FROM (SELECT time_us FROM peer p"
            "  WHERE (p.agent_id, sequence) = (r.agent_id, first_sequence + c.records - 1)))"
            " FROM chunks c JOIN runs r ON id = run_id WHERE agent_id = %" PRId64,
            agent)),
        "true");
}

static json_t *race(size_t streams) {
    g_autoptr(GArray) ours = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(float));
    for (size_t turn = 0; turn < RACES; turn++) {
        Backlog backlogs[MOST_STREAMS];
        for (size_t i = 0; i < streams; i++)
            backlogs[i] = make_backlog(i);
        for (size_t side = turn; side < turn + 2; side++) {
            float rate = records_per_s(side % 2 ? upload : copy, backlogs, streams);
            g_array_append_val(side % 2 ? ours : theirs, rate);
            fprintf(stderr, "%zu at once, %s: %.0f records a second\n", streams,
                    side % 2 ? "weldloop" : "COPY", rate);
        }
        check_equal(backlogs[streams - 1].mimic.id);
        for (size_t i = 0; i < streams; i++)
            g_ptr_array_unref(backlogs[i].batches);
    }
    return json_pack("{sf sf sf}", "ratio", median(ours) / median(theirs), "records_per_s", median(ours),
                     "copy_records_per_s", median(theirs));
}

/* A real agent, from its start until the server has all of its spool. */
static double drain_spool(void) {
    g_autoptr(GArray) mimics = crowd_enrol(1);
    Cell *cell = enrolled_cell("spooled", nullptr);
    g_autoptr(GArray) entries = spool_entries_new();
    for (size_t i = 0; i < BACKLOG_CHUNKS; i++) {
        g_autoptr(Chunk) chunk = mimic_next_chunk(&g_array_index(mimics, Mimic, 0));
        g_array_append_vals(entries, &(SpoolEntry){0, chunk_encode(chunk), MIMIC_CHUNK_RECORDS}, 1);
    }
    Spool *spool = nullptr;
    assert_succeeds((spool = spool_open(cell->predictor.folder, INT64_MAX, &error)) &&
                    spool_append(spool, entries, &error));
    spool_close(spool);
    int64_t start_us = clock_steady_us();
    assert_succeeds(process_start(cell->predictor.process, &error));
    await_value(agent_path(&cell->predictor), "stored_records", format("%d", BACKLOG_RECORDS));
    double rate = BACKLOG_RECORDS / seconds_from_us(clock_steady_us() - start_us);
    fprintf(stderr, "a real agent: %.0f records a second, in %.1f MB\n", rate,
            usage_peak_mb(cell->predictor.process->pid));
    cells_down(nullptr);
    return rate;
}

static void race_copy(json_t *figures) {
    sql("CREATE TABLE peer (agent_id bigint, sequence bigint, time_us bigint, floats bytea, PRIMARY KEY (agent_id, sequence)) WITH (autovacuum_enabled = false)");
    json_t *one = race(1);
    json_t *two = race(MOST_STREAMS);
    sql("DROP TABLE peer");
    json_object_update_new(figures, json_pack("{sO so so sf}", "copy_ratio", json_object_get(one, "ratio"),
                                              "one_agent", one, "two_agents", two, "real_agent_records_per_s",
                                              drain_spool()));
}

/* Each second a status and then a batch on one connection, and a long poll on another. */
typedef struct {
    Mimic *mimic;
    Wire *uplink;
    Wire *poll;
    int64_t due_us; /* of the turn that it is taking, or will take next */
    enum { RESTING, REPORTING, UPLOADING } state;
} Station;

typedef struct {
    Station *stations;
    size_t count;
    int64_t end_us;
    size_t busy;
    GArray *delays_ms;
    size_t failures;
} Fleet;

static void send_poll(const Station *station, size_t wait_s) {
    g_autofree char *path =
        g_strdup_printf("/v1/assignment?after=%" PRId64 "&generation=1&wait_s=%zu", INT64_MAX, wait_s);
    assert_true(wire_send(station->poll, path, &station->mimic->credentials.token, nullptr));
}

static void start_turn_if_due(Fleet *fleet, Station *station) {
    if (station->state != RESTING || station->due_us > clock_steady_us() || station->due_us >= fleet->end_us)
        return;
    g_autoptr(GBytes) status = mimic_status(station->mimic);
    assert_true(wire_send(station->uplink, "/v1/status", &station->mimic->credentials.token, status));
    station->state = REPORTING;
    fleet->busy++;
}

/* The delay counts from when the turn was due, so a server that falls behind cannot slow the load down. */
static void go_on(Fleet *fleet, Station *station) {
    if (station->state == REPORTING) {
        g_autoptr(GBytes) batch = mimic_next_batch(station->mimic, MIMIC_CHUNKS_A_SECOND, SIZE_MAX);
        assert_true(wire_send(station->uplink, "/v1/batches", &station->mimic->credentials.token, batch));
        station->state = UPLOADING;
        return;
    }
    float delay_ms = (float)(clock_steady_us() - station->due_us) / US_PER_MS;
    g_array_append_val(fleet->delays_ms, delay_ms);
    station->state = RESTING;
    station->due_us += US_PER_S;
    fleet->busy--;
    start_turn_if_due(fleet, station);
}

static void take_reply(Fleet *fleet, size_t connection) {
    Station *station = &fleet->stations[connection / 2];
    int status = wire_receive(connection % 2 ? station->poll : station->uplink);
    assert_true(status >= 0);
    fleet->failures += status && status != 200;
    if (status && connection % 2)
        send_poll(station, POLL_S);
    else if (status)
        go_on(fleet, station);
}

static int connect_fleet(Fleet *fleet, GArray *mimics) {
    int watched = epoll_create1(EPOLL_CLOEXEC);
    for (size_t i = 0; i < fleet->count; i++) {
        Station *station = &fleet->stations[i];
        *station = (Station){&g_array_index(mimics, Mimic, i), wire_open(true), wire_open(true)};
        /* Cells are at different places in their welds, and polls at different places in their waits. */
        station->mimic->chunks = i / 2 % MIMIC_WELD_S * MIMIC_CHUNKS_A_SECOND;
        g_autoptr(GBytes) status = mimic_status(station->mimic);
        assert_true(wire_send(station->uplink, "/v1/status", &station->mimic->credentials.token, status));
        assert_int_equal(wire_await(station->uplink), 200);
        send_poll(station, 1 + i % POLL_S);
        epoll_ctl(watched, EPOLL_CTL_ADD, station->uplink->socket,
                  &(struct epoll_event){EPOLLIN, {.u64 = 2 * i}});
        epoll_ctl(watched, EPOLL_CTL_ADD, station->poll->socket,
                  &(struct epoll_event){EPOLLIN, {.u64 = 2 * i + 1}});
    }
    return watched;
}

static void drive(Fleet *fleet, int watched, int64_t seconds) {
    const int64_t start_us = clock_steady_us();
    fleet->end_us = start_us + seconds * US_PER_S;
    for (size_t i = 0; i < fleet->count; i++)
        fleet->stations[i].due_us = start_us + (int64_t)(i * US_PER_S / fleet->count);
    for (size_t turn = 0; turn < seconds * fleet->count || fleet->busy > 0;) {
        for (; turn < seconds * fleet->count &&
               start_us + (int64_t)(turn * US_PER_S / fleet->count) <= clock_steady_us();
             turn++)
            start_turn_if_due(fleet, &fleet->stations[turn % fleet->count]);
        struct epoll_event events[64];
        for (int i = 0, count = epoll_wait(watched, events, G_N_ELEMENTS(events), 1); i < count; i++)
            take_reply(fleet, events[i].data.u64);
    }
}

static double database_bytes(void) {
    return (double)sql_number("SELECT pg_database_size(current_database())");
}

static json_t *hold(size_t cells, int64_t seconds) {
    g_autoptr(GArray) mimics = crowd_enrol(cells);
    g_autofree Station *stations = g_new(Station, mimics->len);
    g_autoptr(GArray) delays_ms = g_array_new(FALSE, FALSE, sizeof(float));
    Fleet fleet = {stations, mimics->len, .delays_ms = delays_ms};
    int watched = connect_fleet(&fleet, mimics);
    double bytes = -database_bytes();
    Cores before = cpu_used();
    drive(&fleet, watched, seconds);
    Cores after = cpu_used();
    bytes += database_bytes();
    int64_t stored = sql_number(
        format("SELECT sum(c.records) FROM chunks c JOIN runs ON id = run_id WHERE agent_id >= %" PRId64,
               stations[0].mimic->id));
    double median_ms = median(delays_ms);
    double p99_ms = g_array_index(delays_ms, float, (size_t)delays_ms->len * 99 / 100);
    bool held = p99_ms < LATEST_ACKNOWLEDGEMENT_MS && fleet.failures == 0 &&
                stored == (int64_t)fleet.count * seconds * SIM_RATE_HZ;
    const double time_s = (double)seconds;
    json_t *figures =
        json_pack("{sI sb sf sf sI sf sf sf sf sf}", "cells", (json_int_t)cells, "held", held, "median_ms",
                  median_ms, "p99_ms", p99_ms, "stored_records", (json_int_t)stored, "server_cores",
                  (after.server_s - before.server_s) / time_s, "database_cores",
                  (after.database_s - before.database_s) / time_s, "load_cores",
                  (after.load_s - before.load_s) / time_s, "server_mb", usage_peak_mb(plant->server->pid),
                  "gb_a_day", bytes / 1e9 / time_s * 86400);
    for (size_t i = 0; i < fleet.count; i++) {
        wire_close(stations[i].uplink);
        wire_close(stations[i].poll);
    }
    close(watched);
    return figures;
}

/* Each on a server that has just started, so that its memory is that fleet's. */
static void hold_fleets(json_t *figures, const size_t *sizes, int64_t seconds) {
    json_t *fleets = json_array();
    json_int_t most = 0;
    for (bool held = true; held && *sizes; sizes++) {
        process_stop(plant->server, SIGTERM);
        assert_succeeds(plant_start_server(plant, &error));
        json_t *fleet = hold(*sizes, seconds);
        json_array_append_new(fleets, fleet);
        held = json_get_flag(fleet, "held");
        most = held ? (json_int_t)*sizes : most;
        fprintf(stderr, "%zu cells: p99 of %.0f ms\n", *sizes, json_get_number(fleet, "p99_ms"));
    }
    json_object_update_new(figures, json_pack("{sI so}", "cells_held", most, "fleets", fleets));
}

/* The processor time, the trainer's and PostgreSQL's, to label and assess one weld. */
static double intake_cpu_ms(void) {
    enum { CELLS = 100 };
    assert_succeeds(process_start(plant->trainer, &error));
    await_log(plant->trainer, "working");
    kill(plant->trainer->pid, SIGSTOP);
    g_autoptr(GArray) mimics = crowd_enrol(CELLS);
    for (size_t i = 0; i < mimics->len; i++) {
        Backlog weld = {g_array_index(mimics, Mimic, i),
                        g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
        g_ptr_array_add(
            weld.batches,
            mimic_next_batch(&weld.mimic, (size_t)MIMIC_WELD_S * MIMIC_CHUNKS_A_SECOND, SIZE_MAX));
        upload(&weld);
        g_ptr_array_unref(weld.batches);
    }
    double before_s = usage_cpu_s(plant->trainer->pid) + usage_database_cpu_s();
    kill(plant->trainer->pid, SIGCONT);
    await_sql(format("(SELECT count(*) FROM welds WHERE status = 'corrected') = %d", CELLS));
    double used_s = usage_cpu_s(plant->trainer->pid) + usage_database_cpu_s() - before_s;
    process_stop(plant->trainer, SIGTERM);
    return 1000 * used_s / CELLS;
}

int main(int argc, char **argv) {
    const char *part = argc > 1 ? argv[1] : nullptr;
    plant_prepared(nullptr);
    assert_succeeds(plant_start_server(plant, &error));
    publish(good_model(), nullptr);
    weldloop("group", "set", "learning.start=on-request");
    g_autoptr(json_t) figures = json_object();
    if (!part || g_str_equal(part, "intake"))
        json_object_set_new(figures, "intake_cpu_ms", json_real(intake_cpu_ms()));
    if (!part || g_str_equal(part, "backlog"))
        race_copy(figures);
    if (!part || g_str_equal(part, "cells"))
        hold_fleets(figures,
                    argc > 2 ? (size_t[]){g_ascii_strtoull(argv[2], nullptr, 10), 0}
                             : (size_t[]){500, 1000, 1500, 2000, 0},
                    argc > 3 ? g_ascii_strtoll(argv[3], nullptr, 10) : USUAL_SECONDS);
    json_print(figures);
    return plant_down(nullptr);
}
