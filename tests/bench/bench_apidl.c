/* APIDL and four baselines on simulated Ti64 tracks. Each of five seeds gives ten tracks: every method trains
 * on the first one to eight, and is scored on the last two.
 *
 * With the argument "eight", it trains on eight only. With "tune", it tries the baselines' settings on other
 * seeds. */
#include "cloud/learn/history_baselines.h"
#include "cloud/learn/history_curve.h"
#include "cloud/learn/history_train.h"
#include "common/sim/laser_track.h"
#include "tests/support/peer.h"
#include "tests/support/testing.h"
#include "tests/support/timing.h"

#include <math.h>

enum { SEEDS = 5, TRAINING = 8, TRACKS = 10, FIRST_TUNING_SEED = 101, TUNING_SEEDS = 2 };
enum { BY_EXTRA_TREES = HISTORY_METHODS, BY_SVR, BY_MEAN, METHODS };

static const char *const keys[METHODS] = {"apidl",       "equation", "dense",          "lstm",
                                          "extra_trees", "svr",      "mean_after_beam"};

typedef struct {
    GPtrArray *tracks;
    GPtrArray *held_out;
    HistoryConfig *config;
} Design;

static Design design_new(uint64_t seed) {
    const LaserSettings settings = laser_settings_default();
    Design design = {.tracks = tracks_new(), .config = history_config_new()};
    Random random = random_seeded(seed);
    g_autofree Scan *scans = laser_design(&settings, TRACKS, &random);
    for (size_t i = 0; i < TRACKS; i++) {
        Track *track = nullptr;
        assert_succeeds(track = laser_track_film(&settings, "track", &scans[i], &random, nullptr, &error));
        g_ptr_array_add(design.tracks, track);
    }
    design.held_out = tracks_part(design.tracks, TRAINING, TRACKS);
    design.config->seed = seed;
    return design;
}

static const char *case_name(size_t seed, size_t size) {
    return format("%zu-%zu", seed, size);
}

static void add_rows(Tensors *tensors, const char *name, const HistoryConfig *config,
                     const GPtrArray *tracks) {
    const size_t each = ((const Track *)tracks->pdata[0])->temperatures_k->len;
    float *row = tensors_add(tensors, name, SHAPE(tracks->len * each, HISTORY_FEATURES + 1))->data;
    for (size_t i = 0; i < tracks->len * each; i++, row += HISTORY_FEATURES + 1) {
        const Track *track = tracks->pdata[i / each];
        history_features(config, &track->scan, i % track->scan.points,
                         track_times_ms(track)[i % each / track->scan.points], row);
        row[HISTORY_FEATURES] = track_temperatures_k(track, 0)[i % each];
    }
}

static Peer start_scikit_learn(const Design *designs, size_t seeds) {
    g_autoptr(Tensors) training = tensors_new();
    g_autoptr(Tensors) held_out = tensors_new();
    for (size_t seed = 0; seed < seeds; seed++)
        for (size_t size = 1; size <= TRAINING; size++) {
            g_autoptr(GPtrArray) part = tracks_part(designs[seed].tracks, 0, size);
            HistoryConfig config = *designs[seed].config;
            history_take_schema(&config, part);
            add_rows(training, case_name(seed, size), &config, part);
            add_rows(held_out, case_name(seed, size), &config, designs[seed].held_out);
        }
    return peer_start("peer_apidl.py", training, held_out);
}

static void ask(const Peer *peer, const char *name, size_t method, size_t candidate,
                const GPtrArray *held_out, HistoryScore *score) {
    peer_ask(peer, "%s %s %zu", name, keys[method], candidate);
    g_autoptr(GArray) forecasts = g_array_new(false, false, sizeof(float));
    peer_read(peer, forecasts);
    for (size_t i = 0; forecasts->len && i < held_out->len; i++)
        history_score_track(score, nullptr, held_out->pdata[i],
                            (float *)forecasts->data + i * forecasts->len / held_out->len);
}

static void tune_network(const Design *designs, const HistoryBaseline *baseline) {
    HistoryScore score = {};
    for (const Design *design = designs; design < designs + TUNING_SEEDS; design++) {
        g_autoptr(GPtrArray) training = tracks_part(design->tracks, 0, TRAINING);
        HistoryConfig config = *design->config;
        history_take_schema(&config, training);
        assert_succeeds(history_baseline_try(baseline, &config, training, design->held_out, &score, &error));
    }
    printf("window %zu, %zu layers of %zu, %zu steps at %g: %.2f%%\n", baseline->window, baseline->layers,
           baseline->units, baseline->recipe.steps, baseline->recipe.learning_rate,
           100 * history_mape(&score));
}

