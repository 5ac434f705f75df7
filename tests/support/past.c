#include "tests/support/past.h"

#include "common/base/clock.h"
#include "tests/support/easy_process.h"
#include "tests/support/timing.h"

Cell *past_begin(void) {
    /* The copied agents will never load anything, and must not be held against a release. */
    weldloop("group", "set", "learning.start=on-request", "rollout.mode=direct",
             "rollout.deadline_s=1000000");
    weldloop("data", "import", easy_publish(nullptr));
    Cell *cell = started_cell("cell-0", nullptr);
    easy_play(cell, 1, 1);
    return cell;
}

void past_add_cells(int64_t cells) {
    sql(format(
        "INSERT INTO agents (cell, token_hash, seen_at, line_id, role, runs_model, active_release, status)"
        " SELECT 'cell-' || n, md5(n || role), now() + interval '1 day', line_id, role, runs_model,"
        "  active_release, status FROM agents, generate_series("
        "  (SELECT count(DISTINCT cell) FROM agents WHERE cell LIKE 'cell-%%'), %" PRId64 ") n"
        " WHERE cell = 'cell-0'",
        cells - 1));
}

#define FIRST_WELD "(SELECT * FROM welds WHERE cell = 'cell-0' ORDER BY id LIMIT 1)"

/* Each cell welds once a minute. The boot, -1, marks the copies. */
static void add_runs(int64_t first, int64_t last) {
    int64_t cells = sql_number("SELECT count(DISTINCT cell) FROM agents WHERE cell LIKE 'cell-%'");
    sql(format(
        "INSERT INTO runs (agent_id, boot, number, line_id, cell, from_model, weld, head, day, read_us, first_us,"
        "  last_us, records, end_sequence, closed, pending)"
        " SELECT a.id, -1, n, r.line_id, a.cell, from_model, 'h' || n, head || jsonb_build_object('weld', 'h' || n),"
        "  current_date - 1 - (n %% 10)::int, read_us + shift, first_us + shift, last_us + shift, records,"
        "  end_sequence, true, false"
        " FROM generate_series(%" PRId64 ", %" PRId64 ") n"
        " CROSS JOIN LATERAL (SELECT (n / %" PRId64 " - 1000000) * 60000000::bigint AS shift) s"
        " JOIN agents a ON a.cell = 'cell-' || n %% %" PRId64 " AND revoked_at IS NULL"
        " JOIN runs r ON (r.cell, r.weld, from_model) = ('cell-0', 'w1', runs_model) ORDER BY n",
        first, last, cells, cells));
}

/* Into partitions that keep no log, which halves the wait and changes nothing for a reader. */
static void add_records(int64_t first) {
    sql("DO $$ DECLARE day date; BEGIN FOR day IN SELECT current_date - ago FROM generate_series(1, 10) ago LOOP"
        " PERFORM make_partition(day); EXECUTE 'ALTER TABLE chunks_' || to_char(day, 'YYYYMMDD') || ' SET UNLOGGED';"
        " END LOOP; END $$");
    sql(format(
        "WITH original AS MATERIALIZED (SELECT from_model, read_us, first_sequence, c.records, clock_offset_us,"
        "  times || '' AS times, floats || '' AS floats FROM runs JOIN chunks c ON run_id = id"
        "  WHERE (cell, weld) = ('cell-0', 'w1'))"
        " INSERT INTO chunks SELECT day, id, first_sequence, o.records, clock_offset_us + r.read_us - o.read_us,"
        "  times, floats FROM runs r, LATERAL (SELECT * FROM original WHERE from_model = r.from_model OFFSET 0) o"
        " WHERE boot = -1 AND number >= %" PRId64,
        first));
}

void past_add_welds(int64_t welds, bool records) {
    int64_t first = sql_number("SELECT count(*) FROM runs WHERE boot = -1 AND from_model");
    add_runs(first, welds - 1);
    if (records)
        add_records(first);
    const char *same =
        "announced_condition, frames, seam_labels, status, labels, severity, fingerprint, signature, summary, tally";
    sql(format(
        "INSERT INTO welds (line_id, run_id, agent_id, cell, name, part, work_order, started_at, pending, bundle,"
        "  condition, %s)"
        " SELECT r.line_id, r.id, r.agent_id, r.cell, weld, 'P-' || number, 'O-' || number / 1000,"
        "  to_timestamp(read_us / 1e6), false, CASE WHEN number < 1000 THEN 'old' ELSE bundle END,"
        "  CASE WHEN number < 1000 THEN 'old' ELSE condition END, %s FROM runs r, " FIRST_WELD " w"
        " WHERE boot = -1 AND from_model AND number >= %" PRId64 " ORDER BY number",
        same, same, first));
    sql(format("INSERT INTO audit (actor, action) SELECT 'someone', 'something' FROM generate_series(%" PRId64
               ", %" PRId64 ")",
               first, welds - 1));
    sql(format(
        "INSERT INTO jobs (line_id, state, requested_by, ended_at) SELECT 1, 'rejected', 'someone', now()"
        " FROM generate_series(%" PRId64 ", %" PRId64 ", 1000)",
        first, welds - 1));
    sql("VACUUM ANALYZE agents, runs, welds, audit, jobs");
}

double time_get(const char *path) {
    g_autoptr(GArray) times_ms = g_array_new(FALSE, FALSE, sizeof(float));
    while (times_ms->len < 5) {
        int64_t start_us = clock_steady_us();
        g_autoptr(GBytes) reply = nullptr;
        assert_succeeds((reply = client_request(plant->client, path, nullptr, 120 * US_PER_S, &error)) ||
                        FAIL_WITHIN(&error, "%s: ", path));
        g_array_append_vals(times_ms, &(float){(float)(clock_steady_us() - start_us) / US_PER_MS}, 1);
    }
    return median(times_ms);
}
