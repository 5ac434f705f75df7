#include "common/tasks/melt_pool/score.h"

static json_t *count(uint64_t value) {
    return json_integer((json_int_t)value);
}

json_t *score_to_json(const Score *score) {
    json_t *confusion = json_array();
    for (size_t label = 0; label < score->classes; label++) {
        json_t *row = json_array();
        for (size_t verdict = 0; verdict < score->classes; verdict++)
            json_array_append_new(row, count(score->frames[label][verdict]));
        json_array_append_new(confusion, row);
    }
    json_t *leads = json_array();
    for (size_t bin = 0; bin < LEAD_BINS; bin++)
        if (score->leads[bin] > 0)
            json_array_append_new(leads,
                                  json_pack("[oo]", count(bin * LEAD_BIN_MS), count(score->leads[bin])));

    json_t *json = json_object();
    json_object_set_new(json, "welds", count(score->welds));
    json_object_set_new(json, "frames", count(score_frame_count(score)));
    json_object_set_new(json, "accuracy", json_number(score_accuracy(score)));
    json_object_set_new(json, "majority_accuracy", json_number(score_majority_accuracy(score)));
    json_object_set_new(json, "balanced_accuracy", json_number(score_balanced_accuracy(score)));
    json_object_set_new(json, "collapse_recall", json_number(score_collapse_recall(score)));
    json_object_set_new(json, "false_alarm_rate", json_number(score_false_alarm_rate(score)));
    json_object_set_new(json, "confusion", confusion);
    json_object_set_new(json, "unfamiliar_frames", count(score->unfamiliar_frames));
    json_object_set_new(json, "collapses", count(score->collapses));
    json_object_set_new(json, "missed_collapses", count(score->collapses - score_warned_collapses(score)));
    json_object_set_new(json, "median_lead_ms", json_number(score_median_lead_ms(score)));
    json_object_set_new(json, "lead_ms_counts", leads);
    json_object_set_new(json, "false_alarms", count(score->false_alarms));
    json_object_set_new(json, "healthy_s", json_number(score->healthy_s));
    json_object_set_new(json, "false_alarms_per_hour", json_number(score_false_alarms_per_hour(score)));
    return json;
}

static uint64_t count_at(const json_t *array, size_t index) {
    return json_integer_value(json_array_get(array, index));
}

Score score_from_json(const json_t *json) {
    const json_t *confusion = json_object_get(json, "confusion");
    Score score = {
        .classes = MIN(json_array_size(confusion), MAX_CLASSES),
        .welds = json_get_integer(json, "welds"),
        .unfamiliar_frames = json_get_integer(json, "unfamiliar_frames"),
        .collapses = json_get_integer(json, "collapses"),
        .false_alarms = json_get_integer(json, "false_alarms"),
        .healthy_s = json_number_value(json_object_get(json, "healthy_s")),
    };
    for (size_t label = 0; label < score.classes; label++)
        for (size_t verdict = 0; verdict < score.classes; verdict++)
            score.frames[label][verdict] = count_at(json_array_get(confusion, label), verdict);
    const json_t *leads = json_object_get(json, "lead_ms_counts");
    for (size_t i = 0; i < json_array_size(leads); i++) {
        const json_t *pair = json_array_get(leads, i);
        score.leads[MIN(count_at(pair, 0) / LEAD_BIN_MS, LEAD_BINS - 1)] += count_at(pair, 1);
    }
    return score;
}
