#include "cloud/trainer/job.h"

#include "cloud/keys/keys.h"
#include "cloud/learn/curate.h"
#include "cloud/learn/learner.h"
#include "cloud/store/access.h"
#include "cloud/store/jobs.h"
#include "cloud/store/rollout_driver.h"
#include "cloud/store/welds.h"
#include "cloud/trainer/gather.h"
#include "common/base/clock.h"
#include "common/base/stop.h"
#include "common/base/threads.h"
#include "common/tasks/task.h"

#include <stdatomic.h>

/* Renews the lease on a thread and a connection of its own, however long a step of the work takes. */
typedef struct {
    const json_t *job;
    double lease_s;
    Db *db;
    Bell ended;
    _Atomic(const char *) stage;
    _Atomic double fraction;
    atomic_bool lost;
} Lease;

static void *renew(void *context) {
    Lease *lease = context;
    while (!lease->lost && !bell_wait(&lease->ended, us_from_seconds(MIN(lease->lease_s / 5, 0.5)))) {
        g_autoptr(GError) error = nullptr;
        lease->lost =
            !job_renew(lease->db, lease->job, lease->lease_s, lease->stage, lease->fraction, &error) &&
            error_is(error, ERROR_CONFLICT);
    }
    return nullptr;
}

static bool note_progress(void *context, const char *stage, double fraction) {
    Lease *lease = context;
    lease->stage = stage;
    lease->fraction = fraction;
    return !lease->lost && !stop_requested();
}

/* The ids of the welds with this purpose, and this value of a flag unless that is NULL. */
static json_t *ids_of(const json_t *welds, const char *purpose, const char *flag, bool value) {
    json_t *ids = json_array();
    for (size_t i = json_array_size(welds); i-- > 0;) {
        const json_t *weld = json_array_get(welds, i);
        if (g_str_equal(json_get_text(weld, "purpose"), purpose) &&
            (!flag || json_get_flag(weld, flag) == value))
            json_array_append(ids, json_object_get(weld, "id"));
    }
    return ids;
}

typedef struct {
    Db *db;
    const Site *site;
    const json_t *job;
    Line *line;
    json_t *welds;
    RoundResult result;
} Attempt;

static bool learn(Attempt *attempt, const Progress *progress, GError **error) {
    Db *db = attempt->db;
    attempt->line = line_get(db, json_get_integer(attempt->job, "line_id"), error);
    const Learner *learner = attempt->line ? learner_find(attempt->line->task, error) : nullptr;
    if (!learner)
        return false;
    if (!attempt->line->current_release)
        return FAIL(error, ERROR_NOT_FOUND,
                    "the group has no model to start from; publish one with weldloop release publish");
    g_autoptr(json_t) release = release_get(db, attempt->line->current_release, error);
    attempt->welds = release ? welds_kept(db, attempt->line, error) : nullptr;
    if (!attempt->welds)
        return false;
    curate_hold_out(&attempt->line->learning, attempt->welds);
    g_autoptr(json_t) lineage = json_pack("{sO sO so so so}", "parent", json_object_get(release, "bundle"),
                                          "job", json_object_get(attempt->job, "id"), "trained_on",
                                          ids_of(attempt->welds, "new", "held_out", false), "held_out",
                                          ids_of(attempt->welds, "new", "held_out", true), "replayed",
                                          ids_of(attempt->welds, "prior", nullptr, false));
    if (json_array_size(json_object_get(lineage, "trained_on")) == 0)
        return FAIL(error, ERROR_INVALID, "there are no newly corrected welds to learn from");
    RoundJob round = {
        db,      &learner->method, release, json_object_get(attempt->job, "settings"), attempt->welds,
        lineage, progress};
    return gather_and_run(&round, &attempt->result, error);
}

