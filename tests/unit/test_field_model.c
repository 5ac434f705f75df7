/* The field model and its heat equation, against what can be worked out by hand. */
#include "cloud/learn/field_train.h"
#include "common/runtime/runtime.h"
#include "common/tasks/field/cooling.h"
#include "common/tasks/field/model_file.h"
#include "common/tasks/field/physics.h"
#include "common/tasks/field/records.h"
#include "common/tasks/field/score.h"
#include "common/tasks/field/watcher.h"
#include "tests/support/small_walls.h"
#include "tests/support/testing.h"

#include <math.h>

enum { ARC_ON_FRAME = 20 };

static FieldSequence *wall;
static TorchPath *plan;
static GPtrArray *walls;

static int build_wall(void **) {
    const WallSettings settings = small_wall(3);
    plan = wall_plan(&settings, nullptr);
    wall = wall_simulate(&settings, nullptr, nullptr);
    g_ptr_array_add(walls = g_ptr_array_new(), wall);
    return wall ? 0 : -1;
}

static float *forecast(FieldForecasterNew *method, const FieldModel *model, const FieldSequence *sequence,
                       size_t now, size_t frames) {
    g_autoptr(FieldForecaster) forecaster = method(model, sequence);
    float *forecast_k = g_new(float, frames *field_grid_nodes(&sequence->grid));
    forecaster->forecast(forecaster, sequence, now, frames, forecast_k);
    return forecast_k;
}

static void an_untrained_model_forecasts_no_change(void **) {
    g_autoptr(FieldConfig) config = small_field_config();
    g_autoptr(FieldModel) model = field_model_new(config, nullptr, nullptr);
    g_autofree float *found = forecast(field_network_forecaster, model, wall, ARC_ON_FRAME, 12);
    g_autofree float *expected = forecast(field_still_forecaster, model, wall, ARC_ON_FRAME, 12);
    assert_all_near(found, expected, 12 * field_grid_nodes(&wall->grid), 1e-3);
}

static bool changes_with(const FieldModel *model, float *values) {
    const size_t nodes = field_grid_nodes(&wall->grid);
    g_autofree float *before = forecast(field_network_forecaster, model, wall, ARC_ON_FRAME, 5);
    g_autofree float *saved = g_memdup2(values, nodes * sizeof(float));
    memset(values, 0, nodes * sizeof(float));
    g_autofree float *after = forecast(field_network_forecaster, model, wall, ARC_ON_FRAME, 5);
    memcpy(values, saved, nodes * sizeof(float));
    return field_max_error(model->config, before, after, 5 * nodes) > 0;
}

static void each_variant_reads_its_own_inputs_and_never_a_later_temperature(void **) {
    static const bool reads[VARIANT_COUNT][2] = {
        [VARIANT_PIGEORNN] = {true, true}, [VARIANT_GEORNN] = {true, false}, [VARIANT_PIRNN] = {false, true}};
    const FieldSequence now = field_sequence_view(wall, ARC_ON_FRAME, 1);
    const FieldSequence next = field_sequence_view(wall, ARC_ON_FRAME + 1, 1);
    for (FieldVariant variant = 0; variant < VARIANT_COUNT; variant++) {
        g_autoptr(FieldConfig) config = small_field_config();
        config->variant = variant;
        g_autoptr(FieldModel) model = restless_field_model(config);
        assert_int_equal(changes_with(model, next.deposit), reads[variant][0]);
        assert_int_equal(changes_with(model, next.source_w_m3), reads[variant][1]);
        assert_true(changes_with(model, now.temperature_k));
        assert_false(changes_with(model, next.temperature_k));
    }
}

