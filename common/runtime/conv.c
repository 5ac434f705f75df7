/* 3x3 kernels go by Winograd's method. For the others: with channels last, the pixels under one row of a
 * kernel lie side by side in memory. So a row of the result is one matrix product for each row of the kernel,
 * straight from the padded image. */
#include "common/runtime/conv.h"

#include "common/runtime/conv_winograd.h"

#include <glib.h>

enum { CACHE_LINE_BYTES = 64 };

/* `tap` counts through the kernel row by row. */
static size_t weight_index(const ConvWeights *weights, size_t output, size_t input, size_t tap) {
    return (output * weights->inputs + input) * weights->size * weights->size + tap;
}

/* Reversed, the layer maps the result's gradient to that of x: channels swap roles, and the kernel turns
 * half around. */
static ConvLayer layer_new(const ConvWeights *weights, bool reversed) {
    const size_t size = weights->size;
    ConvLayer layer = {reversed ? weights->outputs : weights->inputs,
                       reversed ? weights->inputs : weights->outputs, size,
                       .bias = reversed ? nullptr : weights->bias};
    if (size == 3) {
        layer.points = winograd_points_from(weights, reversed);
        return layer;
    }
    layer.lines = g_new(Packed, size);
    g_autofree float *line = g_new(float, size *layer.inputs *layer.outputs);
    for (size_t row = 0; row < size; row++) {
        float *to = line;
        for (size_t tap = row * size; tap < (row + 1) * size; tap++)
            for (size_t in = 0; in < layer.inputs; in++)
                for (size_t out = 0; out < layer.outputs; out++)
                    *to++ = weights->weight[reversed ? weight_index(weights, in, out, size * size - 1 - tap)
                                                     : weight_index(weights, out, in, tap)];
        layer.lines[row] = packed_new(strided_rows(line, layer.outputs), size * layer.inputs, layer.outputs);
    }
    return layer;
}

ConvLayer conv_layer_new(const ConvWeights *weights) {
    return layer_new(weights, false);
}

void conv_layer_clear(ConvLayer *layer) {
    for (size_t row = 0; layer->lines && row < layer->size; row++)
        packed_clear(&layer->lines[row]);
    g_free(layer->lines);
    g_aligned_free(layer->points);
    *layer = (ConvLayer){};
}

size_t conv_scratch_size(const ConvLayer *layer, Images images) {
    if (layer->points)
        return winograd_scratch_size(layer->inputs, layer->outputs);
    return images.rows * (images.columns + layer->size - 1) * layer->inputs;
}

/* Puts `margin` floats of zeros at both ends of each line. */
static void pad_lines(float *to, const float *from, size_t lines, size_t length, size_t margin) {
    for (size_t line = 0; line < lines; line++, from += length, to += length + 2 * margin) {
        memset(to, 0, margin * sizeof(float));
        memcpy(to + margin, from, length * sizeof(float));
        memset(to + margin + length, 0, margin * sizeof(float));
    }
}

static void convolve_image(const Kernels *kernels, const ConvLayer *layer, Images images, const float *padded,
                           float *out) {
    const size_t half = layer->size / 2;
    const size_t line_length = (images.columns + 2 * half) * layer->inputs;
    /* The middle of the kernel goes first, since it alone reaches every row and so can start the sums. */
    for (size_t turn = 0; turn < layer->size; turn++) {
        size_t line = (half + turn) % layer->size;
        for (size_t row = 0; row < images.rows; row++) {
            size_t source = row + line - half;
            float *sums = out + row * images.columns * layer->outputs;
            if (source < images.rows)
                kernels->multiply(&(Product){images.columns,
                                             strided_rows(padded + source * line_length, layer->inputs),
                                             &layer->lines[line], turn ? sums : layer->bias,
                                             turn ? layer->outputs : 0, sums, layer->outputs});
        }
    }
}

static void convolve_directly(const Kernels *kernels, const ConvLayer *layer, Images images, const float *x,
                              float *out, float *scratch) {
    const size_t pixels = images.rows * images.columns;
    if (layer->size == 1) {
        kernels->multiply(&(Product){images.count * pixels, strided_rows(x, layer->inputs), layer->lines,
                                     layer->bias, 0, out, layer->outputs});
        return;
    }
    for (size_t i = 0; i < images.count; i++) {
        pad_lines(scratch, x + i * pixels * layer->inputs, images.rows, images.columns * layer->inputs,
                  layer->size / 2 * layer->inputs);
        convolve_image(kernels, layer, images, scratch, out + i * pixels * layer->outputs);
    }
}

void conv_forward(const Kernels *kernels, const ConvLayer *layer, Images images, const float *x, float *out,
                  bool rectify, float *scratch) {
    if (layer->points) {
        kernels = layer->outputs <= PANEL / 2 ? kernels->narrow : kernels;
        kernels->winograd(&(Winograd){images, layer->inputs, layer->outputs, x, layer->points, layer->bias,
                                      rectify, out, scratch});
        return;
    }
    convolve_directly(kernels, layer, images, x, out, scratch);
    if (rectify)
        kernels->relu(out, out, images.count * images.rows * images.columns * layer->outputs);
}

