/* Four cells weld in real time and learn, under five random faults a second. A ledger then checks every
 * record. Usage: bench_faults [SEED [FAULTS]] */
#include "common/base/clock.h"
#include "common/base/stop.h"
#include "tests/support/easy_process.h"
#include "tests/support/forgery.h"
#include "tests/support/mishaps.h"
#include "tests/support/small_disk.h"
#include "tests/support/spools.h"

#include <signal.h>

enum { CELLS = 4, STATIONS = 2 * CELLS, SOUND_RELEASES = 8, FRAMES_A_FAULT = 20, FRAMES_A_CONDITION = 2500 };
enum { FRAME_US = 10000, LOOKS_A_FRAME = 5, POWER_CUT_FRAMES = 1500 };

static Station stations[STATIONS];

/* A commit shows to another reader only once it is on the disk, which here is a real one. The answer is the
 * longest that any record took from the camera to there, and so the most that a power cut could have cost. */
static double time_the_spool_ms(void) {
    Random random = random_seeded(1);
    weldloop("group", "set", "--create", "--group", "timed", "learning.start=on-request");
    Cell *cell = started_cell("timed", "timed");
    await_running(cell, publish(easy_model(), "timed"));
    g_autoptr(Weld) weld = easy_weld("timed", 0, POWER_CUT_FRAMES / 150, &random);
    assert_succeeds(cell_start_weld(cell, &error));
    g_autoptr(sqlite3) spool = spool_connect(cell->predictor.folder);
    int64_t sent_us[POWER_CUT_FRAMES] = {};
    int64_t longest_us = 0;
    const int64_t start_us = clock_steady_us();
    for (int64_t look = 0, sent = 0, durable = 0; durable < POWER_CUT_FRAMES; look++) {
        assert_false(stop_wait(start_us + look * FRAME_US / LOOKS_A_FRAME - clock_steady_us()));
        if (look % LOOKS_A_FRAME == 0 && sent < POWER_CUT_FRAMES) {
            sent_us[sent] = clock_steady_us();
            cell_send_frame(cell, weld, sent++);
            assert_succeeds(cell_read_verdict(cell, &(Verdict){}, &error));
        }
        for (int64_t found = spool_query(spool, "SELECT spooled FROM totals"); durable < found; durable++)
            longest_us = MAX(longest_us, clock_steady_us() - sent_us[durable]);
    }
    cells_down(nullptr);
    return (double)longest_us / US_PER_MS;
}

static void start_plant(void) {
    plant_prepared(nullptr);
    small_disk_mount(plant->data, PLANT_DISK_MB);
    set_process_clock(plant->server, 0);
    plant_start();
    weldloop("group", "set", "rollout.mode=direct");
    for (int number = 1; number <= SOUND_RELEASES; number++) {
        publish_copy(easy_model(), number, nullptr);
        await_value(rollout_path(nullptr), "stage", "\"done\"");
    }
    g_autoptr(GPtrArray) prior = easy_welds(0, 0);
    weldloop("data", "import", save_welds("prior", prior));
    weldloop("group", "set", "rollout.mode=automatic", "rollout.least_welds=1", "rollout.least_frames=100");
}

static void start_cells(Ledger *ledger) {
    for (size_t i = 0; i < CELLS; i++) {
        Cell *cell = enrolled_cell(format("cell-%zu", i), nullptr);
        stations[2 * i] = station_new(cell, &cell->predictor, ledger);
        stations[2 * i + 1] = station_new(cell, &cell->labeler, ledger);
        assert_succeeds(cell_start(cell, &error));
        await_running(cell, SOUND_RELEASES);
    }
}

/* The condition changes now and then, so that there are rounds and rollouts to disturb. */
static void weld_under_faults(Mishaps *mishaps, int64_t faults, uint64_t seed) {
    Random random = random_seeded(seed);
    const int64_t start_us = clock_steady_us();
    for (int64_t frame = 0; mishaps_count(mishaps) < faults;) {
        g_autoptr(GPtrArray) welds = weld_array_new();
        for (size_t i = 0; i < CELLS; i++) {
            g_ptr_array_add(
                welds, easy_weld(format("w%" PRId64, frame), 1 + frame / FRAMES_A_CONDITION, 1, &random));
            stations[2 * i].cell->arc_on_us = clock_wall_us();
        }
        for (size_t index = 0; index < ((const Weld *)welds->pdata[0])->frame_count; index++, frame++) {
            assert_false(stop_wait(start_us + frame * FRAME_US - clock_steady_us()));
            if (frame % FRAMES_A_FAULT == FRAMES_A_FAULT / 2 + 3)
                mishaps_add(mishaps, frame * FRAME_US);
            mishaps_tend(mishaps, frame * FRAME_US);
            for (size_t i = 0; i < STATIONS; i++)
                station_send(&stations[i], welds->pdata[i / 2], index);
        }
    }
}

