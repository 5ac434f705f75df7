#include "cloud/learn/gate.h"

#include <math.h>

static const double most_loss = 0.02;
static const double most_added_error = 0.01;
static const double least_gain = 0.002;
static const double least_frames = 100;

/* On a new condition, a parent that alarms on everything has perfect recall, and one that never does has no
 * false alarms. The candidate need not keep such a figure, only come this near to perfect. */
static const double most_shortfall = 0.1;

/* Neighbouring windows err together, so this many frames are one slip and not yet a rate. */
static const double frames_in_a_slip = 25;

double figures_merit(Figures figures) {
    return figures.error_name ? 1 - figures.error : figures.balanced_accuracy;
}

static json_t *figures_to_json(const Figures *figures) {
    if (figures->error_name)
        return json_pack("{so}", "error", json_number(figures->error));
    return json_pack("{so so so so}", "accuracy", json_number(figures->accuracy), "balanced_accuracy",
                     json_number(figures->balanced_accuracy), "collapse_recall",
                     json_number(figures->collapse_recall), "false_alarm_rate",
                     json_number(figures->false_alarm_rate));
}

json_t *trial_to_json(const Trial *trial) {
    const Figures *rival = &trial->rival;
    return json_pack("{sI sI so ss* so so}", "welds", (json_int_t)rival->welds, "frames",
                     (json_int_t)rival->frames, rival->error_name ? "baseline_error" : "majority_accuracy",
                     json_number(rival->baseline), "error_name", rival->error_name, "candidate",
                     figures_to_json(&trial->candidate), "rival", figures_to_json(rival));
}

static void compare(json_t *objections, const Trial *trial, const char *figure, double candidate,
                    double rival, bool higher_is_better) {
    double lost = higher_is_better ? rival - candidate : candidate - rival;
    if (!isnan(rival) && !(lost <= (trial->rival.error_name ? most_added_error : most_loss)))
        json_array_append_new(objections, json_sprintf("%s on %s condition %s went from %.1f%% to %.1f%%",
                                                       figure, trial->is_new ? "the new" : "the prior",
                                                       trial->condition, 100 * rival, 100 * candidate));
}

/* Recall by frames stays high while alarms come ever later. One warning may be lost by chance. */
static void compare_warnings(json_t *objections, const Trial *trial) {
    const double before = trial->rival.warned_collapses, after = trial->candidate.warned_collapses;
    if (before - after > fmax(1, most_loss * before))
        json_array_append_new(
            objections,
            json_sprintf("collapses warned of in time on the prior condition %s went from %.0f to %.0f",
                         trial->condition, before, after));
}

static void judge(json_t *objections, const Trial *trial) {
    const Figures *candidate = &trial->candidate;
    const Figures *rival = &trial->rival;
    if (!(candidate->frames >= rival->frames))
        json_array_append_new(objections,
                              json_sprintf("it gives no verdict on some frames of %s", trial->condition));
    if (rival->error_name) {
        compare(objections, trial, rival->error_name, candidate->error, rival->error, false);
        return;
    }
    compare(objections, trial, "balanced accuracy", candidate->balanced_accuracy, rival->balanced_accuracy,
            true);
    if (!trial->is_new)
        compare_warnings(objections, trial);
    if (!trial->is_new || !(candidate->collapse_recall >= 1 - most_shortfall))
        compare(objections, trial, "collapse recall", candidate->collapse_recall, rival->collapse_recall,
                true);
    if (!trial->is_new ||
        !(candidate->false_alarm_rate <= fmax(most_shortfall, frames_in_a_slip / candidate->stable_frames)))
        compare(objections, trial, "the false alarm rate", candidate->false_alarm_rate,
                rival->false_alarm_rate, false);
}

json_t *gate_objections(const Trial *trials, size_t count) {
    json_t *objections = json_array();
    double candidate = 0;
    double parent = 0;
    double new_conditions = 0;
    const char *error_name = count ? trials->rival.error_name : nullptr;
    for (const Trial *trial = trials; trial < trials + count; trial++) {
        if (trial->is_new && !(trial->rival.frames >= least_frames))
            continue;
        judge(objections, trial);
        new_conditions += trial->is_new;
        candidate += trial->is_new ? figures_merit(trial->candidate) : 0;
        parent += trial->is_new ? figures_merit(trial->rival) : 0;
    }
    candidate /= new_conditions;
    parent /= new_conditions;
    if (new_conditions == 0)
        json_array_append_new(objections,
                              json_sprintf("no new condition has %.0f frames to judge by", least_frames));
    else if (!(candidate - parent >= least_gain))
        json_array_append_new(
            objections,
            json_sprintf(
                "it is no better on the new welds: %s %.1f%% against %.1f%%, and it must gain 0.2 points",
                error_name ? error_name : "balanced accuracy", 100 * (error_name ? 1 - candidate : candidate),
                100 * (error_name ? 1 - parent : parent)));
    return objections;
}