static void air_stays_at_the_ambient_temperature_on_any_grid_and_horizon(void **) {
    Random random = random_seeded(1);
    for (int trial = 0; trial < 8; trial++) {
        g_autoptr(FieldConfig) config = small_field_config();
        config->sizes.patch = 1 + random_below(&random, 4);
        config->known_frames = 1 + random_below(&random, 6);
        config->horizon_frames = 2 + random_below(&random, 6);
        g_autoptr(FieldModel) model = restless_field_model(config);
        FieldSequence shape = *wall;
        shape.grid.rows = 2 + random_below(&random, 20);
        shape.grid.columns = 2 + random_below(&random, 60);
        g_autoptr(FieldSequence) sequence = field_sequence_new(&shape, nullptr);
        torch_path_draw_sequence(plan, sequence);
        const size_t frames = 1 + random_below(&random, 20);
        g_autofree float *found = forecast(field_network_forecaster, model, sequence, ARC_ON_FRAME, frames);
        const float *deposit = field_sequence_view(sequence, ARC_ON_FRAME + 1, frames).deposit;
        for (size_t i = 0; i < frames * field_grid_nodes(&shape.grid); i++)
            assert_true(isfinite(found[i]) && (found[i] == (float)shape.ambient_k) == (deposit[i] == 0));
    }
}

