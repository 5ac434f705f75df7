#include "cloud/learn/assess.h"

#include "cloud/learn/shift.h"
#include "cloud/rollout/tally.h"
#include "common/base/clock.h"
#include "common/tasks/melt_pool/corrections.h"
#include "common/tasks/melt_pool/records.h"
#include "common/tasks/melt_pool/score.h"
#include "common/tasks/melt_pool/targets.h"

enum { MOST_LISTED_ALARMS = 200, LEAST_CONTRADICTING_FRAMES = 20 };

static Tally tally_of(const Score *score) {
    Tally tally = {1, .events = (double)score->collapses,
                   .missed = (double)(score->collapses - score_warned_collapses(score))};
    for (size_t state = 0; state < score->classes; state++) {
        tally.right[state] = (double)score->frames[state][state];
        tally.total[state] = (double)score_label_count(score, state);
    }
    return tally;
}

static Score score_verdicts(const Config *config, const Weld *weld, const Verdict *verdicts) {
    Score score = {};
    if (verdicts)
        score_add_weld(&score, config, weld, verdicts);
    return score;
}

static json_t *list_alarms(const Weld *weld, const Verdict *verdicts) {
    json_t *alarms = json_array();
    for (size_t i = 0; verdicts && i < weld->frame_count && json_array_size(alarms) < MOST_LISTED_ALARMS; i++)
        if (verdicts[i].alarm && (i == 0 || !verdicts[i - 1].alarm))
            json_array_append_new(alarms, json_pack("{sf so}", "at_s",
                                                    seconds_from_us(weld->times_us[i] - weld->times_us[0]),
                                                    "position_mm", json_number(verdicts[i].position_mm)));
    return alarms;
}

static json_t *summarise(const Schema *schema, const Weld *weld, const Verdict *verdicts,
                         const Score *score) {
    size_t last = weld->frame_count - 1;
    int worst = weld_worst_state(weld);
    return json_pack(
        "{sf so ss? so so}", "duration_s", seconds_from_us(weld->times_us[last] - weld->times_us[0]),
        "length_mm", json_number(verdicts ? verdicts[last].position_mm : NAN), "worst_state",
        worst == STATE_NONE ? nullptr : schema->classes[worst], "alarms", list_alarms(weld, verdicts),
        "score", score_frame_count(score) > 0 ? score_to_json(score) : json_null());
}

static bool is_unfamiliar(const Score *score) {
    return 2 * score->unfamiliar_frames > score_frame_count(score);
}

/* A labeler that is stuck gives one state for a whole weld, whatever the pool did. "All stable" may instead
 * show a model's false alarm, which is worth learning from. So it is believed unless the model saw a collapse
 * in input that it knows well, or the labeler is in doubt already. */
static char *doubt_labels(const WeldCase *weld_case, const Score *score) {
    for (size_t state = 0; state < score->classes; state++) {
        uint64_t against = score_label_count(score, state) - score->frames[state][state];
        if (state == STATE_STABLE && !weld_case->labeler_in_doubt)
            against = is_unfamiliar(score) ? 0 : score->frames[state][score->classes - 1];
        if (score_label_count(score, state) == score_frame_count(score) &&
            against >= LEAST_CONTRADICTING_FRAMES)
            return g_strdup_printf("every label is %s, against %" PRIu64
                                   " verdicts; if the labeler is right, confirm it with a correction",
                                   weld_case->config->schema.classes[state], against);
    }
    return nullptr;
}

static bool has_samples(const Config *config, const Weld *weld) {
    g_autofree int8_t *targets = forecast_targets(weld, config);
    for (size_t i = config->window_frames - 1; i < weld->frame_count; i++)
        if (targets[i] != STATE_NONE)
            return true;
    return false;
}

static void set_status(json_t *assessment, const char *status, const char *reason) {
    json_object_set_new(assessment, "status", json_string(status));
    json_object_set_new(assessment, "reason", json_string(reason));
}

static void set_tally(json_t *assessment, const char *key, const Score *score) {
    Tally tally = tally_of(score);
    if (score->welds > 0)
        json_object_set_new(assessment, key, tally_to_json(&tally));
}

static void add_lessons(json_t *assessment, const WeldCase *weld_case, const Weld *weld, const Score *score) {
    set_tally(assessment, "tally", score);

    json_t *signature = shift_signature(weld);
    Tally tally = tally_of(score);
    Novelty novelty = !is_unfamiliar(score)                                ? NOVELTY_NONE
                      : tally_accuracy(&tally) < weld_case->accuracy_floor ? NOVELTY_SURPRISING
                                                                           : NOVELTY_UNFAMILIAR;
    g_autofree char *condition = score->welds > 0
                                     ? shift_condition(weld->condition, signature, novelty, weld_case->kept)
                                     : g_strdup(weld->condition);
    Hex fingerprint = digest_hex(weld->features, weld->frame_count * weld->feature_count * sizeof(float));
    json_object_update_new(assessment,
                           json_pack("{ss so ss si}", "condition", condition, "signature", signature,
                                     "fingerprint", fingerprint.text, "severity", weld_worst_state(weld)));
}

json_t *assess_weld(const WeldCase *weld_case, GError **error) {
    const Schema *schema = &weld_case->config->schema;
    g_autoptr(Weld) weld =
        weld_from_chunk(weld_case->records, weld_case->seam_labels, weld_case->config, error);
    if (!weld)
        return nullptr;
    g_autofree Verdict *verdicts = verdicts_from_chunk(weld_case->records, schema, false);
    corrections_apply(weld_case->corrections, schema, verdicts, weld);
    Score score = score_verdicts(weld_case->config, weld, verdicts);
    g_autofree Verdict *shadow = verdicts_from_chunk(weld_case->records, schema, true);
    Score shadow_score = score_verdicts(weld_case->config, weld, shadow);
    const Score *witness = weld_case->shadow_is_incumbent ? &shadow_score : &score;
    g_autofree char *doubt =
        json_array_size(weld_case->corrections) == 0 ? doubt_labels(weld_case, witness) : nullptr;
    json_t *assessment =
        json_pack("{so so}", "labels", spans_from_labels(weld->labels, weld->frame_count, schema->classes),
                  "summary", summarise(schema, weld, verdicts, &score));
    if (!has_samples(weld_case->config, weld)) {
        set_status(assessment, weld_case->join_problem ? "set_aside" : "unlabelled", weld_case->join_problem);
    } else if (doubt) {
        set_status(assessment, "doubted", doubt);
    } else {
        set_status(assessment, "corrected", nullptr);
        set_tally(assessment, "shadow_tally", &shadow_score);
        add_lessons(assessment, weld_case, weld, &score);
    }
    return assessment;
}
