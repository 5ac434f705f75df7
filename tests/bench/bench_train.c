/* Training against PyTorch, on simulated data. `steps` races single steps from the same weights on the same
 * batch, in turns. `round` races our whole round against the authors' recipe, on one core. */
#include "cloud/learn/learner_table.h"
#include "cloud/learn/round.h"
#include "cloud/learn/train.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/melt_pool/samples.h"
#include "common/tasks/melt_pool/score.h"
#include "tests/support/fixtures.h"
#include "tests/support/peer.h"
#include "tests/support/small_walls.h"
#include "tests/support/testing.h"
#include "tests/support/timing.h"

#include <time.h>

enum { TURNS = 5, WELD_S = 6, PRIOR_WELDS = 24, NEW_WELDS = 6, TEST_WELDS = 60 };

static json_t *report;

static Tensors *random_batch(const Graph *g, size_t samples) {
    Tensors *batch = tensors_new();
    Random random = random_seeded(1);
    for (Value value = 0; value < graph_size(g); value++) {
        const Node *node = graph_node(g, value);
        if (node->op != OP_INPUT)
            continue;
        Shape shape = {node->shape.rank + 1, {samples}};
        memcpy(shape.sizes + 1, node->shape.sizes, node->shape.rank * sizeof *shape.sizes);
        float *data = tensors_add(batch, node->name, shape)->data;
        for (size_t i = 0; i < shape_count(shape); i++)
            data[i] = (float)random_between(&random, 0, 1);
    }
    return batch;
}

static void copy_batch(void *batch, float *const *inputs) {
    for (size_t i = 0; i < tensors_count(batch); i++)
        memcpy(inputs[i], tensors_at(batch, i)->data,
               shape_count(tensors_at(batch, i)->shape) * sizeof(float));
}

/* Every step's loss must agree, which checks the gradients and the optimiser too. */
static void race_steps(const char *figure, Fit fit, const Tensors *weights) {
    g_autoptr(Tensors) batch = random_batch(fit.graph, fit.batch_size);
    g_autofree float *losses = g_new(float, fit.steps);
    g_autoptr(GArray) ours_us = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(GArray) theirs_us = g_array_new(FALSE, FALSE, sizeof(float));
    fit.fill_batch = copy_batch;
    fit.context = batch;
    fit.losses = losses;
    fit.learning_rate = 1e-4;
    Peer peer = peer_start("peer_train.py", weights, batch);
    for (size_t turn = 0; turn < TURNS; turn++) {
        g_autoptr(GArray) their_losses = g_array_new(FALSE, FALSE, sizeof(float));
        g_autoptr(Tensors) trained = tensors_copy(weights);
        peer_ask(&peer, "%zu %g", fit.steps, fit.learning_rate);
        peer_read(&peer, their_losses);
        peer_read(&peer, theirs_us);
        double start_us = now_us();
        assert_succeeds(fit_run(&fit, trained, &error));
        g_array_append_vals(ours_us, &(float){(float)((now_us() - start_us) / (double)fit.steps)}, 1);
        assert_int_equal(their_losses->len, fit.steps);
        assert_all_near(losses, (const float *)their_losses->data, fit.steps, 1e-4);
    }
    peer_stop(&peer);
    printf("%-26s %8.0f µs a step, against %8.0f µs for PyTorch\n", figure, median(ours_us),
           median(theirs_us));
    json_object_set_new(report, figure, json_real(median(theirs_us) / median(ours_us)));
}

static void race_fine_tuning(const char *figure) {
    g_autoptr(Config) config = config_new();
    g_autoptr(Model) model = untrained_model(config);
    g_auto(GStrv) frozen = model_lowest_parameters(model, 2);
    race_steps(figure, (Fit){model->graph, model->loss, (const char *const *)frozen, 200, 32},
               model->weights);
}

static void race_thermal(const char *figure, size_t samples, size_t rows, size_t columns, size_t steps) {
    const WallSettings settings = small_wall(1);
    g_autoptr(FieldSequence) wall = wall_simulate(&settings, nullptr, nullptr);
    g_autoptr(FieldConfig) config = field_config_new();
    field_config_take_shape(config, wall);
    g_autoptr(FieldModel) model = restless_field_model(config);
    g_autoptr(Graph) g = graph_new();
    Value forecasts = field_network(g, config, rows, columns).forecasts;
    Value loss = graph_smooth_l1(g, forecasts, graph_input(g, "target", graph_shape(g, forecasts)));
    race_steps(figure, (Fit){g, loss, nullptr, steps, samples}, model->weights);
}

static void add_series(GPtrArray *welds, const char *condition, uint64_t seed, size_t count) {
    g_ptr_array_extend_and_steal(welds, weld_simulate_series(condition, seed, count, WELD_S));
}

