/* Whether anything slows down as history piles up: the same round, the same intake and the same lists, over
 * 1, 10 and 100 million stored records, or up to MILLIONS. The largest takes 9 GB of disk while it runs. */
#include "tests/support/past.h"
#include "tests/support/usage.h"

#include <signal.h>

enum { CELLS = 100, RECORDS_A_WELD = 300, RETAKEN_WELDS = 200 };

static const char *const lists[] = {
    "welds",
    "welds?before=2000",
    "welds?cell=cell-7",
    "welds?part=P-77",
    "welds?work_order=O-1",
    "welds?name=h77",
    "welds?condition=old",
    "welds?bundle=old",
    "welds?status=doubted",
    "welds?purpose=prior",
    "welds?group=default",
    "welds?group=none",
    "welds?task=none",
    "cells",
    "agents",
    "agents/1",
    "agents/1/samples",
    "jobs",
    "jobs?state=failed",
    "releases",
    "rollouts",
    "audit",
    "audit?actor=admin",
    "audit?action=none",
};

static json_t *time_lists(void) {
    json_t *times = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        json_object_set_new(times, lists[i], json_real(time_get(format("/v1/%s", lists[i]))));
    json_object_set_new(times, "metrics", json_real(time_get("/metrics")));
    return times;
}

/* Of the trainer, the server and PostgreSQL together. */
static double cpu_s(void) {
    return usage_cpu_s(plant->trainer->pid) + usage_cpu_s(plant->server->pid) + usage_database_cpu_s();
}

/* Joining labels to a weld and assessing it, as if the newest had just arrived. */
static double intake_cpu_ms(void) {
    double before_s = cpu_s();
    sql(format(
        "WITH newest AS (SELECT id, run_id FROM welds WHERE name LIKE 'h%%' ORDER BY id DESC LIMIT %d),"
        " w AS (UPDATE welds SET frames = 0 WHERE id IN (SELECT id FROM newest))"
        " UPDATE runs SET pending = true WHERE id IN (SELECT run_id FROM newest) RETURNING pg_notify('weldloop_work', '')",
        RETAKEN_WELDS));
    await_sql("NOT EXISTS (SELECT FROM runs WHERE pending) AND NOT EXISTS (SELECT FROM welds WHERE pending)");
    return 1000 * (cpu_s() - before_s) / RETAKEN_WELDS;
}

/* By a trainer that has just started. Rolling its release back leaves the same round to be run again. */
static json_t *time_round(void) {
    double before_s = cpu_s();
    const char *job = id_of(weldloop("job", "start"));
    json_t *row = await_value(format("/v1/jobs/%s", job), "state", "\"published\"");
    json_t *figures = json_pack(
        "{sf sf sf}", "s",
        g_ascii_strtod(
            sql(format("SELECT extract(epoch FROM ended_at - created_at) FROM jobs WHERE id = %s", job)),
            nullptr),
        "cpu_s", cpu_s() - before_s, "trainer_mb", usage_peak_mb(plant->trainer->pid));
    weldloop("rollback", "--group", "default", "--release",
             format("%" PRId64, json_get_integer(row, "release")));
    sql("UPDATE welds SET rejections = 0 WHERE purpose IS NOT NULL");
    return figures;
}

int main(int argc, char **argv) {
    int64_t most_millions = argc > 1 ? g_ascii_strtoll(argv[1], nullptr, 10) : 100;
    plant_up(nullptr);
    past_begin();
    past_add_cells(CELLS);
    cells_down(nullptr);
    g_autoptr(json_t) sizes = json_array();
    for (int64_t millions = 1; millions <= most_millions; millions *= 10) {
        fprintf(stderr, "Filling the database to %" PRId64 " million records.\n", millions);
        process_stop(plant->trainer, SIGTERM);
        past_add_welds(millions * 1000000 / RECORDS_A_WELD, true);
        sql("CHECKPOINT");
        json_t *size = json_pack(
            "{sI sI sf so}", "records", (json_int_t)sql_number("SELECT sum(records) FROM chunks"), "welds",
            (json_int_t)sql_number("SELECT count(*) FROM welds"), "database_gb",
            (double)sql_number("SELECT pg_database_size(current_database())") / 1e9, "list_ms", time_lists());
        remove(plant->trainer->log_path);
        assert_succeeds(process_start(plant->trainer, &error));
        await_log(plant->trainer, "working");
        json_object_set_new(size, "round", time_round());
        json_object_set_new(size, "intake_cpu_ms", json_real(intake_cpu_ms()));
        json_print(size);
        fflush(stdout);
        json_array_append_new(sizes, size);
    }
    json_print(json_pack("{sO}", "sizes", sizes));
    return plant_down(nullptr);
}
