#include "common/tasks/history/score.h"

#include <math.h>

void history_score_add(HistoryScore *score, double forecast_k, double measured_k) {
    if (isnan(measured_k))
        return;
    double error_k = fabs(forecast_k - measured_k);
    score->count++;
    score->relative_errors += error_k / measured_k;
    score->within_tenth += error_k <= 0.1 * measured_k;
    score->squared_errors += error_k * error_k;
    score->sum_k += measured_k;
    score->sum_of_squares += measured_k * measured_k;
}

void history_score_track(HistoryScore *score, HistoryScore *by_point, const Track *track,
                         const float *forecast_k) {
    for (size_t i = 0; i < track->temperatures_k->len; i++) {
        history_score_add(score, forecast_k[i], track_temperatures_k(track, 0)[i]);
        if (by_point)
            history_score_add(&by_point[i % track->scan.points], forecast_k[i],
                              track_temperatures_k(track, 0)[i]);
    }
}

static void score_tracks(HistoryScore *score, HistoryScore *by_point, const HistoryModel *model,
                         const GPtrArray *tracks) {
    for (size_t i = 0; i < tracks->len; i++) {
        g_autofree float *forecast_k = history_predict_track(model, tracks->pdata[i]);
        history_score_track(score, by_point, tracks->pdata[i], forecast_k);
    }
}

void history_score_model(HistoryScore *score, const HistoryModel *model, const GPtrArray *tracks) {
    score_tracks(score, nullptr, model, tracks);
}

static void score_mean_after_beam(HistoryScore *score, const Track *track, double ambient_k) {
    for (size_t point = 0; point < track->scan.points; point++) {
        const double arrival_ms = scan_arrival_ms(&track->scan, point);
        HistoryScore after = {};
        for (size_t i = 0; i < track_samples(track); i++)
            if (track_times_ms(track)[i] > arrival_ms)
                history_score_add(&after, 0, track_temperatures_k(track, i)[point]);
        for (size_t i = 0; i < track_samples(track); i++)
            history_score_add(score,
                              track_times_ms(track)[i] > arrival_ms ? after.sum_k / after.count : ambient_k,
                              track_temperatures_k(track, i)[point]);
    }
}

void history_score_trivial(HistoryScore *score, const GPtrArray *tracks, double ambient_k) {
    for (size_t i = 0; i < tracks->len; i++)
        score_mean_after_beam(score, tracks->pdata[i], ambient_k);
}

HistoryEvaluation history_evaluate(const HistoryModel *model, const GPtrArray *tracks) {
    HistoryEvaluation scores = {.points = model->config->points};
    g_autoptr(HistoryModel) equation = history_model_new(model->config, nullptr, nullptr);
    score_tracks(&scores.all, scores.by_point, model, tracks);
    history_score_model(&scores.equation, equation, tracks);
    history_score_trivial(&scores.trivial, tracks, model->config->physics.ambient_k);
    return scores;
}

double history_mape(const HistoryScore *score) {
    return score->relative_errors / score->count;
}

double history_r2(const HistoryScore *score) {
    return 1 - score->squared_errors / (score->sum_of_squares - score->sum_k * score->sum_k / score->count);
}

double history_within_tenth(const HistoryScore *score) {
    return score->within_tenth / score->count;
}

json_t *history_score_to_json(const HistoryScore *score) {
    return json_pack("{sI so so so}", "temperatures", (json_int_t)score->count, "mape",
                     json_number(history_mape(score)), "r2", json_number(history_r2(score)),
                     "within_10_percent", json_number(history_within_tenth(score)));
}
