#include "common/runtime/ops.h"

#include "common/runtime/solve.h"

#include <math.h>

static size_t row_count(const Call *call) {
    return call->count / shape_width(call->node->shape);
}

static void copy_rows(const Call *call, float *to, size_t to_stride, const float *from, size_t from_stride,
                      size_t rows, size_t width) {
    call->kernels->copy_rows(&(RowCopy){rows, width, from, from_stride, to, to_stride});
}

static void run_repeat(const Call *call) {
    size_t size = shape_count(call->first);
    copy_rows(call, call->out, size, call->in[0], 0, call->samples, size);
}

static void run_solve(const Call *call) {
    solve_systems(call->samples, shape_width(call->first), call->in[0], call->in[1], call->out);
}

static void run_linear(const Call *call) {
    const Packed *weight = &call->layer->linear;
    call->kernels->multiply(&(Product){row_count(call), strided_rows(call->in[0], weight->depth), weight,
                                       call->in[2], 0, call->out, weight->columns});
}

static void run_lstm(const Call *call) {
    const size_t rows = call->samples;
    const size_t steps = call->first.sizes[0];
    const size_t inputs = call->first.sizes[1];
    const size_t hidden = call->layer->lstm.hidden;
    float *x = call->scratch;
    LstmPass pass = {.steps = steps, .rows = rows, .x = x, .outputs = x + steps * rows * inputs};
    pass.cells = pass.outputs + steps * rows * hidden;
    pass.gates = pass.cells + (steps + 1) * rows * hidden;
    for (size_t t = 0; t < steps; t++)
        copy_rows(call, x + t * rows * inputs, inputs, call->in[0] + t * inputs, steps * inputs, rows,
                  inputs);
    lstm_forward(call->kernels, &call->layer->lstm, &pass);
    for (size_t t = 0; t < steps; t++)
        copy_rows(call, call->out + t * hidden, steps * hidden, pass.outputs + t * rows * hidden, hidden,
                  rows, hidden);
}

static Images images_of(Shape shape, size_t count) {
    return (Images){count, shape.sizes[0], shape.sizes[1]};
}

static void run_conv(const Call *call) {
    conv_forward(call->kernels, &call->layer->conv, images_of(call->first, call->samples), call->in[0],
                 call->out, call->rectify, call->scratch);
}

static void run_max_pool(const Call *call) {
    const Images pooled = images_of(call->node->shape, call->samples);
    const size_t channels = shape_width(call->first);
    const size_t line = call->first.sizes[1] * channels;
    float *restrict out = call->out;
    for (size_t sample = 0; sample < pooled.count; sample++)
        for (size_t row = 0; row < pooled.rows; row++) {
            const float *x = call->in[0] + sample * shape_count(call->first) + 2 * row * line;
            for (size_t column = 0; column < pooled.columns; column++, x += 2 * channels, out += channels)
                for (size_t c = 0; c < channels; c++)
                    out[c] = MAX(MAX(x[c], x[channels + c]), MAX(x[line + c], x[line + channels + c]));
        }
}

static void run_gather(const Call *call) {
    const int32_t *sources = g_bytes_get_data(call->node->table, nullptr);
    const size_t run = call->node->index;
    const size_t runs = shape_count(call->node->shape) / run;
    for (size_t sample = 0; sample < call->samples; sample++)
        call->kernels->copy_rows(&(RowCopy){runs, run, call->in[0] + sample * shape_count(call->first), run,
                                            call->out + sample * runs * run, run, sources});
}

static void run_step(const Call *call) {
    size_t width = shape_count(call->node->shape);
    copy_rows(call, call->out, width, call->in[0] + call->node->index * width, shape_count(call->first),
              call->samples, width);
}

static void run_slice(const Call *call) {
    size_t width = shape_width(call->node->shape);
    copy_rows(call, call->out, width, call->in[0] + call->node->index, shape_width(call->first),
              row_count(call), width);
}

static void run_concat(const Call *call) {
    enum { BLOCK_ROWS = 64 }; /* still in cache when their second part comes */
    const size_t width = shape_width(call->node->shape), left = shape_width(call->first),
                 right = width - left;
    if (left == right && left <= 2) {
        call->kernels->interleave(call->in[0], call->in[1], call->out, row_count(call), left);
        return;
    }
    for (size_t row = 0, rows = row_count(call); row < rows; row += BLOCK_ROWS) {
        const size_t count = MIN(BLOCK_ROWS, rows - row);
        copy_rows(call, call->out + row * width, width, call->in[0] + row * left, left, count, left);
        copy_rows(call, call->out + row * width + left, width, call->in[1] + row * right, right, count,
                  right);
    }
}

static void run_add(const Call *call) {
    call->kernels->add(call->in[0], call->in[1], call->out, call->count);
}

