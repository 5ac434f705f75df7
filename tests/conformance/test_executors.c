/* libtorch is the reference for our kernels: every op, on every kernel set, at seeded random sizes. */
#include "cloud/torch/session.h"
#include "common/graph/images.h"
#include "common/models/classifiers.h"
#include "common/runtime/runtime.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

enum { TRIALS = 12 };

/* An image of random size, whose elements are drawn from those of x. */
static Value image_from(Graph *g, Value x, Random *random) {
    Shape shape =
        SHAPE(2 + random_below(random, 18), 2 + random_below(random, 18), 1 + random_below(random, 36));
    g_autofree int32_t *sources = g_new(int32_t, shape_count(shape));
    for (size_t i = 0; i < shape_count(shape); i++)
        sources[i] = (int32_t)random_below(random, shape_count(graph_shape(g, x)));
    return graph_gather(g, x, shape, 1, sources);
}

static Value random_conv(Graph *g, const char *name, Value image, Random *random) {
    static const size_t sizes[] = {1, 3, 3, 5};
    size_t size = sizes[random_below(random, G_N_ELEMENTS(sizes))];
    return graph_conv(g, name, image, 1 + random_below(random, 70), size);
}

/* A matrix that is far from singular, but whose largest elements are off its diagonal. */
static Value random_system(Graph *g, Value x, Random *random) {
    enum { MOST = 6 };
    size_t size = 1 + random_below(random, MOST);
    int32_t sources[MOST * MOST];
    for (size_t i = 0; i < size * size; i++)
        sources[i] = (int32_t)(i + ((i / size + 1) % size == i % size ? size * size : 0));
    Value small = graph_tanh(g, graph_linear(g, "matrix", graph_last_step(g, x), size * size));
    Value a = graph_gather(g, graph_concat(g, small, graph_affine(g, small, 1, MOST + 1)), SHAPE(size, size),
                           1, sources);
    return graph_solve(g, a, graph_linear(g, "load", graph_step(g, x, 0), size));
}

/* Applies the op to the inputs, which are both [steps, width]. */
static Value build(Graph *g, Op op, Value x, Value y, Random *random) {
    size_t width = shape_width(graph_shape(g, x));
    size_t part = random_below(random, width);
    switch (op) {
    case OP_INPUT:
        return y;
    case OP_PARAMETER:
        return graph_linear_with(g, x, graph_parameter(g, "unbiased", SHAPE(part + 1, width), 0.2f),
                                 NO_VALUE);
    case OP_REPEAT:
        return graph_multiply(g, x, graph_repeat(g, graph_parameter(g, "gains", graph_shape(g, x), 1)));
    case OP_SOLVE:
        return random_system(g, x, random);
    case OP_LINEAR:
        return graph_linear(g, "linear", x, 1 + random_below(random, 200));
    case OP_LSTM:
        return graph_lstm(g, "lstm", x, 1 + random_below(random, 70), 1 + random_below(random, 3));
    case OP_CONV:
        x = random_conv(g, "first", image_from(g, x, random), random);
        /* Of the same size as its operand, whose memory it must not take. */
        x = graph_relu(g, graph_conv(g, "rectified", x, shape_width(graph_shape(g, x)), 3));
        return random_conv(g, "last", x, random);
    case OP_MAX_POOL:
        return graph_max_pool(g, image_from(g, x, random));
    case OP_GATHER:
        return graph_upsample(g, image_from(g, x, random));
    case OP_LOOKUP:
        return graph_lookup(g, x, -1, 1.5f, (const float[]){0.5f, -1, 0, 2, 2.5f}, 5);
    case OP_STEP:
        return graph_step(g, x, random_below(random, graph_shape(g, x).sizes[0]));
    case OP_SLICE:
        return graph_slice(g, x, part, 1 + random_below(random, width - part));
    case OP_CONCAT:
        return graph_concat(g, graph_slice(g, x, 0, part + 1), y);
    case OP_ADD:
        return graph_add(g, x, y);
    case OP_MULTIPLY:
        return graph_multiply(g, x, y);
    case OP_AFFINE:
        return graph_affine(g, x, -1.5f, 0.25f);
    case OP_RELU:
        return graph_relu(g, x);
    case OP_SIGMOID:
        return graph_sigmoid(g, graph_affine(g, x, 30, 0));
    case OP_TANH:
        return graph_tanh(g, graph_multiply(g, x, graph_affine(g, y, 20, 0)));
    case OP_SILU:
        return graph_silu(g, graph_affine(g, x, 10, 0));
    case OP_SOFTMAX:
        return graph_softmax(g, graph_affine(g, x, 20, 0));
    case OP_DROPOUT:
        return graph_dropout(g, x, 0.5f);
    case OP_CROSS_ENTROPY:
        return graph_cross_entropy(g, x, graph_softmax(g, y));
    case OP_SMOOTH_L1:
        return graph_smooth_l1(g, x, y);
    case OP_COUNT:
        break;
    }
    return NO_VALUE;
}

