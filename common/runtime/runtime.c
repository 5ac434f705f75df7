#include "common/runtime/runtime.h"

#include <math.h>

/* A node that is computed, with all that it needs. */
typedef struct {
    const Node *node;
    Value value;
    size_t size; /* of one sample's result */
    float *out;
    Packed weight;
    LstmLayer lstm;
    float *scratch;
} Step;

struct Runtime {
    Network network;
    Value given;
    GArray *steps;
    const float **values; /* by Value */
};

typedef struct {
    const Kernels *kernels;
    const Step *step;
    size_t samples;
    size_t count; /* of the result, over all samples */
    const float *in[MAX_OPERANDS];
    Shape first; /* the first operand's */
} Call;

static size_t row_count(const Call *call) {
    return call->count / shape_width(call->step->node->shape);
}

static void copy_rows(float *to, size_t to_stride, const float *from, size_t from_stride, size_t rows,
                      size_t width) {
    for (size_t row = 0; row < rows; row++)
        memcpy(to + row * to_stride, from + row * from_stride, width * sizeof(float));
}

static void run_linear(const Call *call) {
    const Packed *weight = &call->step->weight;
    call->kernels->multiply(&(Product){row_count(call), strided_rows(call->in[0], weight->depth), weight,
                                       call->in[2], 0, call->step->out, weight->columns});
}

static size_t lstm_scratch_size(Shape x, size_t hidden) {
    return shape_count(x) + (2 * x.sizes[0] + 1 + 4) * hidden;
}

static void run_lstm(const Call *call) {
    const size_t rows = call->samples;
    const size_t steps = call->first.sizes[0];
    const size_t inputs = call->first.sizes[1];
    const size_t hidden = call->step->lstm.hidden;
    float *x = call->step->scratch;
    LstmPass pass = {.steps = steps, .rows = rows, .x = x, .outputs = x + steps * rows * inputs};
    pass.cells = pass.outputs + steps * rows * hidden;
    pass.gates = pass.cells + (steps + 1) * rows * hidden;
    for (size_t t = 0; t < steps; t++)
        copy_rows(x + t * rows * inputs, inputs, call->in[0] + t * inputs, steps * inputs, rows, inputs);
    lstm_forward(call->kernels, &call->step->lstm, &pass);
    for (size_t t = 0; t < steps; t++)
        copy_rows(call->step->out + t * hidden, steps * hidden, pass.outputs + t * rows * hidden, hidden,
                  rows, hidden);
}

static void run_step(const Call *call) {
    size_t width = call->step->size;
    copy_rows(call->step->out, width, call->in[0] + call->step->node->index * width, shape_count(call->first),
              call->samples, width);
}

static void run_slice(const Call *call) {
    size_t width = shape_width(call->step->node->shape);
    copy_rows(call->step->out, width, call->in[0] + call->step->node->index, shape_width(call->first),
              row_count(call), width);
}

static void run_concat(const Call *call) {
    size_t width = shape_width(call->step->node->shape);
    size_t left = shape_width(call->first);
    copy_rows(call->step->out, width, call->in[0], left, row_count(call), left);
    copy_rows(call->step->out + left, width, call->in[1], width - left, row_count(call), width - left);
}

static void run_add(const Call *call) {
    for (size_t i = 0; i < call->count; i++)
        call->step->out[i] = call->in[0][i] + call->in[1][i];
}

static void run_multiply(const Call *call) {
    for (size_t i = 0; i < call->count; i++)
        call->step->out[i] = call->in[0][i] * call->in[1][i];
}

static void run_affine(const Call *call) {
    for (size_t i = 0; i < call->count; i++)
        call->step->out[i] = call->in[0][i] * call->step->node->scale + call->step->node->shift;
}

static void run_relu(const Call *call) {
    call->kernels->relu(call->in[0], call->step->out, call->count);
}

static void run_sigmoid(const Call *call) {
    call->kernels->sigmoid(call->in[0], call->step->out, call->count);
}

static void run_tanh(const Call *call) {
    call->kernels->tanh(call->in[0], call->step->out, call->count);
}

static void run_silu(const Call *call) {
    call->kernels->silu(call->in[0], call->step->out, call->count);
}

static void run_dropout(const Call *call) {
    memcpy(call->step->out, call->in[0], call->count * sizeof(float));
}

static float log_sum_exp(const float *x, size_t count) {
    float largest = x[0];
    for (size_t i = 1; i < count; i++)
        largest = MAX(largest, x[i]);
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += expf(x[i] - largest);
    return largest + logf(sum);
}

static void run_softmax(const Call *call) {
    size_t width = shape_width(call->first);
    for (size_t row = 0; row < call->count; row += width) {
        float total = log_sum_exp(call->in[0] + row, width);
        for (size_t i = row; i < row + width; i++)
            call->step->out[i] = expf(call->in[0][i] - total);
    }
}

static void run_cross_entropy(const Call *call) {
    size_t width = shape_width(call->first);
    for (size_t sample = 0; sample < call->samples; sample++) {
        float total = log_sum_exp(call->in[0] + sample * width, width);
        float loss = 0;
        for (size_t i = sample * width; i < (sample + 1) * width; i++)
            loss += call->in[1][i] * (total - call->in[0][i]);
        call->step->out[sample] = loss;
    }
}