static bool publish(const Attempt *attempt, const Line *line, GError **error) {
    Db *db = attempt->db;
    int64_t id = json_get_integer(attempt->job, "id");
    g_autoptr(Bundle) bundle = bundle_decode(attempt->result.candidate, nullptr, error);
    g_autoptr(Keys) keys =
        bundle && task_check_bundle(bundle, error) ? keys_load(attempt->site->keys_folder, error) : nullptr;
    g_autoptr(GBytes) file =
        keys ? bundle_sign(attempt->result.candidate, keys->signing_key, error) : nullptr;
    if (!file)
        return false;
    Publication publication = {bundle,
                               file,
                               keys->trust.generation,
                               json_get_text(attempt->job, "requested_by"),
                               id,
                               attempt->result.champions};
    int64_t release = release_add(db, line, &publication, error);
    g_autoptr(json_t) reserved = ids_of(attempt->welds, "new", "to_reserve", true);
    g_autoptr(json_t) learned = ids_of(attempt->welds, "new", "to_reserve", false);
    g_autoptr(json_t) detail = json_pack("{sI sI ss}", "id", (json_int_t)release, "job", (json_int_t)id,
                                         "bundle", bundle->hash.text);
    return release && welds_set_purpose(db, reserved, "reserved", id, error) &&
           welds_set_purpose(db, learned, "prior", id, error) &&
           audit_add(db, "trainer", "publish release", detail, error) &&
           rollout_start(db, line, release, "trainer", error);
}

static char *join_objections(const json_t *objections) {
    GString *text = g_string_new(nullptr);
    for (size_t i = 0; i < json_array_size(objections); i++)
        g_string_append_printf(text, "%s%s", i ? "; " : "", json_string_value(json_array_get(objections, i)));
    return g_string_free(text, text->len == 0);
}

/* The job's end and its release are one transaction, so a job publishes once at most. */
static bool conclude(const Attempt *attempt, GError **error) {
    Db *db = attempt->db;
    g_autoptr(Transaction) transaction = transaction_begin(db, error);
    g_autoptr(Line) line = transaction ? line_lock(db, attempt->line->id, error) : nullptr;
    if (!line)
        return false;
    if (line->current_release != attempt->line->current_release)
        return FAIL(error, ERROR_CONFLICT, "the group's release changed during the round");
    g_autofree char *objections = join_objections(attempt->result.objections);
    g_autoptr(json_t) tried = ids_of(attempt->welds, "new", nullptr, false);
    if (!job_finish(db, attempt->job, objections ? "rejected" : "published", objections,
                    attempt->result.report, error) ||
        !(objections ? welds_count_rejection(db, tried, error) : publish(attempt, line, error)) ||
        !transaction_commit(transaction, error))
        return false;
    g_message("job %" PRId64 ": %s%s", json_get_integer(attempt->job, "id"),
              objections ? "the gate said no: " : "published", objections ? objections : "");
    return true;
}

/* A job that was overtaken or interrupted goes back into the queue. One that is no longer ours is left alone.
 */
static bool give_up(const Attempt *attempt, const GError *cause, GError **error) {
    g_message("job %" PRId64 ": %s", json_get_integer(attempt->job, "id"), cause->message);
    if (error_is(cause, ERROR_UNAVAILABLE))
        return FAIL(error, ERROR_UNAVAILABLE, "%s", cause->message);
    const char *state = error_is(cause, ERROR_NOT_FOUND)  ? "waiting"
                        : error_is(cause, ERROR_CONFLICT) ? "queued"
                                                          : "failed";
    g_autoptr(GError) problem = nullptr;
    return job_finish(attempt->db, attempt->job, state, cause->message, nullptr, &problem) ||
           error_is(problem, ERROR_CONFLICT) || FAIL(error, ERROR_UNAVAILABLE, "%s", problem->message);
}

bool job_run(Db *db, const Site *site, const json_t *job, double lease_s, GError **error) {
    g_message("job %" PRId64 ": attempt %" PRId64, json_get_integer(job, "id"),
              json_get_integer(job, "attempt"));
    g_autoptr(Db) lease_db = db_new(site->conninfo, nullptr);
    Lease lease = {job, lease_s, lease_db, bell_new(), .stage = "starting"};
    GThread *renewing = g_thread_new("lease", renew, &lease);
    Attempt attempt = {db, site, job};
    g_autoptr(GError) cause = nullptr;
    /* A finished round is worth waiting for a database that is restarting. */
    bool concluded = learn(&attempt, &(Progress){note_progress, &lease}, &cause) &&
                     db_await(db, 60 * US_PER_S, &cause) && conclude(&attempt, &cause);
    bell_ring(&lease.ended);
    g_thread_join(renewing);
    bell_clear(&lease.ended);
    bool stored = concluded || give_up(&attempt, cause, error);
    round_result_clear(&attempt.result);
    json_decref(attempt.welds);
    g_clear_pointer(&attempt.line, line_free);
    return stored;
}
