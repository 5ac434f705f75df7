/* PIGeoRNN on simulated walls: its accuracy beside its ablations, its transfer to a simulated camera, and its
 * speed against ONNX Runtime. An argument picks one of `accuracy`, `transfer` and `speed`. */
#include "cloud/learn/field_train.h"
#include "common/base/clock.h"
#include "common/tasks/field/cooling.h"
#include "common/tasks/field/evaluation.h"
#include "common/tasks/field/walls.h"
#include "common/tasks/field/watcher.h"
#include "tests/support/peer.h"
#include "tests/support/small_walls.h"
#include "tests/support/testing.h"
#include "tests/support/timing.h"

enum { ROLLED_STEPS = 45, MOST_WINDOWS = 1500, FEWEST_STEPS = 50, BUDGETS = 6 };

typedef struct {
    double wire_feed_m_min;
    double travel_m_min;
} WallRecipe;

/* The paper's table of walls. */
static const WallRecipe simulated_recipes[] = {{4, 0.48}, {5, 0.48}, {6, 0.48}, {7, 0.48}, {8, 0.48}};
static const WallRecipe filmed_recipes[] = {{4.9, 0.5}, {4.9, 0.45}, {5.5, 0.45}, {6, 0.4}};
static const WallRecipe unseen_recipe = {6, 0.45};
static const LayerRange lower_layers = {1, 15};
static const LayerRange upper_layers = {16, 20};

static json_t *report;

/* The dwell is no whole number of frames, since a camera does not wait for the torch. */
static WallSettings settings_for(WallRecipe recipe) {
    WallSettings settings = wall_settings_default();
    settings.process.wire_feed_m_min = recipe.wire_feed_m_min;
    settings.process.travel_m_min = recipe.travel_m_min;
    settings.process.dwell_s += 0.04 + 0.009 * recipe.wire_feed_m_min;
    return settings;
}

/* `upper` may be NULL. Without a `camera_seed` the wall is not filmed. */
static void build(WallRecipe recipe, uint64_t camera_seed, FieldWalls *walls, LayerRange range,
                  FieldWalls *upper) {
    const WallSettings settings = settings_for(recipe);
    g_autoptr(TorchPath) plan = wall_plan(&settings, nullptr);
    FieldSequence *wall = camera_seed ? wall_film(&settings, camera_seed, true, nullptr)
                                      : wall_simulate(&settings, nullptr, nullptr);
    g_ptr_array_add(walls->sequences, wall);
    field_walls_add(walls, "wall", wall, plan, range);
    if (upper)
        field_walls_add(upper, "wall", wall, plan, upper_layers);
}

typedef struct {
    FieldConfig *config;
    const FieldModel *parent; /* or NULL */
    const FieldWalls *fresh;
    const FieldWalls *prior; /* or NULL */
    FieldModel *model;
    double seconds;
} Training;

static void train(void *item, [[maybe_unused]] void *context) {
    Training *training = item;
    const int64_t start_us = clock_thread_us();
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    const Course course = {training->fresh->layers, training->prior ? training->prior->layers : none,
                           training->config->frozen_layers};
    g_autoptr(FieldModel) start =
        training->parent ? field_model_new(training->config, training->parent->weights, nullptr) : nullptr;
    assert_succeeds(training->model = start ? field_fine_tune(start, &course, &error)
                                            : field_train(training->config, course.fresh, nullptr, &error));
    training->seconds = seconds_from_us(clock_thread_us() - start_us);
}

static void train_all(Training *trainings, size_t count) {
    GThreadPool *pool = g_thread_pool_new(train, nullptr, (int)g_get_num_processors(), TRUE, nullptr);
    for (size_t i = 0; i < count; i++)
        g_thread_pool_push(pool, &trainings[i], nullptr);
    g_thread_pool_free(pool, FALSE, TRUE);
}

static FieldStepScore arc_on_score(ForecastKind kind, const FieldModel *model, const FieldWalls *walls) {
    FieldStepScore score = {};
    field_score_horizon(&score, forecast_methods[kind].make, model, walls->spans,
                        (FieldTrial){WINDOWS_ARC_ON, model->config->horizon_frames, MOST_WINDOWS});
    return score;
}

