#include "cloud/rollout/machine.h"

#include <math.h>

const char *const stage_names[STAGE_COUNT] = {"new",       "shadow", "canary",      "wave",
                                              "finishing", "done",   "rolled_back", "aborted"};

const RolloutPolicy rollout_default_policy = {
    .least_welds = 4,
    .least_frames = 500,
    .canary_share = 0.05,
    .most_loss = 0.02,
    .most_cell_loss = 0.1,
    .deadline_s = 120,
};

enum { WAVE_GROWTH = 3, LEAST_TIMED_FRAMES = 200 };
static const double most_late_share = 0.01;
static const double most_extra_missed_share = 0.05;

/* A withdrawal is for good, so one slip does not cause it. It holds the rollout until more is known. */
static const double frames_in_a_slip = 25;
static const double misses_in_a_slip = 1;

#define ANY_OPEN_STAGE STAGE_COUNT

static const Transition transitions[] = {
    {STAGE_NEW, EVENT_STAGED, STAGE_SHADOW, ACTION_NONE},
    {STAGE_NEW, EVENT_DIRECT, STAGE_FINISHING, ACTION_WIDEN | ACTION_ADOPT},
    {STAGE_SHADOW, EVENT_PROVEN, STAGE_CANARY, ACTION_WIDEN},
    {STAGE_CANARY, EVENT_DESERTED, STAGE_CANARY, ACTION_WIDEN},
    {STAGE_CANARY, EVENT_PROVEN, STAGE_WAVE, ACTION_WIDEN},
    {STAGE_CANARY, EVENT_ALL_PROVEN, STAGE_FINISHING, ACTION_ADOPT},
    {STAGE_WAVE, EVENT_DESERTED, STAGE_WAVE, ACTION_WIDEN},
    {STAGE_WAVE, EVENT_PROVEN, STAGE_WAVE, ACTION_WIDEN},
    {STAGE_WAVE, EVENT_ALL_PROVEN, STAGE_FINISHING, ACTION_ADOPT},
    {STAGE_FINISHING, EVENT_ALL_RUNNING, STAGE_DONE, ACTION_NONE},
    {ANY_OPEN_STAGE, EVENT_HARM, STAGE_ROLLED_BACK, ACTION_STEP_BACK | ACTION_WITHDRAW},
    {ANY_OPEN_STAGE, EVENT_ROLL_BACK, STAGE_ROLLED_BACK, ACTION_STEP_BACK | ACTION_WITHDRAW},
    {ANY_OPEN_STAGE, EVENT_ABORT, STAGE_ABORTED, ACTION_STEP_BACK},
};

Stage stage_from_name(const char *name) {
    Stage stage = 0;
    while (stage < STAGE_ABORTED && g_strcmp0(stage_names[stage], name) != 0)
        stage++;
    return stage;
}

bool stage_is_final(Stage stage) {
    return stage >= STAGE_DONE;
}

const Transition *rollout_transition(Stage stage, Event event) {
    for (size_t i = 0; !stage_is_final(stage) && i < G_N_ELEMENTS(transitions); i++)
        if ((transitions[i].from == stage || transitions[i].from == ANY_OPEN_STAGE) &&
            transitions[i].event == event)
            return &transitions[i];
    return nullptr;
}

/* Returns true, so that a rule can say `return conclude(...)`. */
G_GNUC_PRINTF(3, 4) static bool conclude(Judgement *judgement, Event event, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(judgement->reason, sizeof judgement->reason, format, arguments);
    va_end(arguments);
    const char *valid_end = nullptr;
    g_utf8_validate(judgement->reason, -1, &valid_end);
    judgement->reason[valid_end - judgement->reason] = '\0';
    judgement->event = event;
    return true;
}

static bool is_enough(const Tally *tally, const RolloutPolicy *policy) {
    return tally->welds >= (double)policy->least_welds && tally_frames(tally) >= (double)policy->least_frames;
}

static double loss(const Tally *candidate, const Tally *incumbent) {
    /* A candidate that gives no verdict where the incumbent does has lost those frames. */
    Tally charged = *candidate;
    for (size_t i = 0; i < TALLY_PARTS; i++)
        if (charged.total[i] < incumbent->total[i] / 2)
            charged.total[i] = incumbent->total[i];
    return tally_accuracy(incumbent) - tally_accuracy(&charged);
}

static bool is_clearly_worse(const Tally *candidate, const Tally *incumbent, double most_loss) {
    double frames_lost = 0;
    for (size_t i = 0; i < TALLY_PARTS; i++)
        frames_lost += fmax(incumbent->right[i] - candidate->right[i], 0);
    return frames_lost > frames_in_a_slip && loss(candidate, incumbent) > most_loss;
}

