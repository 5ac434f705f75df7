/* One LSTM layer over whole sequences, forward and backward. Arrays are time-major: [step][row][width]. */
#pragma once

#include "common/kernels/kernels.h"

/* In PyTorch's layout: [4 * hidden][inputs], [4 * hidden][hidden], and two of [4 * hidden]. */
typedef struct {
    size_t inputs;
    size_t hidden;
    const float *weight_ih;
    const float *weight_hh;
    const float *bias_ih;
    const float *bias_hh;
} LstmWeights;

/* The same, ready for the kernels. */
typedef struct {
    size_t hidden;
    Packed input;
    Packed recurrent;
    float *bias;
} LstmLayer;

LstmLayer lstm_layer_new(const LstmWeights *weights);
void lstm_layer_clear(LstmLayer *layer);

typedef struct {
    size_t steps;
    size_t rows;
    const float *x;
    float *outputs;
    float *cells;    /* steps + 1: the zero state comes first */
    float *gates;    /* one step of [row][4 * hidden] as scratch, or all steps with keep_gates */
    bool keep_gates; /* which lstm_backward() needs */
} LstmPass;

/* Never allocates. */
void lstm_forward(const Kernels *kernels, const LstmLayer *layer, const LstmPass *pass);

typedef struct {
    const float *outputs; /* given */
    float *x;             /* NULL if not wanted */
    float *weight_ih;
    float *weight_hh;
    float *bias; /* of either bias */
} LstmGradients;

/* Uses up the pass's gates. */
void lstm_backward(const Kernels *kernels, const LstmWeights *weights, const LstmPass *pass,
                   const LstmGradients *gradients);
