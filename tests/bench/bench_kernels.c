/* How near each kernel comes to the multiply-add peak that it measures, for every instruction set that this
 * processor runs. Work is counted as the plain method's, so a Winograd convolution can pass 100%. */
#include "common/base/clock.h"
#include "common/models/classifiers.h"
#include "common/runtime/conv.h"
#include "common/runtime/stream.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

enum { SUMS = 12, ROUNDS = 20000, TRIALS = 15, TRIAL_US = 4000, BATCH = 32 };

/* Independent sums in registers. Returns the multiply-adds done. */
#define PEAK_LOOP(name, lanes, attributes)                                                                   \
    attributes static double name([[maybe_unused]] void *context) {                                          \
        typedef float Vector __attribute__((vector_size((lanes) * sizeof(float))));                          \
        static volatile Vector seed;                                                                         \
        Vector factor = seed, sums[SUMS];                                                                    \
        for (size_t i = 0; i < SUMS; i++)                                                                    \
            sums[i] = seed;                                                                                  \
        for (size_t round = 0; round < ROUNDS; round++)                                                      \
            _Pragma("GCC unroll 12") for (size_t i = 0; i < SUMS; i++) sums[i] = sums[i] * factor + factor;  \
        for (size_t i = 0; i < SUMS; i++)                                                                    \
            seed += sums[i];                                                                                 \
        return (double)ROUNDS * SUMS * (lanes);                                                              \
    }

typedef double Work(void *context);

PEAK_LOOP(peak_of_4, 4, )
#if defined(__x86_64__)
PEAK_LOOP(peak_of_8, 8, __attribute__((target("avx2,fma"))))
PEAK_LOOP(peak_of_16, 16, __attribute__((target("avx512f"))))
#endif

static Work *peak_loop([[maybe_unused]] const Kernels *kernels) {
#if defined(__x86_64__)
    if (g_str_has_prefix(kernels->name, "avx"))
        return g_str_equal(kernels->name, "avx512") ? peak_of_16 : peak_of_8;
#endif
    return peak_of_4;
}

/* Multiply-adds a microsecond, in the best trial. */
static double rate_of(Work *work, void *context) {
    double best = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        const int64_t start_us = clock_thread_us();
        double done = 0;
        while (clock_thread_us() - start_us < TRIAL_US)
            done += work(context);
        best = MAX(best, done / (double)(clock_thread_us() - start_us));
    }
    return best;
}

static float *noise(size_t count) {
    static Random random;
    float *values = floats_new(count);
    fill_normal(values, count, &random);
    for (size_t i = 0; i < count; i++)
        values[i] /= 8;
    return values;
}

typedef struct {
    size_t inputs, hidden, steps;
} LstmSize;

typedef struct {
    Stream *stream;
    const float *frame;
    LstmSize size;
} Streaming;

static double stream_frames(void *context) {
    enum { FRAMES = 10, LAYERS = 4 };
    const Streaming *s = context;
    for (size_t i = 0; i < FRAMES; i++)
        stream_push(s->stream, s->frame);
    const size_t rows = LAYERS * (s->size.steps - 1) + (LAYERS - 1) * s->size.steps;
    return (double)(FRAMES * (s->size.inputs + rows * s->size.hidden) * 4 * s->size.hidden);
}

static double stream_rate(const Kernels *kernels, LstmSize size, const float *values) {
    g_autoptr(Graph) g = graph_new();
    Value window = graph_input(g, "window", SHAPE(size.steps, size.inputs));
    Value output = lstm_mlp(g, window, &(ClassifierSizes){size.hidden, 4, 128, 3});
    g_autoptr(Tensors) weights = graph_initial_weights(g, &(Random){});
    g_autoptr(Stream) stream = stream_new(&(Network){g, weights, kernels, output});
    return rate_of(stream_frames, &(Streaming){stream, values, size});
}

typedef struct {
    const Kernels *kernels;
    LstmWeights weights;
    LstmPass pass;
    LstmGradients gradients;
} Learning;