static bool misses_more(const Judgement *judgement, double allowed) {
    double extra = judgement->candidate.missed - judgement->incumbent.missed;
    return extra > fmax(allowed, most_extra_missed_share * judgement->incumbent.events);
}

static bool cell_shows_harm(const Member *member, const RolloutPolicy *policy, Judgement *judgement) {
    bool driven = member->wave > 0 && !member->stopped;
    if (member->refusal)
        return conclude(judgement, EVENT_HARM, "cell %s refused it: %s", member->cell, member->refusal);
    if (driven && member->silent_s > policy->deadline_s)
        return conclude(judgement, EVENT_HARM, "cell %s has been silent for %.0f s", member->cell,
                        member->silent_s);
    if (driven && !member->runs_candidate && !member->ready &&
        member->assigned_s - member->silent_s > policy->deadline_s)
        return conclude(judgement, EVENT_HARM, "cell %s still runs another model after %.0f s", member->cell,
                        member->assigned_s);
    if (member->frames >= LEAST_TIMED_FRAMES &&
        (double)member->late_frames > most_late_share * (double)member->frames + 5)
        return conclude(judgement, EVENT_HARM,
                        "it missed the deadline of %" PRId64 " of %" PRId64 " frames on cell %s",
                        member->late_frames, member->frames, member->cell);
    double lost = loss(&member->candidate, &member->incumbent);
    return is_enough(&member->incumbent, policy) &&
           is_clearly_worse(&member->candidate, &member->incumbent, policy->most_cell_loss) &&
           conclude(judgement, EVENT_HARM, "it is %.1f points less accurate on cell %s", 100 * lost,
                    member->cell);
}

static bool fleet_shows_harm(const RolloutView *view, const RolloutPolicy *policy, Judgement *judgement) {
    for (size_t i = 0; i < view->member_count; i++)
        if (cell_shows_harm(&view->members[i], policy, judgement))
            return true;
    const Tally *candidate = &judgement->candidate;
    const Tally *incumbent = &judgement->incumbent;
    if (!is_enough(incumbent, policy))
        return false;
    if (is_clearly_worse(candidate, incumbent, policy->most_loss))
        return conclude(judgement, EVENT_HARM, "it is %.1f points less accurate, over %.0f welds",
                        100 * loss(candidate, incumbent), incumbent->welds);
    return misses_more(judgement, misses_in_a_slip) &&
           conclude(judgement, EVENT_HARM, "it missed %.0f of %.0f alarms, against %.0f", candidate->missed,
                    candidate->events, incumbent->missed);
}

static bool can_join(const Member *member) {
    return member->wave == 0 && member->online && !member->stopped;
}

static bool judge_promotion(const RolloutView *view, const RolloutPolicy *policy, const Tally *evidence,
                            Judgement *judgement) {
    if (!is_enough(evidence, policy))
        return conclude(judgement, EVENT_NONE,
                        "waiting for evidence: %.0f of %zu labelled welds, %.0f of %zu frames",
                        evidence->welds, policy->least_welds, tally_frames(evidence), policy->least_frames);
    if (!(loss(&judgement->candidate, &judgement->incumbent) <= policy->most_loss) ||
        misses_more(judgement, 0))
        return conclude(judgement, EVENT_NONE, "waiting for evidence that it is no worse");
    /* On healthy welds alone, a model that never alarms is perfect. */
    if (view->stage == STAGE_SHADOW && view->untested && tally_parts(evidence) < 2 && !view->approved)
        return conclude(judgement, EVENT_NONE, "waiting for a weld with trouble in it, or for approval");
    if (policy->mode == ROLLOUT_APPROVED && !view->approved)
        return conclude(judgement, EVENT_NONE, "waiting for approval");
    size_t left = 0;
    const Member *away = nullptr;
    for (const Member *member = view->members; member < view->members + view->member_count; member++) {
        left += can_join(member);
        if (member->took_part && !member->online && !member->stopped &&
            member->silent_s <= policy->deadline_s)
            away = member;
    }
    /* Else an outage would hand the rest of the fleet the candidate all at once. */
    if (left == 0 && away)
        return conclude(judgement, EVENT_NONE, "waiting to hear from cell %s", away->cell);
    return conclude(judgement, left > 0 ? EVENT_PROVEN : EVENT_ALL_PROVEN,
                    "balanced accuracy %.1f%% against %.1f%%, over %.0f welds",
                    100 * tally_accuracy(&judgement->candidate), 100 * tally_accuracy(&judgement->incumbent),
                    judgement->candidate.welds);
}

