/* How long the console's pages take in Chromium, with a fleet of CELLS (1,000) and WELDS (a million). One
 * real cell welds, and SQL copies its agents and welds. */
#include "tests/support/easy_process.h"

#include <signal.h>

int main(int argc, char **argv) {
    int64_t cells = argc > 1 ? g_ascii_strtoll(argv[1], nullptr, 10) : 1000;
    int64_t welds = argc > 2 ? g_ascii_strtoll(argv[2], nullptr, 10) : 1000000;
    plant_up(nullptr);
    weldloop("group", "set", "learning.start=on-request");
    easy_publish(nullptr);
    Cell *cell = started_cell("cell-0", nullptr);
    easy_play(cell, 0, 1);
    process_stop(plant->trainer, SIGTERM);

    fprintf(stderr, "Filling the database, which takes a minute or two.\n");
    sql(format(
        "INSERT INTO agents (cell, token_hash, seen_at, line_id, role, runs_model, active_release, status)"
        " SELECT 'cell-' || n, md5(n || role), now() + interval '1 day', line_id, role, runs_model,"
        " active_release, status FROM agents, generate_series(1, %" PRId64 ") n",
        cells - 1));
    const char *columns =
        "line_id, announced_condition, frames, bundle, pending, status, condition, labels, severity, summary, tally";
    sql(format("INSERT INTO welds (cell, name, part, %s) SELECT 'cell-' || n %% %" PRId64
               ", 'w' || n, 'P-' || n, %s"
               " FROM (SELECT * FROM welds LIMIT 1) w, generate_series(%d, %" PRId64 ") n",
               columns, cells, columns, EASY_WELDS + 1, welds));
    sql("VACUUM ANALYZE");

    json_t *pages = last_line_json(
        run_successfully("node", (SOURCE_DIR "/tests/console/timing.js"), g_getenv("WELDLOOP_CREDENTIALS"),
                         "cells", "cells/1", "welds", "welds?part=P-77", "welds?cell=cell-7&before=5000",
                         "welds/1", "releases", "rollouts/1", "jobs", "audit"));
    json_print(json_pack("{sI sI so}", "cells", (json_int_t)cells, "welds",
                         (json_int_t)sql_number("SELECT count(*) FROM welds"), "page_ms", pages));
    return plant_down(nullptr);
}