static void run_smooth_l1(const Call *call) {
    size_t size = shape_count(call->first);
    for (size_t sample = 0; sample < call->samples; sample++) {
        float loss = 0;
        for (size_t i = sample * size; i < (sample + 1) * size; i++) {
            float distance = fabsf(call->in[0][i] - call->in[1][i]);
            loss += distance < 1 ? distance * distance / 2 : distance - 0.5f;
        }
        call->step->out[sample] = loss / (float)size;
    }
}

static void (*const runners[OP_COUNT])(const Call *call) = {
    [OP_LINEAR] = run_linear,       [OP_LSTM] = run_lstm,       [OP_STEP] = run_step,
    [OP_SLICE] = run_slice,         [OP_CONCAT] = run_concat,   [OP_ADD] = run_add,
    [OP_MULTIPLY] = run_multiply,   [OP_AFFINE] = run_affine,   [OP_RELU] = run_relu,
    [OP_SIGMOID] = run_sigmoid,     [OP_TANH] = run_tanh,       [OP_SILU] = run_silu,
    [OP_SOFTMAX] = run_softmax,     [OP_DROPOUT] = run_dropout, [OP_CROSS_ENTROPY] = run_cross_entropy,
    [OP_SMOOTH_L1] = run_smooth_l1,
};

static const float *parameter(const Network *network, Value value) {
    return tensors_find(network->weights, graph_node(network->graph, value)->name)->data;
}

LstmWeights network_lstm_weights(const Network *network, const Node *node) {
    return (LstmWeights){
        .inputs = shape_width(graph_shape(network->graph, node->operands[0])),
        .hidden = shape_width(node->shape),
        .weight_ih = parameter(network, node->operands[1]),
        .weight_hh = parameter(network, node->operands[2]),
        .bias_ih = parameter(network, node->operands[3]),
        .bias_hh = parameter(network, node->operands[4]),
    };
}

static Step plan_step(const Network *network, Value value, size_t most_samples) {
    const Node *node = graph_node(network->graph, value);
    Shape first = graph_shape(network->graph, node->operands[0]);
    Step step = {.node = node, .value = value, .size = shape_count(node->shape)};
    step.out = g_new0(float, most_samples *step.size);
    if (node->op == OP_LINEAR) {
        Strided weight = strided_transposed(parameter(network, node->operands[1]), shape_width(first));
        step.weight = packed_new(weight, shape_width(first), shape_width(node->shape));
    } else if (node->op == OP_LSTM) {
        LstmWeights weights = network_lstm_weights(network, node);
        step.lstm = lstm_layer_new(&weights);
        step.scratch = g_new(float, most_samples *lstm_scratch_size(first, weights.hidden));
    }
    return step;
}

static void step_clear(void *pointer) {
    Step *step = pointer;
    g_free(step->out);
    g_free(step->scratch);
    packed_clear(&step->weight);
    lstm_layer_clear(&step->lstm);
}

Runtime *runtime_new(const Network *network, Value given, size_t most_samples) {
    Runtime *runtime = g_new(Runtime, 1);
    *runtime = (Runtime){*network, given, g_array_new(FALSE, FALSE, sizeof(Step)),
                         g_new0(const float *, graph_size(network->graph))};
    g_array_set_clear_func(runtime->steps, step_clear);
    g_autofree bool *needed = graph_needed(network->graph, network->output, given);
    for (Value value = 0; value <= network->output; value++) {
        const Node *node = graph_node(network->graph, value);
        if (!needed[value] || value == given)
            continue;
        if (node->op == OP_PARAMETER) {
            runtime->values[value] = parameter(network, value);
            continue;
        }
        Step step =
            node->op == OP_INPUT ? (Step){node, value, .size = 0} : plan_step(network, value, most_samples);
        runtime->values[value] = step.out;
        g_array_append_val(runtime->steps, step);
    }
    return runtime;
}

void runtime_free(Runtime *runtime) {
    if (!runtime)
        return;
    g_array_unref(runtime->steps);
    g_free(runtime->values);
    g_free(runtime);
}

const float *runtime_run(Runtime *runtime, const float *const *inputs, size_t samples) {
    if (runtime->given != NO_VALUE)
        runtime->values[runtime->given] = inputs[0];
    for (size_t i = 0; i < runtime->steps->len; i++) {
        const Step *step = &g_array_index(runtime->steps, Step, i);
        const Node *node = step->node;
        if (node->op == OP_INPUT) {
            runtime->values[step->value] = inputs[node->index];
            continue;
        }
        Call call = {runtime->network.kernels, step, samples, samples * step->size,
                     .first = graph_shape(runtime->network.graph, node->operands[0])};
        for (size_t operand = 0; operand < node->operand_count; operand++)
            call.in[operand] = runtime->values[node->operands[operand]];
        runners[node->op](&call);
    }
    return runtime->values[runtime->network.output];
}

const float *runtime_value(const Runtime *runtime, Value value) {
    return runtime->values[value];
}
