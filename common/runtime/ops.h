/* What each op computes. Only for the runtime, which plans the calls. */
#pragma once

#include "common/graph/graph.h"
#include "common/runtime/conv.h"
#include "common/runtime/lstm.h"

/* An op's weights, laid out for the kernels. The members for other ops are empty. */
typedef struct {
    Packed linear;
    LstmLayer lstm;
    ConvLayer conv;
} Layer;

typedef struct {
    const Kernels *kernels;
    const Node *node;
    Value value;
    const Layer *layer;
    size_t samples;
    size_t count; /* of the result, over all samples */
    Shape first;  /* the first operand's */
    const float *in[MAX_OPERANDS];
    float *out; /* overlaps no operand, unless the op runs in place */
    float *scratch;
    bool rectify; /* a convolution does the work of the ReLU that follows it */
} Call;

/* In floats. Needs the call's node, layer, samples and first. */
size_t call_scratch_size(const Call *call);

bool op_runs_in_place(Op op);

void call_run(const Call *call);