static float *scratch_new(size_t count) {
    return g_aligned_alloc(count, sizeof(float), CACHE_LINE_BYTES);
}

static void run_and_clear(const Kernels *kernels, ConvLayer layer, Images images, const float *x,
                          float *out) {
    float *scratch = scratch_new(conv_scratch_size(&layer, images));
    conv_forward(kernels, &layer, images, x, out, false, scratch);
    g_aligned_free(scratch);
    conv_layer_clear(&layer);
}

void conv_once(const Kernels *kernels, const ConvWeights *weights, Images images, const float *x,
               float *out) {
    run_and_clear(kernels, layer_new(weights, false), images, x, out);
}

/* Adds one image's share to `sums`, which is [tap][input][output]. With x and the gradient padded alike,
 * a tap is one fixed offset between them, and the gradient's zeros void what wraps around a line's end. */
static void add_weight_gradient(const Kernels *kernels, const ConvWeights *weights, Images images,
                                const float *x, const float *gradient, float *sums) {
    enum { BLOCK_PIXELS = 256 }; /* of both, kept in cache while the taps pass */
    const size_t half = weights->size / 2;
    const size_t width = images.columns + 2 * half;
    const size_t depth = weights->size * weights->inputs;
    for (size_t first = half, end = images.rows * width - half; first < end; first += BLOCK_PIXELS) {
        Packed right = packed_new(strided_rows(gradient + first * weights->outputs, weights->outputs),
                                  MIN(BLOCK_PIXELS, end - first), weights->outputs);
        for (size_t line = 0; line < weights->size; line++) {
            const float *left = x + (line * width + first - half) * weights->inputs;
            float *to = sums + line * depth * weights->outputs;
            kernels->multiply(&(Product){depth, strided_transposed(left, weights->inputs), &right, to,
                                         weights->outputs, to, weights->outputs});
        }
        packed_clear(&right);
    }
}

static void find_weight_gradient(const Kernels *kernels, const ConvWeights *weights, Images images,
                                 const float *x, const ConvGradients *gradients) {
    const size_t inputs = weights->inputs;
    const size_t outputs = weights->outputs;
    const size_t half = weights->size / 2;
    const size_t taps = weights->size * weights->size;
    const size_t pixels = images.rows * images.columns;
    const size_t width = images.columns + 2 * half;
    g_autofree float *padded_x = g_new0(float, (images.rows + 2 * half) * width * inputs);
    g_autofree float *padded_out = g_new(float, images.rows * width * outputs);
    g_autofree float *sums = g_new0(float, taps * inputs * outputs);
    for (size_t i = 0; i < images.count; i++) {
        pad_lines(padded_x + half * width * inputs, x + i * pixels * inputs, images.rows,
                  images.columns * inputs, half * inputs);
        pad_lines(padded_out, gradients->out + i * pixels * outputs, images.rows, images.columns * outputs,
                  half * outputs);
        add_weight_gradient(kernels, weights, images, padded_x, padded_out, sums);
    }
    for (size_t tap = 0; tap < taps; tap++)
        for (size_t in = 0; in < inputs; in++)
            for (size_t out = 0; out < outputs; out++)
                gradients->weight[weight_index(weights, out, in, tap)] =
                    sums[(tap * inputs + in) * outputs + out];
}

static void find_3x3_weight_gradient(const Kernels *kernels, const ConvWeights *weights, Images images,
                                     const float *x, const ConvGradients *gradients) {
    float *points = winograd_points_new(weights->inputs, weights->outputs);
    float *scratch = scratch_new(winograd_scratch_size(weights->inputs, weights->outputs));
    kernels->winograd_back(&(Winograd){images, weights->inputs, weights->outputs, x, points,
                                       .out = (float *)gradients->out, .scratch = scratch});
    winograd_weight_gradient(points, weights->inputs, weights->outputs, gradients->weight);
    g_aligned_free(scratch);
    g_aligned_free(points);
}

void conv_backward(const Kernels *kernels, const ConvWeights *weights, Images images, const float *x,
                   const ConvGradients *gradients) {
    if (gradients->x)
        run_and_clear(kernels, layer_new(weights, true), images, gradients->out, gradients->x);
    if (gradients->weight)
        (weights->size == 3 ? find_3x3_weight_gradient : find_weight_gradient)(kernels, weights, images, x,
                                                                               gradients);
    if (gradients->bias) {
        memset(gradients->bias, 0, weights->outputs * sizeof(float));
        for (size_t pixel = 0; pixel < images.count * images.rows * images.columns; pixel++)
            for (size_t out = 0; out < weights->outputs; out++)
                gradients->bias[out] += gradients->out[pixel * weights->outputs + out];
    }
}
