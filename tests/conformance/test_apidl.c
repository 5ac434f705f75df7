#include "cloud/torch/session.h"
#include "common/models/apidl.h"
#include "common/runtime/runtime.h"
#include "tests/support/testing.h"

#include <math.h>

enum { LAYERS = 4, SAMPLES = 5, MOST_POINTS = 6 };

static double conduction_at(double u) {
    return 0.3 + 0.2 * u;
}

static double surface_loss_at(double u) {
    return 0.05 + 0.1 * u;
}

static ApidlStep linear_step(void) {
    ApidlStep step;
    for (size_t i = 0; i < APIDL_TABLE_SIZE; i++) {
        double u = APIDL_TABLE_END * (double)i / (APIDL_TABLE_SIZE - 1);
        step.conduction[i] = (float)conduction_at(u);
        step.surface_loss[i] = (float)surface_loss_at(u);
    }
    return step;
}

static void fill_between(float *values, size_t count, double most, Random *random) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_between(random, 0, most);
}

static void check_both_executors(const Graph *g, const Tensors *weights, Value output,
                                 const float *const *inputs, const float *expected) {
    const size_t count = SAMPLES * shape_count(graph_shape(g, output));
    for (int stock = 0; stock < 2; stock++) {
        float found[SAMPLES * MOST_POINTS];
        g_autoptr(TorchSession) session =
            torch_session_new(&(TorchPlan){g, weights, output, .stock_layers = stock}, nullptr);
        assert_succeeds(torch_run(session, inputs, SAMPLES, found, &error));
        assert_all_near(found, expected, count, 2e-5);
    }
    for (size_t set = 0; kernels_available(set); set++) {
        g_autoptr(Runtime) runtime =
            runtime_new(&(Network){g, weights, kernels_available(set), output}, NO_VALUE, SAMPLES);
        assert_all_near(runtime_run(runtime, inputs, SAMPLES), expected, count, 2e-5);
    }
}

/* What is stored is what came in, less what is conducted away and lost: u' - u = s - (a + r + βs) u'. */
static void a_plain_layer_is_a_backward_euler_step(void **) {
    Random random = random_seeded(1);
    const ApidlStep step = linear_step();
    for (size_t points = 1; points <= MOST_POINTS; points++) {
        g_autoptr(Graph) g = graph_new();
        Value u = graph_input(g, "u", SHAPE(points));
        Value next = apidl_layer(g, 0, u, graph_input(g, "s", SHAPE(points)), &step, 1);
        g_autoptr(Tensors) weights = apidl_initial_weights(g, 0, &random);
        assert_int_equal(tensors_count(weights), 5 + 4);
        float before[SAMPLES * MOST_POINTS];
        float sources[SAMPLES * MOST_POINTS];
        float expected[SAMPLES * MOST_POINTS];
        fill_between(before, SAMPLES * points, 2, &random);
        fill_between(sources, SAMPLES * points, 2, &random);
        for (size_t i = 0; i < SAMPLES * points; i++)
            expected[i] = (float)((before[i] + sources[i]) /
                                  (1 + conduction_at(before[i]) + surface_loss_at(before[i]) +
                                   APIDL_SOURCE_LOSS * sources[i]));
        check_both_executors(g, weights, next, (const float *[]){before, sources}, expected);
    }
}

static double weight(const Tensors *weights, size_t layer, const char *name, size_t at) {
    return tensors_find(weights, format("layers.%zu.%s", layer, name))->data[at];
}

/* The documented equations in double precision, with the system solved by Gauss-Seidel sweeps. */
static void reference_layer(const Tensors *weights, size_t layer, size_t points, const float *s, double *u) {
    double f[MOST_POINTS][MOST_POINTS];
    double load[MOST_POINTS];
    double x[MOST_POINTS] = {};
    for (size_t i = 0; i < points; i++) {
        load[i] = weight(weights, layer, "b3", i);
        for (size_t j = 0, at = i * points; j < points; j++, at++) {
            f[i][j] = weight(weights, layer, "w1", at) * conduction_at(u[j]) +
                      weight(weights, layer, "w2", at) * (surface_loss_at(u[j]) + APIDL_SOURCE_LOSS * s[j]);
            load[i] += weight(weights, layer, "w3", at) * u[j] +
                       weight(weights, layer, "w4", at) * (s[j] + weight(weights, layer, "b2", j));
        }
        f[i][i] += 1 + weight(weights, layer, "b1", i);
    }
    for (size_t sweep = 0; sweep < 50 * points; sweep++) {
        size_t i = sweep % points;
        double rest = load[i];
        for (size_t j = 0; j < points; j++)
            rest -= f[i][j] * x[j];
        x[i] += rest / f[i][i];
    }
    for (size_t i = 0; i < points; i++) {
        u[i] = 0.2 * u[i] + 0.8 * weight(weights, layer, "b4", i);
        for (size_t j = 0; j < points; j++)
            u[i] += 0.8 * weight(weights, layer, "w5", i * points + j) * x[j];
    }
}

