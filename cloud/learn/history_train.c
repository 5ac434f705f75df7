#include "cloud/learn/history_train.h"

#include "cloud/learn/lineage.h"
#include "cloud/learn/simplex.h"
#include "common/tasks/field/sequence.h"
#include "common/tasks/history/score.h"

#include <math.h>

constexpr double SMOOTH_BELOW = 0.02; /* the relative error under which the loss is a square */
constexpr double INITIAL_NOISE = 0.01;
constexpr double MOST_FACTOR = 30.0;
enum { MOST_SEARCH_SAMPLES = 1000, SEARCH_MOVES = 120 };

Value history_loss(Graph *g, Value temperature_k) {
    Value weights = graph_input(g, "weights", graph_shape(g, temperature_k));
    Value targets = graph_input(g, "targets", graph_shape(g, temperature_k));
    return graph_affine(g, graph_smooth_l1(g, graph_multiply(g, temperature_k, weights), targets),
                        (float)SMOOTH_BELOW, 0);
}

void history_fill_targets(const float *measured_k, size_t count, float *weights, float *targets) {
    for (size_t i = 0; i < count; i++) {
        targets[i] = isnan(measured_k[i]) ? 0 : (float)(1 / SMOOTH_BELOW);
        weights[i] = isnan(measured_k[i]) ? 0 : targets[i] / measured_k[i];
    }
}

static void widen(Interval *interval, double value) {
    *interval = (Interval){fmin(interval->least, value), fmax(interval->most, value)};
}

static void widen_trained_range(HistoryConfig *config, const GPtrArray *tracks) {
    for (size_t i = 0; i < tracks->len; i++) {
        const Scan *scan = &((const Track *)tracks->pdata[i])->scan;
        widen(&config->power_w, scan->power_w);
        widen(&config->speed_m_s, scan->speed_m_s);
        widen(&config->spot_um, scan->spot_um);
    }
}

void history_take_schema(HistoryConfig *config, const GPtrArray *tracks) {
    const Track *first = tracks->pdata[0];
    Interval times_ms = {NAN, NAN};
    HistoryScore before_laser = {};
    double steps = 0;
    double spanned_ms = 0;
    for (size_t i = 0; i < tracks->len; i++) {
        const Track *track = tracks->pdata[i];
        const size_t last = track_samples(track) - 1;
        widen(&times_ms, track_times_ms(track)[0]);
        widen(&times_ms, track_times_ms(track)[last]);
        spanned_ms += track_times_ms(track)[last] - track_times_ms(track)[0];
        steps += (double)last;
        for (size_t at = 0;
             at < track->temperatures_k->len && track_times_ms(track)[at / track->scan.points] <= 0; at++)
            history_score_add(&before_laser, 0, track_temperatures_k(track, 0)[at]);
    }
    config->points = first->scan.points;
    config->length_mm = first->scan.length_mm;
    config->first_ms = times_ms.least;
    config->last_ms = times_ms.most;
    config->interval_ms = spanned_ms / steps;
    if (isnan(config->physics.ambient_k))
        config->physics.ambient_k =
            before_laser.count > 0 ? before_laser.sum_k / before_laser.count : ZERO_CELSIUS_K + 25;
    widen_trained_range(config, tracks);
}

static GPtrArray *thinned(const GPtrArray *tracks) {
    size_t samples = 0;
    for (size_t i = 0; i < tracks->len; i++)
        samples += track_samples(tracks->pdata[i]);
    const size_t stride = 1 + (samples - 1) / MOST_SEARCH_SAMPLES;
    GPtrArray *copies = tracks_new();
    for (size_t i = 0; i < MIN(tracks->len, MOST_SEARCH_SAMPLES); i++) {
        const Track *track = tracks->pdata[i];
        Track *copy = track_new(track->name, &track->scan);
        for (size_t sample = i % MIN(stride, track_samples(track)); sample < track_samples(track);
             sample += stride)
            track_append(copy, track_times_ms(track)[sample], track_temperatures_k(track, sample));
        g_ptr_array_add(copies, copy);
    }
    return copies;
}

/* The constants are searched on a logarithmic scale, each within a factor of its first guess. */
typedef struct {
    HistoryConfig *config;
    const GPtrArray *tracks;
    size_t count;
    double *constants[SIMPLEX_MOST_SIZE];
    double guesses[SIMPLEX_MOST_SIZE];
} Search;

static double plain_error(void *context, const double *logarithms) {
    const Search *search = context;
    for (size_t i = 0; i < search->count; i++)
        *search->constants[i] = search->guesses[i] * CLAMP(exp(logarithms[i]), 1 / MOST_FACTOR, MOST_FACTOR);
    g_autoptr(HistoryModel) model = history_model_new(search->config, nullptr, nullptr);
    HistoryScore score = {};
    history_score_model(&score, model, search->tracks);
    return history_mape(&score);
}

