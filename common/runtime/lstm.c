#include "common/runtime/lstm.h"

#include <glib.h>

LstmLayer lstm_layer_new(const LstmWeights *weights) {
    size_t gates = 4 * weights->hidden;
    LstmLayer layer = {
        .hidden = weights->hidden,
        .input = packed_new(strided_transposed(weights->weight_ih, weights->inputs), weights->inputs, gates),
        .recurrent =
            packed_new(strided_transposed(weights->weight_hh, weights->hidden), weights->hidden, gates),
        .bias = g_new(float, gates),
    };
    for (size_t i = 0; i < gates; i++)
        layer.bias[i] = weights->bias_ih[i] + weights->bias_hh[i];
    return layer;
}

void lstm_layer_clear(LstmLayer *layer) {
    packed_clear(&layer->input);
    packed_clear(&layer->recurrent);
    g_clear_pointer(&layer->bias, g_free);
}

static LstmStep step_of(const LstmPass *pass, size_t hidden, size_t step) {
    size_t state = pass->rows * hidden;
    return (LstmStep){
        .rows = pass->rows,
        .hidden = hidden,
        .gates = pass->gates + (pass->keep_gates ? step * 4 * state : 0),
        .cell_before = pass->cells + step * state,
        .cell = pass->cells + (step + 1) * state,
        .output = pass->outputs + step * state,
    };
}

void lstm_forward(const Kernels *kernels, const LstmLayer *layer, const LstmPass *pass) {
    const size_t rows = pass->rows;
    const size_t hidden = layer->hidden;
    const size_t inputs = layer->input.depth;
    memset(pass->cells, 0, rows * hidden * sizeof(float));
    for (size_t t = 0; t < pass->steps; t++) {
        LstmStep step = step_of(pass, hidden, t);
        Strided x = strided_rows(pass->x + t * rows * inputs, inputs);
        kernels->multiply(&(Product){rows, x, &layer->input, layer->bias, 0, step.gates, 4 * hidden});
        if (t > 0)
            kernels->multiply(&(Product){rows, strided_rows(step.output - rows * hidden, hidden),
                                         &layer->recurrent, step.gates, 4 * hidden, step.gates, 4 * hidden});
        kernels->lstm_step(&step);
    }
}

/* Adds one step's share of a weight's gradient, while its gates are still in cache. `room` fits `x`. */
static void add_weight_gradient(const Kernels *kernels, const LstmStep *step, const float *x,
                                const Packed *room, float *gradient) {
    const size_t width = 4 * step->hidden;
    packed_fill(room, strided_rows(x, room->columns));
    kernels->multiply(&(Product){width, strided_transposed(step->gates, width), room, gradient, room->columns,
                                 gradient, room->columns});
}

void lstm_backward(const Kernels *kernels, const LstmWeights *weights, const LstmPass *pass,
                   const LstmGradients *gradients) {
    const size_t rows = pass->rows;
    const size_t hidden = weights->hidden;
    const size_t inputs = weights->inputs;
    const size_t width = 4 * hidden;
    Packed to_input = packed_new(strided_rows(weights->weight_ih, inputs), width, inputs);
    Packed to_output = packed_new(strided_rows(weights->weight_hh, hidden), width, hidden);
    Packed x = packed_new(strided_rows(pass->x, inputs), rows, inputs);
    Packed before = packed_new(strided_rows(pass->outputs, hidden), rows, hidden);
    g_autofree float *cell_gradient = g_new0(float, rows *hidden);
    g_autofree float *output_gradient = g_new(float, rows *hidden);
    memcpy(output_gradient, gradients->outputs + (pass->steps - 1) * rows * hidden,
           rows * hidden * sizeof(float));
    memset(gradients->weight_ih, 0, inputs * width * sizeof(float));
    memset(gradients->weight_hh, 0, hidden * width * sizeof(float));
    memset(gradients->bias, 0, width * sizeof(float));

    for (size_t t = pass->steps; t-- > 0;) {
        LstmStep step = step_of(pass, hidden, t);
        kernels->lstm_step_back(&step, output_gradient, cell_gradient);
        Strided gates = strided_rows(step.gates, width);
        if (t > 0)
            kernels->multiply(&(Product){rows, gates, &to_output,
                                         gradients->outputs + (t - 1) * rows * hidden, hidden,
                                         output_gradient, hidden});
        if (gradients->x)
            kernels->multiply(
                &(Product){rows, gates, &to_input, nullptr, 0, gradients->x + t * rows * inputs, inputs});
        add_weight_gradient(kernels, &step, pass->x + t * rows * inputs, &x, gradients->weight_ih);
        if (t > 0)
            add_weight_gradient(kernels, &step, step.output - rows * hidden, &before, gradients->weight_hh);
        for (size_t row = 0; row < rows; row++)
            kernels->add(gradients->bias, step.gates + row * width, gradients->bias, width);
    }
    packed_clear(&to_input);
    packed_clear(&to_output);
    packed_clear(&x);
    packed_clear(&before);
}