typedef struct {
    size_t points;
    Graph *graph;
    Value output;
    Tensors *weights;
    float sources[SAMPLES * LAYERS * MOST_POINTS];
} Trial;

static Trial trial_new(size_t points, Random *random) {
    const ApidlStep steps[LAYERS] = {linear_step(), linear_step(), linear_step(), linear_step()};
    Trial trial = {points, graph_new()};
    trial.output =
        apidl(trial.graph, graph_input(trial.graph, "sources", SHAPE(LAYERS, points)), steps, 0.8f);
    trial.weights = apidl_initial_weights(trial.graph, 0.08, random);
    fill_between(trial.sources, SAMPLES * LAYERS * points, 1, random);
    return trial;
}

static void trial_clear(Trial *trial) {
    graph_free(trial->graph);
    tensors_free(trial->weights);
}

/* Returns the mean of the squares. */
static double reference(const Trial *trial, float *outputs) {
    double squares = 0;
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        double u[MOST_POINTS] = {};
        for (size_t layer = 0; layer < LAYERS; layer++)
            reference_layer(trial->weights, layer, trial->points,
                            trial->sources + (sample * LAYERS + layer) * trial->points, u);
        for (size_t i = 0; i < trial->points; i++) {
            outputs[sample * trial->points + i] = (float)u[i];
            squares += u[i] * u[i];
        }
    }
    return squares / (double)(SAMPLES * trial->points);
}

static void both_executors_follow_the_equations_with_any_weights(void **) {
    Random random = random_seeded(2);
    for (size_t points = 1; points <= MOST_POINTS; points++) {
        Trial trial = trial_new(points, &random);
        float expected[SAMPLES * MOST_POINTS];
        reference(&trial, expected);
        check_both_executors(trial.graph, trial.weights, trial.output, (const float *[]){trial.sources},
                             expected);
        trial_clear(&trial);
    }
}

static void every_gradient_matches_finite_differences(void **) {
    Random random = random_seeded(3);
    Trial trial = trial_new(3, &random);
    const Value loss = graph_multiply(trial.graph, trial.output, trial.output);
    g_autoptr(TorchSession) session =
        torch_session_new(&(TorchPlan){trial.graph, trial.weights, loss}, nullptr);
    g_autoptr(Tensors) gradients = tensors_copy(trial.weights);
    g_autoptr(TorchBatch) batch =
        torch_batch_new(session, (const float *[]){trial.sources}, SAMPLES, nullptr);
    assert_succeeds(torch_differentiate(session, batch, &(float){}, &error));
    assert_succeeds(torch_read_gradients(session, gradients, &error));
    for (size_t t = 0; t < tensors_count(gradients); t++)
        for (size_t at = 0; at < shape_count(tensors_at(gradients, t)->shape); at++) {
            const float nudge = 0x1p-10f;
            float outputs[SAMPLES * MOST_POINTS];
            float *value = &tensors_at(trial.weights, t)->data[at];
            const float kept = *value;
            *value = kept + nudge;
            double rise = reference(&trial, outputs);
            *value = kept - nudge;
            rise -= reference(&trial, outputs);
            *value = kept;
            assert_between(tensors_at(gradients, t)->data[at] - rise / (2 * nudge), -1e-4, 1e-4);
        }
    trial_clear(&trial);
}

/* With a constant gradient, step n is the rate over the root of n. */
static void adagrad_takes_ever_shorter_steps(void **) {
    g_autoptr(Graph) g = graph_new();
    const Value x = graph_input(g, "x", SHAPE(1));
    const Value loss = graph_linear_with(g, x, graph_parameter(g, "weight", SHAPE(1, 1), 0), NO_VALUE);
    g_autoptr(Tensors) weights = graph_initial_weights(g, &(Random){});
    g_autoptr(TorchSession) session =
        torch_session_new(&(TorchPlan){g, weights, loss, .optimiser = OPTIMISER_ADAGRAD}, nullptr);
    g_autoptr(TorchBatch) batch = torch_batch_new(session, (const float *[]){&(float){0.5f}}, 1, nullptr);
    for (int step = 0; step < 3; step++)
        assert_succeeds(torch_differentiate(session, batch, &(float){}, &error) &&
                        torch_step(session, 0.1, 1, &error));
    assert_succeeds(torch_read_weights(session, weights, &error));
    assert_all_near(tensors_at(weights, 0)->data, &(float){-0.1f * (1 + 1 / sqrtf(2) + 1 / sqrtf(3))}, 1,
                    1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_layer_is_a_backward_euler_step),
        cmocka_unit_test(both_executors_follow_the_equations_with_any_weights),
        cmocka_unit_test(every_gradient_matches_finite_differences),
        cmocka_unit_test(adagrad_takes_ever_shorter_steps),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
