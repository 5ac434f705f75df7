#include "cloud/store/rollout_driver.h"

#include "cloud/store/access.h"
#include "cloud/store/rollouts.h"

typedef struct {
    Db *db;
    const Line *line;
    const json_t *rollout;
    const char *actor;
    bool force;
} Move;

static json_t *describe_evidence(const Judgement *judgement) {
    const Tally *candidate = &judgement->candidate;
    return json_pack("{sI sI so so sI sI sI}", "welds", (json_int_t)candidate->welds, "frames",
                     (json_int_t)tally_frames(candidate), "candidate_accuracy",
                     json_number(tally_accuracy(candidate)), "incumbent_accuracy",
                     json_number(tally_accuracy(&judgement->incumbent)), "collapses",
                     (json_int_t)candidate->events, "candidate_missed", (json_int_t)candidate->missed,
                     "incumbent_missed", (json_int_t)judgement->incumbent.missed);
}

static bool widen(const Move *move, const RolloutView *view, Stage stage, int64_t wave, GError **error) {
    g_autoptr(GArray) ids = rollout_next_wave(view, &move->line->rollout, stage);
    for (size_t i = 0; i < ids->len; i++)
        if (!rollout_add_member(move->db, json_get_integer(move->rollout, "id"),
                                g_array_index(ids, int64_t, i), wave, error))
            return false;
    return true;
}

static bool apply(const Move *move, const RolloutView *view, const Judgement *judgement, GError **error) {
    Db *db = move->db;
    int64_t id = json_get_integer(move->rollout, "id");
    int64_t release = json_get_integer(move->rollout, "release_id");
    int64_t wave = json_get_integer(move->rollout, "wave");
    g_autoptr(json_t) evidence = judgement->incumbent.welds > 0 ? describe_evidence(judgement) : nullptr;
    const Transition *step = rollout_transition(view->stage, judgement->event);
    if (!step)
        return rollout_save(db, id, view->stage, wave, judgement->reason, evidence, error);

    /* A release that has served before is only being outdone, and stays there to go back to. */
    bool withdraws = step->actions & ACTION_WITHDRAW &&
                     !(judgement->event == EVENT_HARM && json_get_flag(move->rollout, "has_served"));
    int64_t incumbent = json_get_integer(move->rollout, "from_release");
    wave += (step->actions & ACTION_WIDEN) != 0;
    g_message("rollout %" PRId64 " of release %" PRId64 ": %s: %s", id, release, stage_names[step->to],
              judgement->reason);
    g_autofree char *action = g_strconcat("rollout ", stage_names[step->to], nullptr);
    g_autoptr(json_t) detail =
        json_pack("{sI sI sI ss sO?}", "rollout", (json_int_t)id, "release", (json_int_t)release, "wave",
                  (json_int_t)wave, "reason", judgement->reason, "evidence", evidence);
    return (!(step->actions & ACTION_WIDEN) || widen(move, view, step->to, wave, error)) &&
           (!(step->actions & ACTION_ADOPT) || release_make_current(db, move->line, release, error)) &&
           (!(step->actions & ACTION_STEP_BACK) || !incumbent ||
            release_make_current(db, move->line, incumbent, error)) &&
           (!withdraws || release_withdraw(db, release, judgement->reason, error)) &&
           rollout_save(db, id, step->to, wave, judgement->reason, evidence, error) &&
           audit_add(db, move->actor, action, detail, error) &&
           line_assign(db, move->line, move->force, error) >= 0;
}

/* `command` is an operator's event, or EVENT_NONE to let the evidence decide. */
static bool move_on(const Move *move, Event command, GError **error) {
    g_autoptr(json_t) rows = nullptr;
    g_autoptr(GArray) members = rollout_observe(move->db, move->rollout, &rows, error);
    if (!members)
        return false;
    RolloutView view = {stage_from_name(json_get_text(move->rollout, "stage")),
                        json_get_integer(move->rollout, "from_release") != 0,
                        json_get_flag(move->rollout, "paused"),
                        json_get_flag(move->rollout, "approved"),
                        !json_get_flag(move->rollout, "gated") && !json_get_flag(move->rollout, "has_served"),
                        (const Member *)members->data,
                        members->len};
    Judgement judgement = rollout_judge(&view, &move->line->rollout);
    if (command != EVENT_NONE) {
        judgement.event = command;
        g_snprintf(judgement.reason, sizeof judgement.reason, "%s by %s",
                   command == EVENT_ABORT ? "aborted" : "rolled back", move->actor);
    }
    return apply(move, &view, &judgement, error);
}

