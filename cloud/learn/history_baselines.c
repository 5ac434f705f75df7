#include "cloud/learn/history_baselines.h"

#include "cloud/learn/history_train.h"
#include "common/runtime/runtime.h"

#include <math.h>

enum { BATCH_SIZE = 128, EXPONENTIAL_POINTS = 64 };

const HistoryBaseline history_dense_net = {0, 3, 64, {3000, 0.03}};
const HistoryBaseline history_lstm = {8, 1, 32, {3000, 0.01}};

static double log_from_middle(double value, Interval range) {
    return log(MAX(value, 1e-3 * range.most) / ((range.least + range.most) / 2));
}

void history_features(const HistoryConfig *config, const Scan *scan, size_t point, double time_ms,
                      float *features) {
    const double passed_ms = time_ms - scan_arrival_ms(scan, point);
    const double passed_spots = passed_ms * scan->speed_m_s / (scan->spot_um * 1e-3);
    const double values[HISTORY_FEATURES] = {log_from_middle(scan->power_w, config->power_w),
                                             log_from_middle(scan->speed_m_s, config->speed_m_s),
                                             log_from_middle(scan->spot_um, config->spot_um),
                                             2 * scan->position_mm[point] / scan->length_mm - 1,
                                             2 * time_ms / config->last_ms - 1,
                                             2 * passed_ms / config->last_ms,
                                             asinh(passed_ms / config->interval_ms) / 2,
                                             tanh(passed_spots)};
    for (size_t i = 0; i < HISTORY_FEATURES; i++)
        features[i] = (float)values[i];
}

/* The last layer gives the temperature's logarithm, which suits a relative error. */
static Value build(Graph *g, const HistoryBaseline *baseline, double ambient_k) {
    Value x = graph_input(g, "features", SHAPE(MAX(1, baseline->window), HISTORY_FEATURES));
    x = graph_last_step(g,
                        baseline->window ? graph_lstm(g, "lstm", x, baseline->units, baseline->layers) : x);
    for (size_t layer = 0; layer < (baseline->window ? 1 : baseline->layers); layer++) {
        g_autofree char *name = g_strdup_printf("dense.%zu", layer);
        x = graph_silu(g, graph_linear(g, name, x, baseline->units));
    }
    const float low = -1;
    const float high = 3;
    float exponential[EXPONENTIAL_POINTS];
    for (size_t i = 0; i < EXPONENTIAL_POINTS; i++)
        exponential[i] = (float)ambient_k * expf(low + (high - low) * (float)i / (EXPONENTIAL_POINTS - 1));
    return graph_lookup(g, graph_linear(g, "out", x, 1), low, high, exponential, EXPONENTIAL_POINTS);
}

typedef struct {
    const HistoryConfig *config;
    size_t window;
    const GPtrArray *tracks;
    Random random;
} Sampler;

/* `at` counts a track's temperatures. */
static void fill_window(const Sampler *sampler, const Track *track, size_t at, float *features) {
    for (size_t back = sampler->window; back-- > 0; features += HISTORY_FEATURES)
        history_features(sampler->config, &track->scan, at % track->scan.points,
                         track_times_ms(track)[at / track->scan.points] -
                             (double)back * sampler->config->interval_ms,
                         features);
}

static void fill_batch(void *context, float *const *inputs) {
    Sampler *sampler = context;
    for (size_t i = 0; i < BATCH_SIZE; i++) {
        const Track *track = sampler->tracks->pdata[random_below(&sampler->random, sampler->tracks->len)];
        size_t at = random_below(&sampler->random, track->temperatures_k->len);
        fill_window(sampler, track, at, inputs[0] + i * sampler->window * HISTORY_FEATURES);
        history_fill_targets(track_temperatures_k(track, 0) + at, 1, inputs[1] + i, inputs[2] + i);
    }
}

bool history_baseline_try(const HistoryBaseline *baseline, const HistoryConfig *config,
                          const GPtrArray *training, const GPtrArray *held_out, HistoryScore *score,
                          GError **error) {
    Sampler sampler = {config, MAX(1, baseline->window), training, random_seeded(config->seed)};
    g_autoptr(Graph) g = graph_new();
    const Value temperature_k = build(g, baseline, config->physics.ambient_k);
    const Fit fit = {.graph = g,
                     .loss = history_loss(g, temperature_k),
                     .steps = baseline->recipe.steps,
                     .batch_size = BATCH_SIZE,
                     .learning_rate = baseline->recipe.learning_rate,
                     .fill_batch = fill_batch,
                     .context = &sampler};
    g_autoptr(Tensors) weights = graph_initial_weights(g, &sampler.random);
    if (!fit_run(&fit, weights, error))
        return false;
    g_autoptr(Runtime) runtime =
        runtime_new(&(Network){g, weights, kernels_chosen(), temperature_k}, NO_VALUE, 1);
    g_autofree float *features = g_new(float, sampler.window *HISTORY_FEATURES);
    for (size_t i = 0; i < held_out->len; i++) {
        const Track *track = held_out->pdata[i];
        for (size_t at = 0; at < track->temperatures_k->len; at++) {
            fill_window(&sampler, track, at, features);
            history_score_add(score, *runtime_run(runtime, (const float *[]){features}, 1),
                              track_temperatures_k(track, 0)[at]);
        }
    }
    return true;
}