static void tune(const Design *designs, const Peer *peer) {
    static const HistoryBaseline networks[] = {
        {0, 2, 32, {3000, 0.01}}, {0, 3, 32, {3000, 0.01}},  {0, 3, 64, {3000, 0.01}},
        {0, 4, 64, {3000, 0.01}}, {0, 3, 64, {3000, 0.003}}, {0, 3, 64, {3000, 0.03}},
        {0, 3, 64, {1000, 0.01}}, {0, 3, 64, {8000, 0.01}},  {4, 1, 32, {3000, 0.01}},
        {4, 1, 32, {3000, 0.03}}, {8, 1, 32, {3000, 0.01}},  {4, 2, 32, {3000, 0.01}},
        {4, 1, 16, {3000, 0.01}}, {2, 1, 64, {3000, 0.01}}};
    for (size_t i = 0; i < G_N_ELEMENTS(networks); i++)
        tune_network(designs, &networks[i]);
    for (size_t method = BY_EXTRA_TREES; method <= BY_SVR; method++)
        for (size_t candidate = 0;; candidate++) {
            HistoryScore score = {};
            for (size_t seed = 0; seed < TUNING_SEEDS; seed++)
                ask(peer, case_name(seed, TRAINING), method, candidate, designs[seed].held_out, &score);
            if (score.count == 0)
                break;
            printf("%s, candidate %zu: %.2f%%\n", keys[method], candidate, 100 * history_mape(&score));
        }
}

static void compare(const Design *designs, const Peer *peer, size_t size, HistoryScore scores[METHODS]) {
    for (size_t seed = 0; seed < SEEDS; seed++) {
        const Design *design = &designs[seed];
        g_autoptr(GPtrArray) training = tracks_part(design->tracks, 0, size);
        assert_succeeds(history_compare(design->config, training, design->held_out, scores, &error));
        for (size_t method = BY_EXTRA_TREES; method <= BY_SVR; method++)
            ask(peer, case_name(seed, size), method, 0, design->held_out, &scores[method]);
        HistoryConfig config = *design->config;
        history_take_schema(&config, training);
        history_score_trivial(&scores[BY_MEAN], design->held_out, config.physics.ambient_k);
    }
}

static double seconds_to_train(const Design *design) {
    g_autoptr(GPtrArray) training = tracks_part(design->tracks, 0, TRAINING);
    double start_us = now_us();
    history_model_free(history_train(design->config, training, nullptr, nullptr));
    return (now_us() - start_us) / 1e6;
}

static void measure(const Design *designs, const Peer *peer, size_t first_size) {
    HistoryScore scores[METHODS];
    g_autoptr(json_t) curves = json_object();
    printf("MAPE on unseen tracks, over %d seeds\n%6s", SEEDS, "tracks");
    for (size_t method = 0; method < METHODS; method++) {
        printf("%16s", keys[method]);
        json_object_set_new(curves, keys[method], json_array());
    }
    for (size_t size = first_size; size <= TRAINING; size++) {
        memset(scores, 0, sizeof scores);
        compare(designs, peer, size, scores);
        printf("\n%6zu", size);
        for (size_t method = 0; method < METHODS; method++) {
            printf("%15.2f%%", 100 * history_mape(&scores[method]));
            json_array_append_new(json_object_get(curves, keys[method]),
                                  json_real(history_mape(&scores[method])));
        }
    }
    printf("\n%7s", "R²");
    double best_baseline = INFINITY;
    for (size_t method = 0; method < METHODS; method++) {
        printf("%16.3f", history_r2(&scores[method]));
        best_baseline =
            method < BY_DENSE_NET ? best_baseline : fmin(best_baseline, history_mape(&scores[method]));
    }
    putchar('\n');
    g_autoptr(json_t) result = history_score_to_json(&scores[BY_APIDL]);
    json_object_update_new(result, json_pack("{sf sf sO}", "baseline_ratio",
                                             best_baseline / history_mape(&scores[BY_APIDL]), "train_s",
                                             seconds_to_train(designs), "learning_curve", curves));
    json_print(result);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    const bool tuning = g_str_equal(mode, "tune");
    const size_t seeds = tuning ? TUNING_SEEDS : SEEDS;
    setvbuf(stdout, nullptr, _IOLBF, 0);
    Design designs[SEEDS];
    for (size_t seed = 0; seed < seeds; seed++)
        designs[seed] = design_new(seed + (tuning ? FIRST_TUNING_SEED : 1));
    Peer peer = start_scikit_learn(designs, seeds);
    if (tuning)
        tune(designs, &peer);
    else
        measure(designs, &peer, g_str_equal(mode, "eight") ? TRAINING : 1);
    peer_stop(&peer);
    return 0;
}