static json_t *add_row(const char *name, ForecastKind kind, const FieldModel *model, const FieldWalls *upper,
                       const FieldWalls *unseen) {
    const FieldEvaluation split = field_evaluate(kind, model, upper->spans, ROLLED_STEPS, MOST_WINDOWS);
    const FieldEvaluation other = field_evaluate(kind, model, unseen->spans, ROLLED_STEPS, MOST_WINDOWS);
    const FieldStepScore *scores[] = {&split.arc_on, &other.arc_on, &split.rolled.steps[ROLLED_STEPS - 1],
                                      &other.rolled.steps[ROLLED_STEPS - 1], &split.arc_off};
    static const char *const keys[] = {"split", "unseen", "split_rolled", "unseen_rolled", "split_arc_off"};
    json_t *row = json_object();
    printf("%-17s", name);
    for (size_t i = 0; i < G_N_ELEMENTS(scores); i++) {
        printf("  %5.1f%% %5.1f%% %5.1f", 100 * field_mean_max_error(scores[i]), 100 * scores[i]->worst_error,
               field_rmse_k(scores[i]));
        json_object_set_new(row, keys[i], field_step_to_json(scores[i]));
    }
    putchar('\n');
    json_object_set_new(json_object_get(report, "methods"), name, row);
    return row;
}

static double hottest_k(const FieldSequence *wall, size_t frame) {
    const float *temperature_k = field_sequence_view(wall, frame, 1).temperature_k;
    return temperature_k[field_hottest_node(temperature_k, field_grid_nodes(&wall->grid))];
}

/* From two seconds after each pass. The trivial estimate is the time that the layer before took. */
static json_t *score_cooling(const FieldModel *model, const FieldWalls *walls) {
    const double target_k = FIELD_DEFAULT_INTERLAYER_C + ZERO_CELSIUS_K;
    const FieldSequence *wall = walls->sequences->pdata[0];
    g_autoptr(FieldCooling) cooling = field_cooling_new(model, wall);
    double sums[3] = {};
    double layers = 0;
    double before_s = NAN;
    for (size_t now = 9; now < wall->frames; now++) {
        if (!field_arc_is_on(wall, now - 9) || field_arc_is_on(wall, now - 8))
            continue;
        size_t cool = now;
        while (cool < wall->frames && !field_arc_is_on(wall, cool) && hottest_k(wall, cool) > target_k)
            cool++;
        const FieldSequence frame = field_sequence_view(wall, now, 1);
        double true_s = cool < wall->frames && !field_arc_is_on(wall, cool)
                            ? (double)(cool - now) * wall->interval_s
                            : NAN;
        if (!isnan(true_s + before_s)) {
            sums[0] += true_s;
            sums[1] +=
                fabs(field_cooling_time_s(cooling, frame.temperature_k, frame.deposit, target_k) - true_s);
            sums[2] += fabs(before_s - true_s);
            layers++;
        }
        before_s = true_s;
    }
    printf(
        "time to 250 °C: %.1f s on average over %.0f layers, missed by %.1f s (the layer before: %.1f s)\n",
        sums[0] / layers, layers, sums[1] / layers, sums[2] / layers);
    return json_pack("{so so so}", "true_s", json_number(sums[0] / layers), "error_s",
                     json_number(sums[1] / layers), "previous_layer_error_s", json_number(sums[2] / layers));
}

static void compare_variants(const Training *trainings, const FieldWalls *upper) {
    g_autoptr(FieldWalls) unseen = field_walls_new();
    build(unseen_recipe, 0, unseen, ALL_LAYERS, nullptr);
    json_object_set_new(report, "methods", json_object());
    printf(
        "Simulated and held out. Each group: mean and worst error of the worst node, and RMSE in K.\n%-17s%21s%21s%21s%21s%21s\n",
        "", "layers 16-20", "unseen wall", "16-20 at 11.25 s", "unseen at 11.25 s", "16-20, arc off");
    const FieldModel *model = trainings[VARIANT_PIGEORNN].model;
    const json_t *ours = add_row("pigeornn", FORECAST_BY_MODEL, model, upper, unseen);
    for (FieldVariant variant = VARIANT_PIGEORNN + 1; variant < VARIANT_COUNT; variant++)
        add_row(field_variant_names[variant], FORECAST_BY_MODEL, trainings[variant].model, upper, unseen);
    for (ForecastKind kind = FORECAST_BY_MODEL + 1; kind < FORECAST_KINDS; kind++)
        add_row(forecast_methods[kind].name, kind, model, upper, unseen);
    const double split = json_get_number(json_object_get(ours, "split"), "max_error");
    const double other = json_get_number(json_object_get(ours, "unseen"), "max_error");
    json_object_update_new(report, json_pack("{sf sf sf sf sO so}", "max_error", fmax(split, other),
                                             "split_max_error", split, "unseen_max_error", other,
                                             "training_s", trainings->seconds, "true_residual",
                                             json_object_get(model->lineage, "true_residual"), "cooling",
                                             score_cooling(model, unseen)));
}