typedef struct {
    Graph *graph;
    Value x, y;
    size_t samples;
    float *inputs[2];
} Trial;

static Trial trial_new(Random *random) {
    Shape shape = SHAPE(1 + random_below(random, 9), 1 + random_below(random, 50));
    Trial trial = {.graph = graph_new(), .samples = 1 + random_below(random, 14)};
    trial.x = graph_input(trial.graph, "x", shape);
    trial.y = graph_input(trial.graph, "y", shape);
    for (size_t i = 0; i < 2; i++) {
        trial.inputs[i] = g_new(float, trial.samples *shape_count(shape));
        fill_normal(trial.inputs[i], trial.samples * shape_count(shape), random);
    }
    return trial;
}

static void trial_clear(Trial *trial) {
    graph_free(trial->graph);
    g_free(trial->inputs[0]);
    g_free(trial->inputs[1]);
}

static void check_agreement(const Trial *trial, Value output, Random *random) {
    assert_succeeds(graph_check(trial->graph, &error));
    const float *const *inputs = (const float *const *)trial->inputs;
    g_autoptr(Tensors) weights = graph_initial_weights(trial->graph, random);
    size_t count = trial->samples * shape_count(graph_shape(trial->graph, output));
    g_autofree float *expected = g_new(float, count);
    g_autoptr(TorchSession) session =
        torch_session_new(&(TorchPlan){trial->graph, weights, output, .stock_layers = true}, nullptr);
    assert_succeeds(torch_run(session, inputs, trial->samples, expected, &error));
    for (size_t set = 0; kernels_available(set); set++) {
        Network network = {trial->graph, weights, kernels_available(set), output};
        g_autoptr(Runtime) runtime = runtime_new(&network, NO_VALUE, trial->samples + 1);
        assert_all_near(runtime_run(runtime, inputs, trial->samples), expected, count, 2e-5);
    }
}

static void both_executors_agree_on_every_op(void **) {
    Random random = random_seeded(1);
    for (Op op = 0; op < OP_COUNT; op++)
        for (size_t i = 0; i < TRIALS; i++) {
            Trial trial = trial_new(&random);
            check_agreement(&trial, build(trial.graph, op, trial.x, trial.y, &random), &random);
            trial_clear(&trial);
        }
}

static void both_executors_agree_on_every_classifier(void **) {
    Classifier *const classifiers[] = {lstm_mlp, gru_mlp, rnn_mlp, plain_lstm};
    Random random = random_seeded(2);
    for (size_t i = 0; i < G_N_ELEMENTS(classifiers); i++) {
        Trial trial = trial_new(&random);
        check_agreement(&trial, classifiers[i](trial.graph, trial.x, &(ClassifierSizes){21, 2, 17, 3}),
                        &random);
        trial_clear(&trial);
    }
}

static Tensors *gradients_of(const Trial *trial, const Tensors *weights, Value loss, bool stock_layers) {
    Tensors *gradients = tensors_copy(weights);
    float value = 0;
    g_autoptr(TorchSession) session =
        torch_session_new(&(TorchPlan){trial->graph, weights, loss, .stock_layers = stock_layers}, nullptr);
    g_autoptr(TorchBatch) batch =
        torch_batch_new(session, (const float *const *)trial->inputs, trial->samples, nullptr);
    /* Twice, to show that gradients do not pile up. */
    for (int pass = 0; pass < (stock_layers ? 1 : 2); pass++)
        assert_succeeds(torch_differentiate(session, batch, &value, &error));
    assert_succeeds(torch_read_gradients(session, gradients, &error));
    return gradients;
}