static void run_multiply(const Call *call) {
    call->kernels->times(call->in[0], call->in[1], call->out, call->count);
}

static void run_affine(const Call *call) {
    call->kernels->affine(call->in[0], call->node->scale, call->node->shift, call->out, call->count);
}

static void run_lookup(const Call *call) {
    size_t bytes = 0;
    const float *values = g_bytes_get_data(call->node->table, &bytes);
    const size_t last_span = bytes / sizeof(float) - 2;
    for (size_t i = 0; i < call->count; i++) {
        float position = call->in[0][i] * call->node->scale + call->node->shift;
        int span = position > 0 ? (int)MIN(position, (float)last_span) : 0;
        call->out[i] = values[span] + (position - (float)span) * (values[span + 1] - values[span]);
    }
}

static void run_relu(const Call *call) {
    call->kernels->relu(call->in[0], call->out, call->count);
}

static void run_sigmoid(const Call *call) {
    call->kernels->sigmoid(call->in[0], call->out, call->count);
}

static void run_tanh(const Call *call) {
    call->kernels->tanh(call->in[0], call->out, call->count);
}

static void run_silu(const Call *call) {
    call->kernels->silu(call->in[0], call->out, call->count);
}

static void run_dropout(const Call *call) {
    memcpy(call->out, call->in[0], call->count * sizeof(float));
}

static float largest_of(const float *x, size_t count) {
    float largest = x[0];
    for (size_t i = 1; i < count; i++)
        largest = MAX(largest, x[i]);
    return largest;
}

static float log_sum_exp(const float *x, size_t count) {
    float largest = largest_of(x, count);
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += expf(x[i] - largest);
    return largest + logf(sum);
}

static void run_softmax(const Call *call) {
    const size_t width = shape_width(call->first);
    float *out = call->out;
    for (size_t row = 0; row < call->count; row += width) {
        float largest = largest_of(call->in[0] + row, width);
        for (size_t i = row; i < row + width; i++)
            out[i] = call->in[0][i] - largest;
    }
    call->kernels->exp(out, out, call->count);
    for (size_t row = 0; row < call->count; row += width) {
        float sum = 0;
        for (size_t i = row; i < row + width; i++)
            sum += out[i];
        for (size_t i = row; i < row + width; i++)
            out[i] /= sum;
    }
}

static void run_cross_entropy(const Call *call) {
    size_t width = shape_width(call->first);
    size_t size = shape_count(call->first);
    for (size_t sample = 0; sample < call->samples; sample++) {
        double loss = 0;
        for (size_t row = sample * size; row < (sample + 1) * size; row += width) {
            float total = log_sum_exp(call->in[0] + row, width);
            for (size_t i = row; i < row + width; i++)
                loss += call->in[1][i] * (total - call->in[0][i]);
        }
        call->out[sample] = (float)(loss * (double)width / (double)size);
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
        call->out[sample] = loss / (float)size;
    }
}

static void (*const runners[OP_COUNT])(const Call *call) = {
    [OP_LINEAR] = run_linear,       [OP_LSTM] = run_lstm,       [OP_STEP] = run_step,
    [OP_SLICE] = run_slice,         [OP_CONCAT] = run_concat,   [OP_ADD] = run_add,
    [OP_MULTIPLY] = run_multiply,   [OP_AFFINE] = run_affine,   [OP_RELU] = run_relu,
    [OP_SIGMOID] = run_sigmoid,     [OP_TANH] = run_tanh,       [OP_SILU] = run_silu,
    [OP_SOFTMAX] = run_softmax,     [OP_DROPOUT] = run_dropout, [OP_CROSS_ENTROPY] = run_cross_entropy,
    [OP_SMOOTH_L1] = run_smooth_l1, [OP_CONV] = run_conv,       [OP_MAX_POOL] = run_max_pool,
    [OP_GATHER] = run_gather,       [OP_LOOKUP] = run_lookup,   [OP_REPEAT] = run_repeat,
    [OP_SOLVE] = run_solve,
};

bool op_runs_in_place(Op op) {
    return op == OP_ADD || op == OP_MULTIPLY || op == OP_AFFINE || op == OP_RELU || op == OP_SIGMOID ||
           op == OP_TANH || op == OP_SILU;
}

void call_run(const Call *call) {
    runners[call->node->op](call);
}

size_t call_scratch_size(const Call *call) {
    if (call->node->op == OP_CONV)
        return conv_scratch_size(&call->layer->conv, images_of(call->first, call->samples));
    if (call->node->op == OP_LSTM)
        return call->samples *
               (shape_count(call->first) + (2 * call->first.sizes[0] + 1 + 4) * call->layer->lstm.hidden);
    return 0;
}