/* Between two budgets, the loss is taken to fall as a power of the steps. NaN if it is never reached. */
static double steps_to_reach(const double *losses, double target) {
    size_t budget = 0;
    while (budget < BUDGETS && losses[budget] > target)
        budget++;
    if (budget == 0 || budget == BUDGETS)
        return budget ? NAN : FEWEST_STEPS;
    return (FEWEST_STEPS << (budget - 1)) *
           exp2(log(losses[budget - 1] / target) / log(losses[budget - 1] / losses[budget]));
}

/* Each budget of steps is a training of its own, with its own schedule, and the same batches and rate. The
 * ratio is that for the longest training from scratch. */
static double find_transfer_ratio(const FieldModel *parent, const FieldWalls *filmed,
                                  const FieldWalls *unseen) {
    enum { SCRATCH, TRANSFER, WAYS };
    Training trainings[BUDGETS * WAYS];
    for (size_t i = 0; i < G_N_ELEMENTS(trainings); i++) {
        FieldConfig *config = field_config_copy(parent->config);
        config->training.steps = FEWEST_STEPS << i / WAYS;
        config->round = config->training;
        trainings[i] = (Training){config, i % WAYS == TRANSFER ? parent : nullptr, filmed};
    }
    train_all(trainings, G_N_ELEMENTS(trainings));
    double losses_k[WAYS][BUDGETS];
    for (size_t i = 0; i < G_N_ELEMENTS(trainings); i++) {
        const FieldStepScore score = arc_on_score(FORECAST_BY_MODEL, trainings[i].model, unseen);
        losses_k[i % WAYS][i / WAYS] = field_rmse_k(&score);
    }
    double ratio = NAN;
    json_t *curve = json_array();
    puts("steps  RMSE from scratch, K  with transfer  ratio of steps to the first");
    for (size_t budget = 0; budget < BUDGETS; budget++) {
        const int steps = FEWEST_STEPS << budget;
        ratio = steps / steps_to_reach(losses_k[TRANSFER], losses_k[SCRATCH][budget]);
        printf("%5d  %20.2f  %13.2f  %5.1f\n", steps, losses_k[SCRATCH][budget], losses_k[TRANSFER][budget],
               ratio);
        json_array_append_new(curve, json_pack("{si sf sf so}", "steps", steps, "scratch_rmse_k",
                                               losses_k[SCRATCH][budget], "transfer_rmse_k",
                                               losses_k[TRANSFER][budget], "ratio", json_number(ratio)));
    }
    json_object_set_new(report, "transfer_curve", curve);
    return ratio;
}

static double error_of(ForecastKind kind, const FieldModel *model, const FieldWalls *walls) {
    const FieldStepScore score = arc_on_score(kind, model, walls);
    return field_mean_max_error(&score);
}

static void transfer(const FieldModel *parent, const FieldWalls *lower, const FieldWalls *upper) {
    g_autoptr(FieldWalls) filmed = field_walls_new();
    g_autoptr(FieldWalls) unseen = field_walls_new();
    for (size_t i = 0; i < G_N_ELEMENTS(filmed_recipes); i++)
        build(filmed_recipes[i], 11 + i, filmed, lower_layers, nullptr);
    build(unseen_recipe, 21, unseen, ALL_LAYERS, nullptr);
    puts("\nSimulated camera, on a wall that is held out.");
    const double ratio = find_transfer_ratio(parent, filmed, unseen);
    Training round = {parent->config, parent, filmed, lower};
    train(&round, nullptr);
    g_autoptr(json_t) figures =
        json_pack("{so sf sf sf sf sf sf}", "transfer_ratio", json_number(ratio), "camera_max_error",
                  error_of(FORECAST_BY_MODEL, round.model, unseen), "camera_before_transfer",
                  error_of(FORECAST_BY_MODEL, parent, unseen), "camera_physics",
                  error_of(FORECAST_BY_PHYSICS, parent, unseen), "camera_no_change",
                  error_of(FORECAST_NO_CHANGE, parent, unseen), "split_after_transfer",
                  error_of(FORECAST_BY_MODEL, round.model, upper), "round_s", round.seconds);
    json_print(figures);
    json_object_update(report, figures);
    json_object_set_new(report, "camera_cooling", score_cooling(round.model, unseen));
}

static void learn(bool accuracy, bool transfers) {
    g_autoptr(FieldWalls) lower = field_walls_new();
    g_autoptr(FieldWalls) upper = field_walls_new();
    for (size_t i = 0; i < G_N_ELEMENTS(simulated_recipes); i++)
        build(simulated_recipes[i], 0, lower, lower_layers, upper);
    Training trainings[VARIANT_COUNT];
    for (FieldVariant variant = 0; variant < VARIANT_COUNT; variant++) {
        trainings[variant] = (Training){field_config_new(), .fresh = lower};
        trainings[variant].config->variant = variant;
    }
    train_all(trainings, accuracy ? VARIANT_COUNT : 1);
    if (accuracy)
        compare_variants(trainings, upper);
    if (transfers)
        transfer(trainings[VARIANT_PIGEORNN].model, lower, upper);
}