/* Fits the equation's constants that the config leaves open, and returns the model before any learning. */
static HistoryModel *fit_physics(const HistoryConfig *given, const GPtrArray *tracks, GError **error) {
    HistoryConfig config = *given;
    history_take_schema(&config, tracks);
    const struct {
        double *constant;
        double guess;
    } constants[] = {{&config.physics.absorptivity, 0.5},
                     {&config.physics.depth_um, config.spot_um.most},
                     {&config.physics.blur_um, config.spot_um.most / 2},
                     {&config.physics.diffusion_factor, 1},
                     {&config.physics.evaporation, 0.03},
                     {&config.physics.nonlinearity, 0.25}};
    Search search = {&config};
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
        if (isnan(*constants[i].constant)) {
            search.constants[search.count] = constants[i].constant;
            search.guesses[search.count++] = *constants[i].constant = constants[i].guess;
        }
    g_autoptr(HistoryModel) first_guess = history_model_new(&config, nullptr, error);
    if (!first_guess || !history_config_check_tracks(first_guess->config, tracks, error))
        return nullptr;
    g_autoptr(GPtrArray) few = thinned(tracks);
    search.tracks = few;
    double logarithms[SIMPLEX_MOST_SIZE] = {};
    simplex_minimise(plain_error, &search, logarithms, search.count, G_LN2, SEARCH_MOVES);
    plain_error(&search, logarithms);
    return history_model_new(&config, nullptr, error);
}

/* Each sample is its sources, and then its measured temperatures. */
typedef struct {
    const HistoryModel *model;
    GArray *samples;
    Replay *replay;
} Batches;

static void add_samples(Batches *batches, const GPtrArray *tracks, SampleAge age) {
    const size_t sources = batches->model->config->layers * batches->model->config->points;
    for (size_t i = 0; i < tracks->len; i++) {
        const Track *track = tracks->pdata[i];
        for (size_t sample = 0; sample < track_samples(track); sample++) {
            float values[(HISTORY_MOST_LAYERS + 1) * TRACK_MOST_POINTS];
            heat_steps_sources(&batches->model->steps, &track->scan, track_times_ms(track)[sample], values);
            memcpy(values + sources, track_temperatures_k(track, sample), track->scan.points * sizeof(float));
            replay_add(batches->replay, age, track->condition, 0, batches->samples->len);
            g_array_append_vals(batches->samples, values, 1);
        }
    }
}

static void fill_batch(void *context, float *const *inputs) {
    const Batches *batches = context;
    const HistoryConfig *config = batches->model->config;
    const size_t sources = config->layers * config->points;
    g_autofree size_t *drawn = g_new(size_t, config->batch_size);
    replay_draw(batches->replay, drawn, config->batch_size);
    for (size_t i = 0; i < config->batch_size; i++) {
        const float *sample = (const float *)batches->samples->data + drawn[i] * (sources + config->points);
        memcpy(inputs[0] + i * sources, sample, sources * sizeof(float));
        history_fill_targets(sample + sources, config->points, inputs[1] + i * config->points,
                             inputs[2] + i * config->points);
    }
}

/* Those of the oldest steps. */
static GStrv frozen_parameters(const HistoryModel *model, size_t layers) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t i = 0; i < tensors_count(model->weights); i++) {
        const char *name = tensors_at(model->weights, i)->name;
        if (g_ascii_strtoull(name + strlen("layers."), nullptr, 10) < layers)
            g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

static bool teach(HistoryModel *model, const HistoryRecipe *recipe, const Course *course, GError **error) {
    const HistoryConfig *config = model->config;
    if (course->frozen_layers >= config->layers)
        return FAIL(error, ERROR_INVALID, "the model has %zu layers, and not all can be frozen",
                    config->layers);
    g_autoptr(GArray) samples =
        g_array_new(false, false, (config->layers + 1) * config->points * sizeof(float));
    g_autoptr(Replay) replay = replay_new(1, config->replay_ratio, config->seed);
    Batches batches = {model, samples, replay};
    add_samples(&batches, course->fresh, SAMPLE_NEW);
    add_samples(&batches, course->prior, SAMPLE_PRIOR);
    g_autoptr(Graph) g = graph_new();
    g_auto(GStrv) frozen = frozen_parameters(model, course->frozen_layers);
    g_autofree float *losses = g_new(float, recipe->steps);
    Fit fit = {.graph = g,
               .loss = history_loss(g, history_model_build(model, g)),
               .frozen = (const char *const *)frozen,
               .steps = recipe->steps,
               .batch_size = config->batch_size,
               .learning_rate = recipe->learning_rate,
               .fill_batch = fill_batch,
               .context = &batches,
               .progress = course->progress,
               .losses = losses,
               .optimiser = config->optimiser == HISTORY_ADAGRAD ? OPTIMISER_ADAGRAD : OPTIMISER_ADAM};
    if (!fit_run(&fit, model->weights, error))
        return false;
    lineage_add_training(model->lineage, course, replay, &fit);
    return true;
}

HistoryModel *history_train(const HistoryConfig *config, const GPtrArray *tracks, const Progress *progress,
                            GError **error) {
    g_autoptr(HistoryModel) model = fit_physics(config, tracks, error);
    if (!model)
        return nullptr;
    Random random = random_seeded(config->seed);
    tensors_free(model->weights);
    model->weights = apidl_initial_weights(model->graph, INITIAL_NOISE, &random);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    return teach(model, &config->training, &(Course){tracks, none, .progress = progress}, error)
               ? g_steal_pointer(&model)
               : nullptr;
}

HistoryModel *history_fine_tune(const HistoryModel *parent, const Course *course, GError **error) {
    g_autoptr(HistoryModel) model = history_model_new(parent->config, parent->weights, error);
    if (!model || !history_config_check_tracks(model->config, course->fresh, error) ||
        !history_config_check_tracks(model->config, course->prior, error))
        return nullptr;
    model->config->frozen_layers = course->frozen_layers;
    widen_trained_range(model->config, course->fresh);
    return teach(model, &model->config->round, course, error) ? g_steal_pointer(&model) : nullptr;
}
