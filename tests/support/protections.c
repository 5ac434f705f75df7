#include "tests/support/protections.h"

#define POWER_CUT "backlog", "after_a_power_cut_*"
#define BAD_CHUNKS "backlog", "bad_chunks_*"
#define FULL_DISK "backlog", "on_a_disk_that_it_has_filled_*"
#define RECEIPTS "backlog", "with_receipts_lost_*"
#define WRONG_YEAR "updates", "a_device_in_1970_*"
#define WAVES "rollouts", "a_good_release_goes_through_*"
#define BAD_BUNDLE "updates", "a_bad_bundle_*"
#define NO_LABELS "rollouts", "welds_without_sound_labels_*"
#define SWAPS "updates", "a_thousand_swaps_*"
#define KILLS "rounds", "a_round_survives_any_kill_*"
#define GATE "rounds", "the_gate_rejects_*"
#define ROTATIONS "updates", "an_agent_offline_through_rotations_*"
#define CLOCKS "labels", "labels_fit_although_*"
#define LABELER "labels", "a_labeler_gone_wrong_*"

const Protection protections[] = {
    {1, "the salvage of intact chunks", POWER_CUT, "edge/spool_file.c", "copy_intact(damaged, copy,",
     "if (false) copy_intact(damaged, copy,"},
    {1, "the count of what is missing", POWER_CUT, "edge/spool.c", "dropped += lost +", "dropped +="},
    {2, "the chunks' checksums", BAD_CHUNKS, "edge/spool_file.c", "== entry.checksum ?",
     "== entry.checksum || true ?"},
    {2, "setting aside what the server refuses", BAD_CHUNKS, "edge/uplink.c", "return spool_acknowledge(",
     "return json_array_size(refusals) > 0 || spool_acknowledge("},
    {3, "the quota", "backlog", "the_quota_holds_*", "edge/spool_file.c", "make_room(file, quota_bytes)",
     "make_room(file, quota_bytes | INT64_MAX)"},
    {3, "the reserve of disk space", FULL_DISK, "edge/spool.c", "RESERVE_BYTES = 8 << 20",
     "RESERVE_BYTES = 1"},
    {3, "starting on a full disk", FULL_DISK, "edge/spool.c", "trouble != TROUBLE_OTHER",
     "trouble == TROUBLE_DAMAGE"},
    {4, "the bound on a batch", "backlog", "a_days_backlog_*", "edge/uplink.c",
     "BATCH_MOST_ENTRIES, uplink->batch_bytes,", "INT32_MAX, SIZE_MAX,"},
    {5, "keeping a chunk until its receipt", RECEIPTS, "edge/uplink.c",
     "if (!receipt)\n        return false;",
     "if (!receipt)\n return spool_acknowledge(uplink->spool, entries, (bool[BATCH_MOST_ENTRIES]){}, nullptr);"},
    {5, "dropping repeats", RECEIPTS, "migrations/0001_initial.sql", "sequence < run.end_sequence", "false"},
    {6, "judging certificates by the server's time", WRONG_YEAR, "edge/link.c",
     "health_trusted_time_us(link->plan.health)", "0"},
    {6, "doubting a server's wrong year", "health", "a_server_in_the_wrong_year_*", "edge/health.c",
     "2 * (now_us - health->started_us)", "INT64_MAX / 2"},
    {6, "naming a wrong clock", WRONG_YEAR, "edge/health.c", "if (wrong)", "if (wrong && false)"},
    {6, "verifying under an assumed time", WRONG_YEAR, "common/client/client.c",
     "verified || X509_STORE_CTX_get_error(chain) != X509_V_ERR_CERT_NOT_YET_VALID", "verified"},
    {7, "the deadline on silence", "rollouts", "a_canary_that_goes_silent_*", "cloud/rollout/machine.c",
     "driven && member->silent_s >", "false && member->silent_s >"},
    {7, "leaving offline cells out", WAVES, "cloud/rollout/machine.c",
     "member->wave == 0 && member->online &&", "member->wave == 0 &&"},
    {8, "waiting for the running hash", "updates", "a_swap_waits_*", "cloud/rollout/machine.c",
     "is_driven(member, policy) && !member->runs_candidate",
     "is_driven(member, policy) && !member->runs_candidate && !member->ready"},
    {9, "reporting a blocked model", BAD_BUNDLE, "edge/keeper.c", "keeper->shelf ? shelf_blocked(",
     "false ? shelf_blocked("},
    {9, "remembering it across restarts", BAD_BUNDLE, "edge/shelf.c", "json_object_update(shelf->blocked,",
     "(void)(shelf->blocked != "},
    {9, "checking a bundle's signature", BAD_BUNDLE, "edge/updater.c", "bundle_decode(file, &trust.key,",
     "bundle_decode(file, nullptr,"},
    {10, "the least evidence", NO_LABELS, "cloud/rollout/machine.c", "if (!is_enough(evidence, policy))",
     "if (false)"},
    {10, "counting no empty tally", "policies", "only_evidence_promotes_*", "cloud/rollout/tally.c",
     "sound && tally_frames(&tally) > 0 ?", "true ?"},
    {10, "the age limit on evidence", NO_LABELS, "cloud/store/rollouts.c", "interval '1 day'",
     "interval '100 days'"},
    {10, "each wave's own evidence", WAVES, "cloud/rollout/machine.c", "latest.idle && left == 0 ?",
     "true ?"},
    {10, "the deadline on frames", "rollouts", "a_release_that_misses_*", "cloud/rollout/machine.c",
     "member->frames >= LEAST_TIMED_FRAMES", "false"},
    {11, "swapping between welds", SWAPS, "edge/keeper.c", "(keeper->urgent || !within_weld)",
     "(true || !within_weld)"},
    {11, "freeing the old model", SWAPS, "edge/keeper.c", "lineup_free(keeper, retired);", ""},
    {12, "a job after the first", "rounds", "twenty_unattended_rounds_*", "cloud/store/jobs.c",
     "line_id = l.id AND state IN \" OPEN_STATES \")", "line_id = l.id)"},
    {13, "the lease on a job", KILLS, "cloud/store/jobs.c", "lease_until < now()", "false"},
    {13, "ending and publishing in one transaction", KILLS, "cloud/trainer/job.c",
     "!(objections ? welds_count_rejection(",
     "!({ bool db_run_script(Db *, GError **, const char *); db_run_script(db, error, \"COMMIT; BEGIN\"); }) ||"
     " !(objections ? welds_count_rejection("},
    {14, "the gate's look at prior conditions", GATE, "cloud/learn/gate.c", "judge(objections, trial);",
     "if (trial->is_new) judge(objections, trial);"},
    {14, "replay", GATE, "common/tasks/melt_pool/config.c", ".replay_ratio = 2", ".replay_ratio = 0"},
    {15, "the trainer's check for finite weights", GATE, "cloud/learn/fit.c", "#include <math.h>",
     "#include <math.h>\n#undef isfinite\n#define isfinite(loss) true\n#define tensors_check_finite(...) true"},
    {15, "the edge's check for finite weights", BAD_BUNDLE, "common/graph/tensors.c", "!isfinite(",
     "false && !isfinite("},
    {16, "the chain of handovers", ROTATIONS, "edge/updater.c", "i < json_array_size(handovers); i++",
     "false; i++"},
    {16, "refusing a retired key", ROTATIONS, "common/wire/statements.c",
     "envelope_open(kind, sealed, &trust->key,", "envelope_open(kind, sealed, true ? nullptr : &trust->key,"},
    {16, "refusing a replay", ROTATIONS, "common/wire/statements.c", "offered.number <= current->number",
     "false"},
    {17, "measuring the clocks", CLOCKS, "edge/uplink.c", "clock_offset_us(uplink, spooled)",
     "0 * clock_offset_us(uplink, spooled)"},
    {17, "noticing a step", CLOCKS, "cloud/learn/join.c", "llabs(step_us) > most_disagreement_us", "false"},
    {17, "noticing a drift", CLOCKS, "cloud/learn/join.c", "if (MIN(start_us, finish_us) > allowed_us ||",
     "if (allowed_us < 0 &&"},
    {18, "doubting labels that are all alike", LABELER, "cloud/learn/assess.c", "} else if (doubt) {",
     "} else if (false) {"},
    {18, "doubting random labels", LABELER, "cloud/learn/join.c", "pairs >= LEAST_JUDGED_LABELS", "false"},
    {18, "naming the cell", LABELER, "migrations/0001_initial.sql", "HAVING count(reason) >= 2",
     "HAVING false"},
    {},
};