/* With nobody's help the spools empty, the queue settles, and a new release reaches every cell. */
static double time_recovery_s(Mishaps *mishaps) {
    const int64_t start_us = clock_steady_us();
    mishaps_tend(mishaps, INT64_MAX);
    assert_succeeds(plant_start_server(plant, &error));
    await_sql("true");
    const char *calm = format("seen_at > '%s'::timestamptz + interval '1 s'", sql("SELECT now()::text"));
    await_sql(format("(SELECT count(*) FROM agent_list WHERE %s AND waiting_records::int = 0) = %d", calm,
                     STATIONS));
    const double taken_s = seconds_from_us(clock_steady_us() - start_us);

    weldloop("group", "set", "learning.start=on-request", "rollout.mode=direct");
    sql("DELETE FROM pins");
    await_sql("NOT EXISTS (SELECT FROM welds WHERE pending)");
    for (bool busy = true; busy; g_usleep(100 * US_PER_MS)) {
        json_t *rollout = first_item(api_get(rollout_path(nullptr)));
        if (!json_get_text(rollout, "ended_at"))
            run_program("weldloop", "rollout", "abort", id_of(rollout));
        busy = sql_number("SELECT (SELECT count(*) FROM job_list WHERE state IN ('queued', 'running'))"
                          " + (SELECT count(*) FROM rollout_list WHERE ended_at IS NULL)") > 0;
        assert_true(clock_steady_us() - start_us < 180 * US_PER_S);
    }
    const int64_t release = publish_copy(easy_model(), 0, nullptr);
    for (size_t i = 0; i < STATIONS; i += 2)
        await_running(stations[i].cell, release);
    await_sql("NOT EXISTS (SELECT FROM agent_list WHERE waiting_records::int > 0)");
    for (size_t i = 0; i < STATIONS; i++)
        assert_int_equal(station_stop(&stations[i], SIGTERM), 0);
    return taken_s;
}

static json_t *describe(const Audit *audit) {
    const struct {
        const char *name;
        int64_t value;
    } figures[] = {
        {"sent", audit->sent},
        {"spooled", audit->spooled},
        {"lost", audit->lost},
        {"duplicated", audit->duplicated},
        {"altered", audit->altered},
        {"unspooled_at_kill", audit->unspooled_at_kill},
        {"unspooled_on_full_disk", audit->unspooled_on_full_disk},
        {"unspooled_without_cause", audit->unspooled_without_cause},
        {"longest_lost_to_a_kill_ms", audit->longest_lost_to_a_kill_us / US_PER_MS},
        {"activations", audit->activations},
        {"unverified_activations", audit->unverified_activations},
        {"corrected_welds", audit->corrected_welds},
        {"misaligned_welds", audit->misaligned_welds},
        {"dropped_by_agents_count", sql_number("SELECT sum(dropped_records::bigint) FROM agent_list")},
        {"rounds_published", sql_number("SELECT count(release) FROM job_list")},
    };
    json_t *report = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        json_object_set_new(report, figures[i].name, json_integer(figures[i].value));
    return report;
}

/* Loses one run, stores another twice, shifts a weld's labels, and has a verdict come from a forgery. */
static bool ledger_finds_planted_faults(Ledger *ledger, const Audit *before) {
    sql("DELETE FROM chunks WHERE run_id = (SELECT min(run_id) FROM chunks)");
    sql("INSERT INTO chunks SELECT (jsonb_populate_record(c, jsonb_build_object('first_sequence', 1e9::bigint))).*"
        " FROM chunks c ORDER BY run_id DESC LIMIT 1");
    sql("UPDATE welds SET labels = '[[0, \"instability\"]]' WHERE id = (SELECT max(id) FROM welds"
        " WHERE status = 'corrected' AND frames = 150)");
    account_note_model(stations[0].account,
                       sql(format("SELECT bundle FROM releases WHERE id = %" PRId64,
                                  forge_release(easy_model(), FORGED_FOREIGN, "default"))));
    Audit after = ledger_audit(ledger);
    printf("With faults planted afterwards, the ledger finds %" PRId64 " lost, %" PRId64
           " duplicated, %" PRId64 " misaligned and %" PRId64 " unverified.\n",
           after.lost, after.duplicated, after.misaligned_welds, after.unverified_activations);
    return after.lost > before->lost && after.duplicated > before->duplicated &&
           after.misaligned_welds > before->misaligned_welds &&
           after.unverified_activations > before->unverified_activations;
}

int main(int argc, char **argv) {
    const int64_t seed = argc > 1 ? g_ascii_strtoll(argv[1], nullptr, 10) : 1;
    const int64_t faults = argc > 2 ? g_ascii_strtoll(argv[2], nullptr, 10) : 500;
    small_disks_enable(argv);
    if (!small_disks_are_enabled()) {
        fputs("This benchmark mounts small disks of its own, and needs root or user namespaces for that.\n",
              stderr);
        return 1;
    }
    stop_on_signals();
    start_plant();
    Ledger *ledger = ledger_new();
    start_cells(ledger);
    Mishaps *mishaps = mishaps_new(&(Victims){stations, STATIONS, easy_model(), SOUND_RELEASES}, seed);
    weld_under_faults(mishaps, faults, seed);
    const double recovery_s = time_recovery_s(mishaps);
    const Audit audit = ledger_audit(ledger);
    g_autoptr(json_t) report = describe(&audit);
    const bool can_fail = ledger_finds_planted_faults(ledger, &audit);
    json_int_t lost_receipts = 0;
    for (size_t i = 0; i < STATIONS; i++) {
        lost_receipts += relay_lost_receipts(stations[i].relay);
        station_clear(&stations[i]);
    }
    json_object_update_new(report,
                           json_pack("{sI sI so sI sI sf sb sf}", "seed", (json_int_t)seed, "faults",
                                     (json_int_t)mishaps_count(mishaps), "by_kind", mishaps_by_kind(mishaps),
                                     "lost_receipts", lost_receipts, "unasked_exits",
                                     (json_int_t)mishaps_unasked_exits(mishaps), "recovery_s", recovery_s,
                                     "ledger_can_fail", can_fail, "power_cut_ms", time_the_spool_ms()));
    plant_down(nullptr);
    json_print(report);
    return !can_fail || mishaps_unasked_exits(mishaps) || audit.lost || audit.duplicated || audit.altered ||
           audit.unspooled_without_cause || audit.unverified_activations || audit.misaligned_welds ||
           json_get_integer(report, "dropped_by_agents_count") < audit.unspooled_on_full_disk;
}