static void our_lstm_and_convolution_have_the_gradients_of_libtorchs_own(void **) {
    Random random = random_seeded(3);
    for (size_t i = 0; i < 2 * (size_t)TRIALS; i++) {
        g_setenv("WELDLOOP_KERNELS",
                 (kernels_available(i % 3) ? kernels_available(i % 3) : kernels_available(0))->name, TRUE);
        Trial trial = trial_new(&random);
        Graph *g = trial.graph;
        Value hidden = build(g, i < TRIALS ? OP_LSTM : OP_CONV, trial.x, trial.y, &random);
        Value guess = graph_linear(g, "out", hidden, shape_width(graph_shape(g, trial.y)));
        Value target = i < TRIALS ? trial.y : graph_affine(g, guess, 0, 0.25f);
        Value loss = graph_affine(g, graph_smooth_l1(g, guess, target), i < TRIALS ? 1000 : 100, 0);
        g_autoptr(Tensors) weights = graph_initial_weights(g, &random);
        g_autoptr(Tensors) expected = gradients_of(&trial, weights, loss, true);
        g_autoptr(Tensors) found = gradients_of(&trial, weights, loss, false);
        for (size_t t = 0; t < tensors_count(weights); t++)
            assert_all_near(tensors_at(found, t)->data, tensors_at(expected, t)->data,
                            shape_count(tensors_at(weights, t)->shape), 1e-4);
        trial_clear(&trial);
    }
    g_unsetenv("WELDLOOP_KERNELS");
}

static void check_pixels(Graph *g, Value output, const float *image, const float *expected, size_t count) {
    g_autoptr(Tensors) none = tensors_new();
    g_autoptr(Runtime) runtime = runtime_new(&(Network){g, none, kernels_chosen(), output}, NO_VALUE, 1);
    assert_int_equal(shape_count(graph_shape(g, output)), count);
    assert_all_near(runtime_run(runtime, &image, 1), expected, count, 0);
}

static void pixels_move_where_they_should(void **) {
    static const float image[] = {1, 2, 3, 4, 5, 6};
    g_autoptr(Graph) g = graph_new();
    Value x = graph_input(g, "x", SHAPE(2, 3, 1));
    check_pixels(g, graph_neighbours(g, x, 0, 1), image, (const float[]){2, 3, 3, 5, 6, 6}, 6);
    check_pixels(g, graph_neighbours(g, x, -1, 0), image, (const float[]){1, 2, 3, 1, 2, 3}, 6);
    check_pixels(g, graph_patches(g, x, 2), image, (const float[]){1, 2, 4, 5, 3, 3, 6, 6}, 8);
    check_pixels(g, graph_unpatch(g, graph_patches(g, x, 2), 2, SHAPE(2, 3, 1)), image, image, 6);
    check_pixels(g, graph_max_pool(g, graph_upsample(g, x)), image, image, 6);
}

static void the_first_mistake_in_a_graph_sticks(void **) {
    g_autoptr(Graph) g = graph_new();
    Value x = graph_input(g, "x", SHAPE(4));
    Value wrong = graph_add(g, x, graph_input(g, "y", SHAPE(5)));
    assert_int_equal(graph_lstm(g, "lstm", graph_relu(g, wrong), 8, 2), NO_VALUE);
    assert_fails(graph_check(g, &error), "both operands have one shape");
}

static void an_unknown_device_is_an_error_and_not_an_exception(void **) {
    assert_fails(torch_choose_device("abacus", &error), "abacus");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_executors_agree_on_every_op),
        cmocka_unit_test(both_executors_agree_on_every_classifier),
        cmocka_unit_test(our_lstm_and_convolution_have_the_gradients_of_libtorchs_own),
        cmocka_unit_test(pixels_move_where_they_should),
        cmocka_unit_test(the_first_mistake_in_a_graph_sticks),
        cmocka_unit_test(an_unknown_device_is_an_error_and_not_an_exception),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
