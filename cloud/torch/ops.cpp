#include "cloud/torch/ops.h"

extern "C" {
#include "common/runtime/conv.h"
#include "common/runtime/lstm.h"
#include "common/runtime/solve.h"
}

#include <torch/csrc/autograd/custom_function.h>

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

float *floats(const at::Tensor &tensor) {
    return tensor.data_ptr<float>();
}

/* An LSTM layer on our kernels, several times faster than libtorch's on a CPU. x is [time, batch, in]. */
struct FusedLstm : torch::autograd::Function<FusedLstm> {
    enum Saved { X, WEIGHT_IH, WEIGHT_HH, OUTPUTS, CELLS, GATES };

    static LstmWeights weights_of(const variable_list &saved) {
        return {size_t(saved[WEIGHT_IH].size(1)),
                size_t(saved[WEIGHT_HH].size(1)),
                floats(saved[WEIGHT_IH]),
                floats(saved[WEIGHT_HH]),
                nullptr,
                nullptr};
    }

    static LstmPass pass_of(const variable_list &saved) {
        return {size_t(saved[X].size(0)),
                size_t(saved[X].size(1)),
                floats(saved[X]),
                floats(saved[OUTPUTS]),
                floats(saved[CELLS]),
                floats(saved[GATES]),
                saved[GATES].size(0) == saved[X].size(0)};
    }

    static at::Tensor forward(AutogradContext *context, const at::Tensor &x, const at::Tensor &weight_ih,
                              const at::Tensor &weight_hh, const at::Tensor &bias_ih,
                              const at::Tensor &bias_hh) {
        int64_t steps = x.size(0);
        int64_t rows = x.size(1);
        int64_t hidden = weight_hh.size(1);
        bool learns = x.requires_grad() || weight_ih.requires_grad() || weight_hh.requires_grad() ||
                      bias_ih.requires_grad() || bias_hh.requires_grad();
        variable_list saved = {x,
                               weight_ih,
                               weight_hh,
                               at::empty({steps, rows, hidden}),
                               at::empty({steps + 1, rows, hidden}),
                               at::empty({learns ? steps : 1, rows, 4 * hidden})};
        LstmWeights weights = weights_of(saved);
        weights.bias_ih = floats(bias_ih);
        weights.bias_hh = floats(bias_hh);
        LstmLayer layer = lstm_layer_new(&weights);
        LstmPass pass = pass_of(saved);
        lstm_forward(kernels_chosen(), &layer, &pass);
        lstm_layer_clear(&layer);
        context->save_for_backward(saved);
        return saved[OUTPUTS];
    }

    static variable_list backward(AutogradContext *context, variable_list from_outputs) {
        variable_list saved = context->get_saved_variables();
        int64_t width = saved[WEIGHT_IH].size(0);
        at::Tensor outputs = from_outputs[0].contiguous();
        at::Tensor x = saved[X].requires_grad() ? at::empty_like(saved[X]) : at::Tensor();
        at::Tensor weight_ih = at::empty_like(saved[WEIGHT_IH]);
        at::Tensor weight_hh = at::empty_like(saved[WEIGHT_HH]);
        at::Tensor bias = at::empty({width});
        LstmWeights weights = weights_of(saved);
        LstmPass pass = pass_of(saved);
        LstmGradients gradients = {floats(outputs), x.defined() ? floats(x) : nullptr, floats(weight_ih),
                                   floats(weight_hh), floats(bias)};
        lstm_backward(kernels_chosen(), &weights, &pass, &gradients);
        return {x, weight_ih, weight_hh, bias, bias.clone()};
    }
};

at::Tensor lstm(const variable_list &in, bool stock, bool training) {
    if (!stock && in[0].is_cpu())
        return FusedLstm::apply(in[0].transpose(0, 1).contiguous(), in[1], in[2], in[3], in[4])
            .transpose(0, 1);
    /* cuDNN wants a layer's parameters in one block, and warns at every step otherwise. */
    variable_list parameters(in.begin() + 1, in.end());
    parameters = at::unflatten_dense_tensors(at::flatten_dense_tensors(parameters), parameters);
    at::Tensor zero = at::zeros({1, in[0].size(0), in[2].size(1)}, in[0].options());
    return std::get<0>(at::lstm(in[0], {zero, zero}, parameters, /*has_biases=*/true,
                                /*num_layers=*/1, /*dropout=*/0, training, /*bidirectional=*/false,
                                /*batch_first=*/true));
}

/* A convolution on our kernels. x is [batch, rows, columns, in]. */
struct FusedConv : torch::autograd::Function<FusedConv> {
    static ConvWeights weights_of(const at::Tensor &weight) {
        return {size_t(weight.size(1)), size_t(weight.size(0)), size_t(weight.size(2)), floats(weight),
                nullptr};
    }

    static Images images_of(const at::Tensor &x) {
        return {size_t(x.size(0)), size_t(x.size(1)), size_t(x.size(2))};
    }

    static at::Tensor forward(AutogradContext *context, const at::Tensor &x, const at::Tensor &weight,
                              const at::Tensor &bias) {
        at::Tensor out = at::empty({x.size(0), x.size(1), x.size(2), weight.size(0)});
        ConvWeights weights = weights_of(weight);
        weights.bias = floats(bias);
        conv_once(kernels_chosen(), &weights, images_of(x), floats(x), floats(out));
        context->save_for_backward({x, weight, bias});
        return out;
    }

