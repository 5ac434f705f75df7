#include "cloud/trainer/intake.h"

#include "cloud/learn/curate.h"
#include "cloud/learn/learner.h"
#include "cloud/store/access.h"
#include "cloud/store/jobs.h"
#include "cloud/store/welds.h"
#include "common/base/stop.h"

enum { STEPS_BETWEEN_CHECKS = 100 };

static json_t *join_labels_of(Db *db, const json_t *run, const Learner *learner, GError **error) {
    g_autoptr(Run) frames = run_load(db, json_get_integer(run, "id"), error);
    g_autoptr(GPtrArray) label_runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_free);
    const json_t *label_ids = json_object_get(run, "label_runs");
    size_t bytes = 0;
    for (size_t i = 0; frames && i < json_array_size(label_ids); i++) {
        Run *label_run = run_load(db, json_integer_value(json_array_get(label_ids, i)), error);
        if (!label_run)
            return nullptr;
        g_ptr_array_add(label_runs, label_run);
        bytes += chunk_count(label_run->records) * record_bytes(label_run->records);
        if (bytes > RUN_MOST_BYTES)
            return FAIL_NULL(error, ERROR_TOO_LARGE, "its labels take more than %d MiB",
                             RUN_MOST_BYTES >> 20);
    }
    return frames ? learner->join(frames, label_runs, error) : nullptr;
}

/* Whatever is wrong with one weld sets that weld aside. Only a failing database stops the intake. */
static bool join_run(Db *db, const json_t *run, GError **error) {
    g_autoptr(GError) problem = nullptr;
    if (json_get_flag(run, "cloned"))
        g_set_error(&problem, WELDLOOP_ERROR, ERROR_CONFLICT,
                    "two devices use one of this cell's credentials");
    const Learner *learner = problem ? nullptr : learner_find(json_get_text(run, "task"), &problem);
    g_autoptr(json_t) labels =
        learner && learner->join ? join_labels_of(db, run, learner, &problem) : nullptr;
    if (error_is(problem, ERROR_UNAVAILABLE))
        return FAIL(error, ERROR_UNAVAILABLE, "%s", problem->message);
    return weld_save_join(db, json_get_integer(run, "id"), labels, problem ? problem->message : nullptr,
                          error);
}

static json_t *assess(const Line *line, const json_t *weld, const Chunk *records, const json_t *kept,
                      GError **error) {
    const Learner *learner = learner_find(line->task, error);
    /* Only where labels are joined on can an engineer's corrections make up for a problem. */
    if (learner && !learner->join && json_get_text(weld, "join_problem"))
        return FAIL_NULL(error, ERROR_CONFLICT, "%s", json_get_text(weld, "join_problem"));
    return learner ? learner->assess(line, weld, records, kept, error) : nullptr;
}

static bool assess_one(Db *db, const json_t *weld, GError **error) {
    g_autoptr(Line) line = line_get(db, json_get_integer(weld, "line_id"), error);
    g_autoptr(json_t) kept = line ? welds_akin(db, weld, error) : nullptr;
    if (!kept)
        return false;
    g_autoptr(GError) problem = nullptr;
    g_autoptr(Chunk) records = weld_records(db, weld, &problem);
    if (error_is(problem, ERROR_UNAVAILABLE))
        return FAIL(error, ERROR_UNAVAILABLE, "%s", problem->message);
    g_autoptr(json_t) assessment = records ? assess(line, weld, records, kept, &problem) : nullptr;
    if (!assessment)
        assessment = json_pack("{ss ss}", "status", "set_aside", "reason", problem->message);
    if (json_get_text(assessment, "reason"))
        g_warning("weld %" PRId64 " (%s) of cell %s is not learned from: %s", json_get_integer(weld, "id"),
                  json_get_text(weld, "name"),
                  json_get_text(weld, "cell") ? json_get_text(weld, "cell") : "none",
                  json_get_text(assessment, "reason"));
    g_autoptr(json_t) now_kept =
        weld_save_assessment(db, weld, assessment, records, error) ? welds_shelved(db, line, error) : nullptr;
    g_autoptr(json_t) overflow = curate_overflow(now_kept);
    return now_kept && welds_set_purpose(db, overflow, nullptr, 0, error) && jobs_wake(db, line->id, error);
}

typedef struct {
    int64_t last_agent;
    bool busy;
} Turn;

static bool join_next(Db *db, Turn *turn, GError **error) {
    g_autoptr(Transaction) transaction = transaction_begin(db, error);
    g_autoptr(json_t) run = transaction ? run_claim(db, turn->last_agent, error) : nullptr;
    *turn = (Turn){json_get_integer(run, "agent_id"), json_is_object(run)};
    return run && (json_is_null(run) || join_run(db, run, error)) && transaction_commit(transaction, error);
}

static bool assess_next(Db *db, Turn *turn, GError **error) {
    g_autoptr(Transaction) transaction = transaction_begin(db, error);
    g_autoptr(json_t) weld = transaction ? weld_claim(db, error) : nullptr;
    turn->busy |= json_is_object(weld);
    return weld && (json_is_null(weld) || assess_one(db, weld, error)) &&
           transaction_commit(transaction, error);
}

static bool queue_if_due(Db *db, const json_t *news, GError **error) {
    g_autoptr(Transaction) transaction = transaction_begin(db, error);
    g_autoptr(Line) line = transaction ? line_lock(db, json_get_integer(news, "id"), error) : nullptr;
    g_autofree char *reason = line ? curate_round_reason(&line->learning, news) : nullptr;
    if (!reason)
        return line != nullptr;
    g_autoptr(GError) problem = nullptr;
    int64_t id = job_add(db, line, reason, nullptr, &problem);
    if (!id)
        return error_is(problem, ERROR_CONFLICT) || FAIL(error, ERROR_UNAVAILABLE, "%s", problem->message);
    g_message("queued job %" PRId64 " for group %s, because of %s", id, line->group, reason);
    g_autoptr(json_t) detail = json_pack("{sI ss}", "id", (json_int_t)id, "reason", reason);
    return audit_add(db, "trainer", "queue job", detail, error) && transaction_commit(transaction, error);
}

bool intake_run(Db *db, GError **error) {
    for (Turn turn = {.busy = true}; turn.busy && !stop_requested();) {
        if (!runs_take_new_labels(db, error))
            return false;
        for (size_t i = 0; turn.busy && i < STEPS_BETWEEN_CHECKS; i++)
            if (!join_next(db, &turn, error) || !assess_next(db, &turn, error))
                return false;
        g_autoptr(json_t) idle = jobs_idle_lines(db, error);
        for (size_t i = 0; i < json_array_size(idle); i++)
            if (!queue_if_due(db, json_array_get(idle, i), error))
                return false;
        if (!idle)
            return false;
    }
    return true;
}