static void add_scaled(Tensors *tensors, const char *name, const FieldSequence *window, size_t frames,
                       const float *values, double shift, double scale) {
    Tensor *tensor = tensors_add(tensors, name, SHAPE(frames, window->grid.rows, window->grid.columns));
    for (size_t i = 0; i < shape_count(tensor->shape); i++)
        tensor->data[i] = (float)((values[i] + shift) * scale);
}

static Peer start_checked_peer(const FieldModel *model, const FieldSequence *window) {
    const FieldConfig *config = model->config;
    g_autoptr(Tensors) frames = tensors_new();
    add_scaled(frames, "temperature", window, config->known_frames, window->temperature_k, -window->ambient_k,
               1 / field_range_k(config));
    add_scaled(frames, "deposit", window, window->frames, window->deposit, 0, 1);
    add_scaled(frames, "source", window, window->frames, window->source_w_m3, 0, field_source_scale(config));
    Peer peer = peer_start("peer_thermal.py", model->weights, frames);
    g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(float));
    peer_read(&peer, theirs);
    assert_int_equal(theirs->len, config->horizon_frames * field_grid_nodes(&window->grid));
    g_autofree float *ours_k = g_new(float, theirs->len);
    g_autoptr(FieldForecaster) forecaster = field_network_forecaster(model, window);
    forecaster->forecast(forecaster, window, config->known_frames - 1, config->horizon_frames, ours_k);
    add_scaled(frames, "ours", window, config->horizon_frames, ours_k, -window->ambient_k,
               1 / field_range_k(config));
    assert_all_near(tensors_find(frames, "ours")->data, (const float *)theirs->data, theirs->len, 1e-4);
    return peer;
}

/* Ours runs from the frame to the outlook, and draws the path too. The peer runs the network alone. */
static json_t *race(size_t rows, size_t columns) {
    enum { TURNS = 20, RUNS = 10 };
    WallSettings settings = wall_settings_default();
    settings.process.dwell_s = 1;
    settings.wall.layers = 5;
    settings.grid.rows = rows;
    settings.grid.columns = columns;
    g_autoptr(TorchPath) plan = wall_plan(&settings, nullptr);
    g_autoptr(FieldSequence) wall = wall_simulate(&settings, nullptr, nullptr);
    g_autoptr(FieldConfig) config = field_config_new();
    field_config_take_shape(config, wall);
    g_autoptr(FieldModel) model = restless_field_model(config);
    const FieldSequence window = field_sequence_view(wall, 30, config->known_frames + config->horizon_frames);
    Peer peer = start_checked_peer(model, &window);
    g_autoptr(FieldWatcher) watcher =
        field_watcher_new(model, wall, plan, FIELD_DEFAULT_INTERLAYER_C, nullptr);
    g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(GArray) ours = g_array_new(FALSE, FALSE, sizeof(float));
    for (size_t index = 0; index < (size_t)TURNS * RUNS; index++) {
        if (index % RUNS == 0) {
            peer_ask(&peer, "%d", RUNS);
            peer_read(&peer, theirs);
        }
        const FieldSequence frame = field_sequence_view(wall, index, 1);
        const int64_t start_us = clock_thread_us();
        const FieldOutlook outlook = field_watcher_push(watcher, frame.start_s, frame.temperature_k, false);
        const float taken_us = (float)(clock_thread_us() - start_us);
        if (!isnan(outlook.peak_c))
            g_array_append_val(ours, taken_us);
    }
    peer_stop(&peer);
    printf("%zu by %zu nodes: %.0f µs from frame to forecast, against %.0f µs for ONNX Runtime\n", rows,
           columns, median(ours), median(theirs));
    return json_pack("{sf sf sf}", "forecast_ratio", median(theirs) / median(ours), "forecast_us",
                     median(ours), "peer_us", median(theirs));
}

int main(int argc, char **argv) {
    const char *part = argc > 1 ? argv[1] : nullptr;
    const bool accuracy = !part || g_str_equal(part, "accuracy");
    const bool transfers = !part || g_str_equal(part, "transfer");
    setvbuf(stdout, nullptr, _IOLBF, 0);
    report = json_pack("{ss}", "data", "simulated");
    if (accuracy || transfers)
        learn(accuracy, transfers);
    if (!part || g_str_equal(part, "speed")) {
        stay_on_this_core();
        json_object_update_new(report, race(51, 51));
        json_object_set_new(report, "large_grid", race(129, 201));
    }
    json_print(report);
    return 0;
}
