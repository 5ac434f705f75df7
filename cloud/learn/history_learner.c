/* Fits the history task to the trainer's interface. A track's measured temperatures are its labels. */
#include "cloud/learn/history_train.h"
#include "cloud/learn/learner_table.h"
#include "common/tasks/field/sequence.h"
#include "common/tasks/history/model_file.h"
#include "common/tasks/history/records.h"
#include "common/tasks/history/score.h"

#include <math.h>

static Track *read_track(const HistoryConfig *config, const Chunk *records, GError **error) {
    g_autoptr(Track) track = track_from_chunk(records, error);
    return track && history_config_check_scan(config, &track->scan, error) ? g_steal_pointer(&track)
                                                                           : nullptr;
}

/* Only what follows the beam's arrival is tallied: before it, any model is right. */
static Tally live_tally(const HistoryConfig *config, const Track *track, const Chunk *records, bool shadow,
                        HistoryScore *score) {
    Tally tally = {};
    for (size_t sample = 0; sample < track_samples(track); sample++)
        for (size_t point = 0; point < track->scan.points; point++) {
            double forecast_k = track_chunk_forecast_k(records, sample, point, shadow);
            double measured_k = track_temperatures_k(track, sample)[point];
            if (isnan(forecast_k + measured_k))
                continue;
            history_score_add(score, forecast_k, measured_k);
            bool heated = track_times_ms(track)[sample] >= scan_arrival_ms(&track->scan, point);
            tally.total[0] += heated;
            tally.right[0] += heated && fabs(forecast_k - measured_k) <= config->tolerance * measured_k;
        }
    return tally;
}

static json_t *assess([[maybe_unused]] const Line *line, const json_t *weld, const Chunk *records,
                      [[maybe_unused]] const json_t *kept, GError **error) {
    g_autoptr(HistoryConfig) config = history_manifest_config(json_object_get(weld, "manifest"), error);
    g_autoptr(Track) track = config ? read_track(config, records, error) : nullptr;
    if (!track)
        return nullptr;
    HistoryScore score = {};
    const Tally tally = live_tally(config, track, records, false, &score);
    float peak_k = 0;
    for (size_t i = 0; i < track->temperatures_k->len; i++)
        peak_k = fmaxf(peak_k, track_temperatures_k(track, 0)[i]);
    const double duration_ms = track_times_ms(track)[track_samples(track) - 1] - track_times_ms(track)[0];
    json_t *summary = json_pack(
        "{sf sf sf sf sf s{so so}}", "duration_s", duration_ms / 1000, "power_w", track->scan.power_w,
        "speed_m_s", track->scan.speed_m_s, "spot_um", track->scan.spot_um, "peak_c", peak_k - ZERO_CELSIUS_K,
        "score", "accuracy", json_number(tally_accuracy(&tally)), "mape", json_number(history_mape(&score)));
    const Tally shadow = live_tally(config, track, records, true, &(HistoryScore){});
    return assess_measured(track_temperatures_k(track, 0), track->temperatures_k->len, summary, &tally,
                           &shadow);
}

static const HistoryConfig *config_of(const void *model) {
    return ((const HistoryModel *)model)->config;
}

static void *load(const Bundle *bundle, const json_t *settings, GError **error) {
    g_autoptr(HistoryModel) model = history_model_from_bundle(bundle, error);
    return model && history_config_apply_job(model->config, settings, error) ? g_steal_pointer(&model)
                                                                             : nullptr;
}

static Tuning tuning(const void *model) {
    return (Tuning){config_of(model)->replay_ratio, config_of(model)->frozen_layers};
}

static void *read_weld(const void *model, const Chunk *records, [[maybe_unused]] const json_t *row,
                       GError **error) {
    return read_track(config_of(model), records, error);
}

static GBytes *fine_tune(const void *parent, const Course *course, GError **error) {
    g_autoptr(HistoryModel) model = history_fine_tune(parent, course, error);
    return model ? history_model_encode(model, error) : nullptr;
}

typedef struct {
    HistoryScore model;
    HistoryScore trivial;
    size_t tracks;
} GateScore;

static void score(const void *model, const GPtrArray *tracks, void *total) {
    GateScore *sums = total;
    history_score_model(&sums->model, model, tracks);
    history_score_trivial(&sums->trivial, tracks, config_of(model)->physics.ambient_k);
    sums->tracks += tracks->len;
}

static Figures figures(const void *total) {
    const GateScore *sums = total;
    return (Figures){.frames = sums->model.count,
                     .welds = (double)sums->tracks,
                     .baseline = history_mape(&sums->trivial),
                     .error_name = "the mean relative error",
                     .error = history_mape(&sums->model)};
}

const Learner history_learner = {
    .task = HISTORY_TASK,
    .assess = assess,
    .method = {load, (GDestroyNotify)history_model_free, tuning, read_weld, (GDestroyNotify)track_free,
               fine_tune, sizeof(GateScore), score, figures},
};