    static variable_list backward(AutogradContext *context, variable_list from_outputs) {
        variable_list saved = context->get_saved_variables();
        variable_list found;
        for (const at::Tensor &operand : saved)
            found.push_back(operand.requires_grad() ? at::empty_like(operand) : at::Tensor());
        auto wanted = [&](size_t i) { return found[i].defined() ? floats(found[i]) : nullptr; };
        at::Tensor out = from_outputs[0].contiguous();
        ConvWeights weights = weights_of(saved[1]);
        ConvGradients gradients = {floats(out), wanted(0), wanted(1), wanted(2)};
        conv_backward(kernels_chosen(), &weights, images_of(saved[0]), floats(saved[0]), &gradients);
        return found;
    }
};

at::Tensor channels_first(const at::Tensor &images) {
    return images.permute({0, 3, 1, 2});
}

at::Tensor channels_last(const at::Tensor &images) {
    return images.permute({0, 2, 3, 1});
}

at::Tensor conv(const variable_list &in, bool stock) {
    if (!stock && in[0].is_cpu())
        return FusedConv::apply(in[0].contiguous(), in[1], in[2]);
    return channels_last(at::conv2d(channels_first(in[0]), in[1], in[2], 1, in[1].size(2) / 2));
}

/* libtorch calls LAPACK once for each system, which costs far more than solving a small one. */
struct FusedSolve : torch::autograd::Function<FusedSolve> {
    static at::Tensor solved(const at::Tensor &a, const at::Tensor &b) {
        at::Tensor x = at::empty(b.sizes());
        solve_systems(size_t(b.size(0)), size_t(b.size(1)), floats(a.contiguous()), floats(b.contiguous()),
                      floats(x));
        return x;
    }

    static at::Tensor forward(AutogradContext *context, const at::Tensor &a, const at::Tensor &b) {
        at::Tensor x = solved(a, b);
        context->save_for_backward({a, x});
        return x;
    }

    static variable_list backward(AutogradContext *context, variable_list from_outputs) {
        variable_list saved = context->get_saved_variables();
        at::Tensor b = solved(saved[0].transpose(1, 2), from_outputs[0]);
        return {-b.unsqueeze(2) * saved[1].unsqueeze(1), b};
    }
};

at::Tensor solve(const variable_list &in, bool stock) {
    if (!stock && in[0].is_cpu())
        return FusedSolve::apply(in[0], in[1]);
    return at::linalg_solve(in[0], in[1].unsqueeze(2)).squeeze(2);
}

at::Tensor table_of(const Node &node, at::ScalarType type, at::Device device) {
    size_t bytes = 0;
    void *data = const_cast<void *>(g_bytes_get_data(node.table, &bytes));
    return at::from_blob(data, {int64_t(bytes / c10::elementSize(type))}, type).to(device);
}

at::Tensor gather(const Node &node, const at::Tensor &x) {
    int64_t samples = x.size(0);
    auto run = int64_t(node.index);
    at::Tensor sources =
        table_of(node, at::kInt, x.device()).to(at::kLong).view({1, -1, 1}).expand({samples, -1, run});
    return x.reshape({samples, -1, run}).gather(1, sources).view(sizes_of(node.shape, {samples}));
}

at::Tensor lookup(const Node &node, const at::Tensor &x) {
    at::Tensor values = table_of(node, at::kFloat, x.device());
    at::Tensor position = x * node.scale + node.shift;
    at::Tensor span = position.detach().nan_to_num().floor().clamp(0, values.size(0) - 2);
    at::Tensor index = span.to(at::kLong);
    return at::addcmul(values.take(index), position - span, values.diff().take(index));
}

at::Tensor sample_means(const at::Tensor &x) {
    return x.flatten(1).mean(1, /*keepdim=*/true);
}

} // namespace

std::vector<int64_t> sizes_of(Shape shape, std::vector<int64_t> leading) {
    leading.insert(leading.end(), shape.sizes, shape.sizes + shape.rank);
    return leading;
}

at::Tensor compute(const Node &node, const std::vector<at::Tensor> &in, int64_t samples, bool stock,
                   bool training) {
    auto index = int64_t(node.index);
    switch (node.op) {
    case OP_REPEAT:
        return in[0].expand(sizes_of(node.shape, {samples}));
    case OP_LINEAR:
        return at::linear(in[0], in[1], in.size() > 2 ? in[2] : at::Tensor());
    case OP_SOLVE:
        return solve(in, stock);
    case OP_LSTM:
        return lstm(in, stock, training);
    case OP_CONV:
        return conv(in, stock);
    case OP_MAX_POOL:
        return channels_last(at::max_pool2d(channels_first(in[0]), 2));
    case OP_GATHER:
        return gather(node, in[0]);
    case OP_LOOKUP:
        return lookup(node, in[0]);
    case OP_STEP:
        return in[0].select(1, index);
    case OP_SLICE:
        return in[0].narrow(-1, index, int64_t(shape_width(node.shape)));
    case OP_CONCAT:
        return at::cat(in, -1);
    case OP_ADD:
        return in[0] + in[1];
    case OP_MULTIPLY:
        return in[0] * in[1];
    case OP_AFFINE:
        return in[0] * node.scale + node.shift;
    case OP_RELU:
        return at::relu(in[0]);
    case OP_SIGMOID:
        return at::sigmoid(in[0]);
    case OP_TANH:
        return at::tanh(in[0]);
    case OP_SILU:
        return at::silu(in[0]);
    case OP_SOFTMAX:
        return at::softmax(in[0], -1);
    case OP_DROPOUT:
        return at::dropout(in[0], node.scale, training);
    case OP_CROSS_ENTROPY:
        return -sample_means((at::log_softmax(in[0], -1) * in[1]).sum(-1, /*keepdim=*/true));
    case OP_SMOOTH_L1:
        return sample_means(at::smooth_l1_loss(in[0], in[1], at::Reduction::None));
    case OP_INPUT:
    case OP_PARAMETER:
    case OP_COUNT:
        break;
    }
    throw std::logic_error("not an op that computes");
}