static void both_executors_give_the_same_forecast(void **) {
    g_autoptr(FieldConfig) config = field_config_new();
    config->interval_s = config->row_spacing_mm = config->column_spacing_mm = 1;
    g_autoptr(FieldModel) model = restless_field_model(config);
    g_autoptr(Graph) g = graph_new();
    const FieldNetwork network = field_network(g, config, 16, 20);
    Random random = random_seeded(2);
    const float *inputs[G_N_ELEMENTS(network.inputs)];
    float values[16 * 20 + G_N_ELEMENTS(inputs)];
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = (float)random_between(&random, 0, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        inputs[i] = values + i;
    float expected[16 * 20 * 5];
    g_autoptr(TorchSession) session =
        torch_session_new(&(TorchPlan){g, model->weights, network.forecasts, .stock_layers = true}, nullptr);
    assert_succeeds(torch_run(session, inputs, 1, expected, &error));
    for (size_t set = 0; kernels_available(set); set++) {
        g_autoptr(Runtime) runtime = runtime_new(
            &(Network){g, model->weights, kernels_available(set), network.forecasts}, NO_VALUE, 1);
        assert_all_near(runtime_run(runtime, inputs, 1), expected, G_N_ELEMENTS(expected), 1e-4);
    }
}

/* Of constant properties, which lose heat by convection alone. */
static const double plain_conductivity_w_mk = 30;
static const double plain_capacity_j_m3k = 7850.0 * 600;

static FieldModel *plain_model(double convection_w_m2k) {
    g_autoptr(FieldConfig) config = small_field_config();
    config->plate_transfer_w_m2k = 0;
    FieldModel *model = field_model_new(config, nullptr, nullptr);
    model->material.points[0] = (MaterialPoint){300, plain_conductivity_w_mk, 600};
    model->material.point_count = 1;
    model->material.emissivity = 0;
    model->material.convection_w_m2k = convection_w_m2k;
    return model;
}

/* An insulated block with a half wave along it and another up it, which decays at a known rate. */
static FieldSequence *fading_wave(size_t frames, double speed_up) {
    FieldSequence *block = field_sequence_new(&(FieldSequence){.grid = {20, 15, 1, 2},
                                                               .interval_s = 0.25,
                                                               .ambient_k = FIELD_ROOM_K,
                                                               .wall_width_mm = 4,
                                                               .frames = frames},
                                              nullptr);
    const double rate = speed_up * plain_conductivity_w_mk / plain_capacity_j_m3k *
                        (pow(G_PI / 0.02, 2) + pow(G_PI / 0.03, 2));
    for (size_t frame = 0, at = 0; frame < frames; frame++)
        for (int row = 0; row < 20; row++)
            for (int column = 0; column < 15; column++, at++) {
                block->deposit[at] = 1;
                block->temperature_k[at] =
                    (float)(900 + 400 * cos(G_PI * (row + 0.5) / 20) * cos(G_PI * (column + 0.5) / 15) *
                                      exp(-rate * 0.25 * (double)frame));
            }
    return block;
}

static double residual_of(const FieldModel *model, FieldSequence *sequence) {
    g_autoptr(GPtrArray) sequences = g_ptr_array_new_with_free_func((GDestroyNotify)field_sequence_free);
    g_ptr_array_add(sequences, sequence);
    return field_physics_fit(model, sequences).residual;
}

static void the_residual_vanishes_on_an_exact_solution_and_on_no_other(void **) {
    g_autoptr(FieldModel) model = plain_model(0);
    assert_between(residual_of(model, fading_wave(10, 1)), 0, 0.01 * residual_of(model, fading_wave(10, 2)));
}

static void the_physics_step_follows_an_exact_solution(void **) {
    g_autoptr(FieldModel) model = plain_model(0);
    g_autoptr(FieldSequence) block = fading_wave(21, 1);
    const size_t count = 20 * field_grid_nodes(&block->grid);
    g_autofree float *found = forecast(field_physics_forecaster, model, block, 0, 20);
    assert_between(
        field_max_error(model->config, found, field_sequence_view(block, 1, 20).temperature_k, count) *
            field_range_k(model->config),
        0, 1);
}

static void the_cooling_time_follows_newtons_law(void **) {
    const double convection_w_m2k = 100;
    g_autoptr(FieldModel) model = plain_model(convection_w_m2k);
    g_autoptr(FieldSequence) block = fading_wave(1, 1);
    for (size_t node = 0; node < field_grid_nodes(&block->grid); node++)
        block->temperature_k[node] = (float)(FIELD_ROOM_K + 600);
    /* Two faces, two ends and the top. */
    const double exposure = 2 / 0.004 + 2 / 0.03 + 1 / 0.02;
    const double expected_s = plain_capacity_j_m3k / (convection_w_m2k * exposure) * log(600.0 / 200);
    g_autoptr(FieldCooling) cooling = field_cooling_new(model, block);
    assert_between(field_cooling_time_s(cooling, block->temperature_k, block->deposit, FIELD_ROOM_K + 200),
                   0.98 * expected_s, 1.04 * expected_s);
    assert_true(field_cooling_time_s(cooling, block->temperature_k, block->deposit, FIELD_ROOM_K + 700) == 0);
    assert_true(isinf(field_cooling_time_s(cooling, block->temperature_k, block->deposit, FIELD_ROOM_K + 1)));
}

static FieldStepScore score_of(FieldForecasterNew *method, const FieldModel *model) {
    FieldStepScore score = {};
    field_score_horizon(&score, method, model, walls, (FieldTrial){WINDOWS_ARC_ON, 5, 40});
    assert_true(score.windows == 40);
    return score;
}

static void training_beats_no_change_and_frozen_layers_keep_their_bits(void **) {
    g_autoptr(FieldConfig) config = small_field_config();
    config->training.steps = 100;
    config->round.steps = 3;
    g_autoptr(FieldModel) model = field_train(config, walls, nullptr, nullptr);
    const FieldStepScore learned = score_of(field_network_forecaster, model);
    const FieldStepScore still = score_of(field_still_forecaster, model);
    assert_between(field_mean_max_error(&learned), 0, field_mean_max_error(&still) / 3);
    assert_between(field_divergence(&learned), 1e-9, field_divergence(&still) / 3);

    g_autoptr(FieldModel) tuned =
        field_fine_tune(model, &(Course){walls, walls, .frozen_layers = 2}, nullptr);
    for (size_t i = 0; i < tensors_count(model->weights); i++) {
        const Tensor *before = tensors_at(model->weights, i);
        bool kept = memcmp(before->data, tensors_at(tuned->weights, i)->data,
                           shape_count(before->shape) * sizeof(float)) == 0;
        assert_int_equal(kept, g_str_has_prefix(before->name, "encoder.") ||
                                   g_str_has_prefix(before->name, "cells.0."));
    }
}

static void the_watcher_scores_each_forecast_when_its_frame_comes(void **) {
    g_autoptr(FieldConfig) config = small_field_config();
    g_autoptr(FieldModel) model = restless_field_model(config);
    g_autoptr(FieldWatcher) watcher = field_watcher_new(model, wall, plan, 250, nullptr);
    const size_t nodes = field_grid_nodes(&wall->grid);
    const size_t lost = 30;
    for (size_t frame = 0; frame < 45; frame++) {
        if (frame == lost)
            continue;
        const FieldSequence now = field_sequence_view(wall, frame, 1);
        FieldOutlook outlook = field_watcher_push(watcher, now.start_s, now.temperature_k, false);
        size_t in_a_row = frame < lost ? frame + 1 : frame - lost;
        assert_int_equal(isnan(outlook.peak_c) != 0, in_a_row < config->known_frames);
        assert_int_equal(isnan(outlook.error) != 0, in_a_row < config->known_frames + 5);
        if (isnan(outlook.error))
            continue;
        g_autofree float *earlier = forecast(field_network_forecaster, model, wall, frame - 5, 5);
        assert_between(outlook.error - field_max_error(config, earlier + 4 * nodes, now.temperature_k, nodes),
                       -1e-5, 1e-5);
    }
}

static void records_give_back_the_longest_stretch_without_a_gap(void **) {
    const FieldSequence layer = field_layer_view(wall, plan, 1);
    g_autoptr(Chunk) chunk = field_sequence_to_chunk(&layer, "layer");
    g_array_remove_index(chunk->times_us, 9);
    g_array_remove_range(chunk->values, 9 * chunk->width, chunk->width);
    size_t first = 0;
    g_autoptr(FieldSequence) back = field_sequence_from_chunk(chunk, &first, nullptr);
    const FieldSequence expected = field_sequence_view(&layer, 10, layer.frames - 10);
    const size_t count = expected.frames * field_grid_nodes(&wall->grid);
    assert_int_equal(first, 9);
    assert_int_equal(back->frames, expected.frames);
    assert_all_near(back->temperature_k, expected.temperature_k, count, 0);
    assert_all_near(back->deposit, expected.deposit, count, 0);
    assert_all_near(back->source_w_m3, expected.source_w_m3, count, 0);

    g_array_index(chunk->values, float, 0) = 1000;
    assert_fails(field_sequence_from_chunk(chunk, &first, &error), "not frames of a wall");
}

static void a_bundle_must_reproduce_its_forecasts(void **) {
    g_autoptr(FieldConfig) config = small_field_config();
    g_autoptr(FieldModel) model = restless_field_model(config);
    g_autoptr(GBytes) file = field_model_encode(model, nullptr);
    g_autoptr(Bundle) bundle = bundle_decode(file, nullptr, nullptr);
    assert_succeeds(field_model_check_bundle(bundle, &error));
    tensors_find(bundle->weights, PIGEORNN_OUTPUT_LAYER ".bias")->data[0] += 0.01f;
    assert_fails(field_model_check_bundle(bundle, &error), "fails its test vectors");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_untrained_model_forecasts_no_change),
        cmocka_unit_test(each_variant_reads_its_own_inputs_and_never_a_later_temperature),
        cmocka_unit_test(air_stays_at_the_ambient_temperature_on_any_grid_and_horizon),
        cmocka_unit_test(both_executors_give_the_same_forecast),
        cmocka_unit_test(the_residual_vanishes_on_an_exact_solution_and_on_no_other),
        cmocka_unit_test(the_physics_step_follows_an_exact_solution),
        cmocka_unit_test(the_cooling_time_follows_newtons_law),
        cmocka_unit_test(training_beats_no_change_and_frozen_layers_keep_their_bits),
        cmocka_unit_test(the_watcher_scores_each_forecast_when_its_frame_comes),
        cmocka_unit_test(records_give_back_the_longest_stretch_without_a_gap),
        cmocka_unit_test(a_bundle_must_reproduce_its_forecasts),
    };
    return cmocka_run_group_tests(tests, build_wall, nullptr);
}