/* The cells of one wave, or in the shadow stage all. */
typedef struct {
    Tally evidence;
    size_t driven;
    bool idle; /* none has given a labelled weld since the rollout began, and all have had time to */
} Wave;

static bool is_driven(const Member *member, const RolloutPolicy *policy) {
    return member->wave > 0 && !member->stopped && member->silent_s <= policy->deadline_s;
}

/* The latest wave, or with `all` every wave. */
static Wave survey(const RolloutView *view, const RolloutPolicy *policy, bool all) {
    int64_t latest = 0;
    for (size_t i = 0; i < view->member_count; i++)
        latest = MAX(latest, view->members[i].wave);
    Wave wave = {.idle = true};
    for (const Member *member = view->members; member < view->members + view->member_count; member++) {
        if (!all && member->wave != latest)
            continue;
        tally_add(&wave.evidence, &member->this_stage);
        wave.driven += is_driven(member, policy);
        wave.idle &= !is_driven(member, policy) ||
                     (member->candidate.welds == 0 && member->assigned_s > policy->deadline_s);
    }
    return wave;
}

static bool judge_progress(const RolloutView *view, const RolloutPolicy *policy, Judgement *judgement) {
    size_t left = 0;
    for (const Member *member = view->members; member < view->members + view->member_count; member++) {
        if (is_driven(member, policy) && !member->runs_candidate)
            return conclude(judgement, EVENT_NONE, "waiting for cell %s to run it%s%s", member->cell,
                            member->refusal ? ", which refused it: " : "",
                            member->refusal ? member->refusal : "");
        if (is_driven(member, policy) && !member->online)
            return conclude(judgement, EVENT_NONE, "waiting to hear from cell %s", member->cell);
        left += can_join(member);
    }
    const Wave all = survey(view, policy, true);
    if (view->stage == STAGE_FINISHING)
        return conclude(judgement, EVENT_ALL_RUNNING,
                        "cells that reported its hash: %zu; stopped or offline, to follow on return: %zu",
                        all.driven, view->member_count - all.driven);
    if (view->paused)
        return conclude(judgement, EVENT_NONE, "paused");
    /* Each wave speaks for itself. Only a last one that does not weld is let off, since it puts no further
     * cell at risk, and would hold up the group's learning for ever. */
    const Wave latest = survey(view, policy, false);
    if (view->stage != STAGE_SHADOW && latest.driven == 0 && left > 0 && !is_enough(&latest.evidence, policy))
        return conclude(judgement, EVENT_DESERTED, "the cells that it drove last have stopped");
    return judge_promotion(view, policy, latest.idle && left == 0 ? &all.evidence : &latest.evidence,
                           judgement);
}

Judgement rollout_judge(const RolloutView *view, const RolloutPolicy *policy) {
    Judgement judgement = {};
    for (size_t i = 0; i < view->member_count; i++) {
        tally_add(&judgement.candidate, &view->members[i].candidate);
        tally_add(&judgement.incumbent, &view->members[i].incumbent);
    }
    if (view->stage == STAGE_NEW)
        conclude(&judgement,
                 view->has_incumbent && policy->mode != ROLLOUT_DIRECT ? EVENT_STAGED : EVENT_DIRECT,
                 "started");
    else if (!view->has_incumbent ||
             !fleet_shows_harm(view, policy, &judgement)) /* a first model beats none */

        judge_progress(view, policy, &judgement);
    return judgement;
}

static int compare_busiest_first(const void *left, const void *right) {
    const Member *a = *(const Member *const *)left;
    const Member *b = *(const Member *const *)right;
    return (a->candidate.welds < b->candidate.welds) - (a->candidate.welds > b->candidate.welds);
}

GArray *rollout_next_wave(const RolloutView *view, const RolloutPolicy *policy, Stage stage) {
    g_autoptr(GPtrArray) free_members = g_ptr_array_new();
    size_t driven = 0;
    for (size_t i = 0; i < view->member_count; i++) {
        driven += view->members[i].wave > 0 && !view->members[i].stopped;
        if (can_join(&view->members[i]))
            g_ptr_array_add(free_members, (Member *)&view->members[i]);
    }
    g_ptr_array_sort(free_members, compare_busiest_first);
    size_t size = stage == STAGE_CANARY ? (size_t)(policy->canary_share * (double)view->member_count)
                  : stage == STAGE_WAVE ? WAVE_GROWTH * driven
                                        : view->member_count;
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (size_t i = 0; i < MIN(MAX(size, 1), free_members->len); i++)
        g_array_append_val(ids, ((const Member *)free_members->pdata[i])->id);
    return ids;
}