/* The peer is given its windows ready, and is not scored or gated. Returns its seconds. */
static double follow_authors_recipe(Model *model, const GPtrArray *fresh, const GPtrArray *prior) {
    g_autoptr(GPtrArray) welds = g_ptr_array_new();
    g_ptr_array_extend(welds, (GPtrArray *)fresh, nullptr, nullptr);
    g_ptr_array_extend(welds, (GPtrArray *)prior, nullptr, nullptr);
    scaling_update(&model->scaling, model->config, welds);
    g_autoptr(Samples) samples = samples_new(model, welds);
    const size_t count = samples->list->len, size = samples->window_frames * samples->width;
    g_autoptr(Tensors) data = tensors_new();
    float *windows = tensors_add(data, "windows", SHAPE(count, samples->window_frames, samples->width))->data;
    float *states = tensors_add(data, "states", SHAPE(count))->data;
    float *is_new = tensors_add(data, "new", SHAPE(count))->data;
    for (size_t i = 0; i < count; i++) {
        memcpy(windows + i * size, samples_window(samples, i), size * sizeof(float));
        states[i] = (float)samples_at(samples, i)->state;
        is_new[i] = samples_at(samples, i)->weld < fresh->len ? 1 : 0;
    }
    Peer peer = peer_start("peer_recipe.py", model->weights, data);
    g_autoptr(GArray) effort = g_array_new(FALSE, FALSE, sizeof(float));
    peer_read(&peer, effort);
    for (size_t i = 0; i < tensors_count(model->weights); i++) {
        Tensor *tensor = tensors_at(model->weights, i);
        g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(float));
        peer_ask(&peer, "%s", tensor->name);
        peer_read(&peer, values);
        assert_int_equal(values->len, shape_count(tensor->shape));
        memcpy(tensor->data, values->data, values->len * sizeof(float));
    }
    peer_stop(&peer);
    json_object_set_new(report, "recipe_steps", json_real(g_array_index(effort, float, 1)));
    return g_array_index(effort, float, 0);
}

static void report_accuracy(const char *figure, const Model *model, const char *new_condition) {
    json_t *accuracies = json_object();
    for (const char *const *condition = (const char *[]){"nominal", new_condition, nullptr}; *condition;
         condition++) {
        g_autoptr(GPtrArray) welds = weld_simulate_series(*condition, 9, TEST_WELDS, WELD_S);
        Score score = score_model(model, welds);
        json_object_set_new(accuracies, *condition, json_real(score_balanced_accuracy(&score)));
    }
    json_object_set_new(report, figure, accuracies);
}

static void race_round(void) {
    const Method *method = &melt_pool_learner.method;
    const char *condition = weld_sim_conditions[1];
    g_autoptr(GPtrArray) stocks = stocks_new();
    Stock *old = stocks_get(stocks, method, "nominal"), *new = stocks_get(stocks, method, condition);
    add_series(old->prior, "nominal", 1, PRIOR_WELDS);
    add_series(old->reserved, "nominal", 2, 6);
    add_series(new->fresh, condition, 3, NEW_WELDS);
    add_series(new->held_out, condition, 4, NEW_WELDS / 2);
    g_autoptr(Config) config = config_new();
    g_autoptr(Model) first = train_model(config, old->prior, nullptr, nullptr);
    g_autoptr(GBytes) file = model_encode(first, nullptr);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(json_t) lineage = json_object();

    const clock_t start = clock();
    g_autoptr(Contender) parent = contender_load(method, file, nullptr, nullptr);
    g_auto(RoundResult) result = {};
    assert_succeeds(round_run(&(RoundPlan){parent, stocks, none, lineage}, nullptr, &result, &error));
    const double ours_s = (double)(clock() - start) / CLOCKS_PER_SEC;

    g_autoptr(Model) ours = model_decode(result.candidate, nullptr);
    report_accuracy("accuracy_before", first, condition);
    report_accuracy("accuracy", ours, condition);
    const double theirs_s = follow_authors_recipe(first, new->fresh, old->prior);
    report_accuracy("recipe_accuracy", first, condition);
    json_object_update_new(report, json_pack("{sf sf sf}", "round_ratio", theirs_s / ours_s, "round_s",
                                             ours_s, "recipe_s", theirs_s));
}

int main(int argc, char **argv) {
    const char *part = argc > 1 ? argv[1] : nullptr;
    setvbuf(stdout, nullptr, _IOLBF, 0);
    report = json_pack("{ss}", "data", "simulated");
    const bool steps = !part || g_str_equal(part, "steps");
    if (steps) {
        race_fine_tuning("step_ratio");
        race_thermal("thermal_step_ratio", 4, 18, 30, 20);
        race_thermal("whole_frame_step_ratio", 8, 51, 51, 4);
    }
    stay_on_this_core();
    if (steps)
        race_fine_tuning("one_core_step_ratio");
    if (!part || g_str_equal(part, "round"))
        race_round();
    json_print(report);
    return 0;
}