static bool advance_line(Db *db, int64_t line_id, GError **error) {
    g_autoptr(Transaction) transaction = transaction_begin(db, error);
    g_autoptr(Line) line = transaction ? line_lock(db, line_id, error) : nullptr;
    g_autoptr(json_t) rollout = line ? rollout_of_line(db, line, error) : nullptr;
    return rollout &&
           (json_is_null(rollout) || move_on(&(Move){db, line, rollout, "rollout"}, EVENT_NONE, error)) &&
           transaction_commit(transaction, error);
}

bool rollouts_advance(Db *db, GError **error) {
    g_autoptr(json_t) open = rollouts_open(db, error);
    bool advanced = open != nullptr;
    for (size_t i = 0; i < json_array_size(open); i++)
        advanced &= advance_line(db, json_get_integer(json_array_get(open, i), "line_id"),
                                 advanced ? error : nullptr);
    return advanced;
}

int64_t rollout_start(Db *db, const Line *line, int64_t release_id, const char *actor, GError **error) {
    g_autoptr(json_t) release = release_get(db, release_id, error);
    g_autoptr(json_t) open = release ? rollout_of_line(db, line, error) : nullptr;
    if (!open)
        return 0;
    if (!json_is_null(open))
        return FAIL(error, ERROR_CONFLICT, "rollout %" PRId64 " is under way; wait for it, or abort it",
                    json_get_integer(open, "id"));
    if (json_get_text(release, "withdrawn_at") || release_id == line->current_release)
        return FAIL(error, ERROR_CONFLICT, "release %" PRId64 " %s", release_id,
                    release_id == line->current_release ? "is current already"
                                                        : "was rolled back, and is never offered again");
    g_autoptr(json_t) rollout = rollout_add(db, line, release_id, error);
    return rollout && move_on(&(Move){db, line, rollout, actor}, EVENT_NONE, error)
               ? json_get_integer(rollout, "id")
               : 0;
}

bool rollout_abort(Db *db, const Line *line, const char *actor, GError **error) {
    g_autoptr(json_t) rollout = rollout_of_line(db, line, error);
    return rollout && move_on(&(Move){db, line, rollout, actor}, EVENT_ABORT, error);
}

static json_t *describe_rollback(const Line *line, const char *cell, int64_t from, int64_t to) {
    return json_pack("{ss ss ss? sI sI}", "group", line->group, "task", line->task, "cell", cell,
                     "from_release", (json_int_t)from, "to_release", (json_int_t)to);
}

/* A retry, or a command that the automatic rollback has overtaken, must not withdraw the good release too. */
static json_t *repeat_rollback(Db *db, const Line *line, int64_t withdrawn, bool force, GError **error) {
    return withdrawn > 0 && line_assign(db, line, force, error) >= 0
               ? describe_rollback(line, nullptr, withdrawn, line->current_release)
               : nullptr;
}

json_t *roll_back_line(Db *db, const Line *line, const Rollback *order, GError **error) {
    int64_t withdrawn = order->release ? 0 : release_just_withdrawn(db, line, error);
    if (withdrawn)
        return repeat_rollback(db, line, withdrawn, order->force, error);
    g_autoptr(json_t) rollout = rollout_of_line(db, line, error);
    if (!rollout)
        return nullptr;
    bool rolling = !json_is_null(rollout);
    int64_t from = rolling ? json_get_integer(rollout, "release_id") : line->current_release;
    if (order->release && order->release != from)
        return FAIL_NULL(error, ERROR_CONFLICT, "the newest release in use in group %s is %" PRId64,
                         line->group, from);
    int64_t to = rolling ? json_get_integer(rollout, "from_release") : release_before(db, from, error);
    if (to <= 0)
        return to < 0 ? nullptr : json_null();
    g_autofree char *reason = g_strconcat("rolled back by ", order->actor, nullptr);
    bool done =
        rolling ? move_on(&(Move){db, line, rollout, order->actor, order->force}, EVENT_ROLL_BACK, error)
                : release_withdraw(db, from, reason, error) && release_make_current(db, line, to, error) &&
                      line_assign(db, line, order->force, error) >= 0;
    return done ? describe_rollback(line, nullptr, from, to) : nullptr;
}

json_t *roll_back_cell(Db *db, const Line *line, const char *cell, const Rollback *order, GError **error) {
    g_autoptr(json_t) rollout = rollout_of_line(db, line, error);
    int64_t from = rollout ? cell_release(db, line, cell, error) : -1;
    int64_t to = from < 0 ? -1 : release_before(db, from, error);
    if (to <= 0)
        return to < 0 ? nullptr : json_null();
    /* Else the rollout would find itself another canary. */
    if (from == json_get_integer(rollout, "release_id") &&
        !rollout_set_paused(db, json_get_integer(rollout, "id"), true, error))
        return nullptr;
    return pin_set(db, line, cell, to, error) && line_assign(db, line, order->force, error) >= 0
               ? describe_rollback(line, cell, from, to)
               : nullptr;
}