static double learn_batch(void *context) {
    const Learning *l = context;
    LstmLayer layer = lstm_layer_new(&l->weights);
    lstm_forward(l->kernels, &layer, &l->pass);
    lstm_backward(l->kernels, &l->weights, &l->pass, &l->gradients);
    lstm_layer_clear(&layer);
    const size_t hidden = l->weights.hidden, steps = l->pass.steps;
    return (double)(3 * BATCH * (steps * l->weights.inputs + (steps - 1) * hidden) * 4 * hidden);
}

static double backward_rate(const Kernels *kernels, LstmSize size, const float *values) {
    const size_t room = (size.steps + 1) * BATCH * 4 * size.hidden;
    float *out = floats_new(7 * room);
    Learning learning = {kernels,
                         {size.hidden, size.hidden, values, values + room / 16 * 16, values, values},
                         {size.steps, BATCH, values, out, out + room, out + 2 * room, true},
                         {values, out + 3 * room, out + 4 * room, out + 5 * room, out + 6 * room}};
    double rate = rate_of(learn_batch, &learning);
    g_aligned_free(out);
    return rate;
}

typedef struct {
    size_t rows, columns, inputs, outputs, size;
} ConvSize;

typedef struct {
    const Kernels *kernels;
    ConvLayer layer;
    Images images;
    const float *x;
    float *out;
    float *scratch;
} Convolving;

static double convolve(void *context) {
    const Convolving *c = context;
    conv_forward(c->kernels, &c->layer, c->images, c->x, c->out, false, c->scratch);
    return (double)(c->images.rows * c->images.columns * c->layer.inputs * c->layer.outputs * c->layer.size *
                    c->layer.size);
}

static double conv_rate(const Kernels *kernels, ConvSize size, const float *values) {
    Convolving c = {kernels,
                    conv_layer_new(&(ConvWeights){size.inputs, size.outputs, size.size, values, values}),
                    {1, size.rows, size.columns},
                    values,
                    floats_new(size.rows * size.columns * size.outputs)};
    c.scratch = floats_new(conv_scratch_size(&c.layer, c.images));
    double rate = rate_of(convolve, &c);
    conv_layer_clear(&c.layer);
    g_aligned_free(c.out);
    g_aligned_free(c.scratch);
    return rate;
}

static void note(json_t *figures, const char *name, double share) {
    printf("  %-44s %4.0f%%\n", name, 100 * share);
    json_object_set_new(figures, name, json_real(share));
}

int main(void) {
    static const LstmSize lstms[] = {{40, 64, 20}, {7, 64, 20}, {40, 48, 20}, {40, 200, 20}, {40, 64, 50}};
    static const ConvSize convs[] = {{17, 17, 32, 64, 1}, {17, 17, 54, 32, 3}, {51, 51, 8, 8, 3},
                                     {144, 192, 8, 8, 3}, {36, 48, 64, 64, 3}, {37, 53, 23, 41, 3}};
    float *values = noise(4 << 20);
    g_autoptr(json_t) report = json_object();
    for (size_t set = 0; kernels_available(set); set++) {
        const Kernels *kernels = kernels_available(set);
        const double peak = rate_of(peak_loop(kernels), nullptr);
        json_t *figures = json_pack("{sf}", "peak_gflops", peak / 500);
        printf("%s, whose peak is %.0f GFLOP/s\n", kernels->name, peak / 500);
        for (const LstmSize *s = lstms; s < lstms + G_N_ELEMENTS(lstms); s++)
            note(figures, format("stream, %zu inputs, %zu units, window %zu", s->inputs, s->hidden, s->steps),
                 stream_rate(kernels, *s, values) / peak);
        for (const LstmSize *s = lstms + 1; s < lstms + G_N_ELEMENTS(lstms); s++)
            note(figures, format("LSTM forward and back, %zu units, window %zu", s->hidden, s->steps),
                 backward_rate(kernels, *s, values) / peak);
        for (const ConvSize *s = convs; s < convs + G_N_ELEMENTS(convs); s++)
            note(figures,
                 format("%zux%zu convolution, %zux%zu, %zu to %zu channels", s->size, s->size, s->rows,
                        s->columns, s->inputs, s->outputs),
                 conv_rate(kernels, *s, values) / peak);
        json_object_set_new(report, kernels->name, figures);
    }
    g_aligned_free(values);
    json_print(report);
    return 0;
}
