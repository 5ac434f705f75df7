#include "common/models/classifiers.h"
#include "common/runtime/stream.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

enum { FRAMES = 60, CLASSES = 3 };

static void check_stream(Classifier *classifier, size_t window, size_t features, const ClassifierSizes *sizes,
                         Random *random) {
    g_autoptr(Graph) g = graph_new();
    Value output = classifier(g, graph_input(g, "window", SHAPE(window, features)), sizes);
    g_autoptr(Tensors) weights = graph_initial_weights(g, random);
    /* Larger than at the start of training, so that the oldest frames still move the output. */
    for (size_t t = 0; t < tensors_count(weights); t++)
        for (size_t i = 0; i < shape_count(tensors_at(weights, t)->shape); i++)
            tensors_at(weights, t)->data[i] *= 3;
    g_autofree float *frames = g_new(float, FRAMES *features);
    fill_normal(frames, FRAMES * features, random);

    for (size_t set = 0; kernels_available(set); set++) {
        Network network = {g, weights, kernels_available(set), output};
        g_autoptr(Runtime) plain = runtime_new(&network, NO_VALUE, 1);
        g_autoptr(Stream) stream = stream_new(&network);
        float at_once[FRAMES][CLASSES];
        stream_run_all(&network, frames, FRAMES, *at_once);
        for (size_t i = 0; i < FRAMES; i++) {
            const float *found = stream_push(stream, frames + i * features);
            assert_int_equal(found != nullptr, i + 1 >= window);
            if (found) {
                const float *start = frames + (i + 1 - window) * features;
                assert_all_near(found, runtime_run(plain, &start, 1), CLASSES, 1e-4);
                assert_memory_equal(found, at_once[i], sizeof *at_once);
            }
            if (random_chance(random, 0.5))
                stream_advance(stream);
        }
    }
}

static void streaming_equals_the_plain_window(void **) {
    Random random = random_seeded(1);
    check_stream(lstm_mlp, 20, 18, &(ClassifierSizes){64, 4, 128, CLASSES}, &random);
    check_stream(lstm_mlp, 1, 1, &(ClassifierSizes){1, 1, 1, CLASSES}, &random);
    for (size_t i = 0; i < 20; i++) {
        ClassifierSizes sizes = {1 + random_below(&random, 70), 1 + random_below(&random, 4), 20, CLASSES};
        size_t window = 1 + random_below(&random, 30);
        check_stream(i % 2 ? lstm_mlp : plain_lstm, window, 1 + random_below(&random, 30), &sizes, &random);
    }
}

static void a_network_without_lstm_layers_streams_too(void **) {
    Random random = random_seeded(2);
    check_stream(gru_mlp, 7, 5, &(ClassifierSizes){9, 2, 11, CLASSES}, &random);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streaming_equals_the_plain_window),
        cmocka_unit_test(a_network_without_lstm_layers_streams_too),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
