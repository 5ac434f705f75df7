#include "cloud/torch/ops.h"
#include "cloud/torch/optimiser.h"

#include <ATen/Parallel.h>
#include <ATen/core/grad_mode.h>

#include <malloc.h>
#include <map>
#include <mutex>
#include <optional>

namespace {

using Values = std::vector<at::Tensor>; /* by Value */

at::Device &chosen_device() {
    static at::Device device(at::kCPU);
    return device;
}

template <typename Work> bool guarded(GError **error, Work work) {
    try {
        work();
        return true;
    } catch (const c10::Error &failure) {
        return FAIL(error, ERROR_UNAVAILABLE, "libtorch: %s", failure.what_without_backtrace());
    } catch (const std::exception &failure) {
        return FAIL(error, ERROR_UNAVAILABLE, "libtorch: %s", failure.what());
    }
}

at::Tensor view(const float *data, Shape shape, const std::vector<int64_t> &leading = {}) {
    return at::from_blob(const_cast<float *>(data), sizes_of(shape, leading));
}

} // namespace

struct TorchBatch {
    int64_t samples;
    Values values;
};

/* Learned parameters are views of one flat tensor, and their gradients accumulate in views of another. */
struct TorchSession {
    TorchPlan plan;
    std::vector<Value> fixed_steps; /* the same however training goes */
    std::vector<Value> later_steps;
    Values parameters;
    std::map<std::string, at::Tensor> learned;
    at::Tensor weights, gradients;
    std::optional<Stepper> stepper;

    explicit TorchSession(const TorchPlan &given) : plan(given), parameters(graph_size(given.graph)) {
        g_autofree bool *needed = graph_needed(plan.graph, plan.output, NO_VALUE);
        std::vector<Value> learning;
        int64_t count = 0;
        for (Value value = 0; value <= plan.output; value++) {
            const Node &node = *graph_node(plan.graph, value);
            if (!needed[value] || node.op != OP_PARAMETER)
                continue;
            parameters[value] =
                view(tensors_find(plan.weights, node.name)->data, node.shape).clone().to(chosen_device());
            if (!plan.frozen || !g_strv_contains(plan.frozen, node.name)) {
                learning.push_back(value);
                count += parameters[value].numel();
            }
        }
        weights = at::zeros({count}, chosen_device());
        gradients = at::zeros_like(weights);
        std::vector<Shape> shapes;
        int64_t offset = 0;
        for (Value value : learning) {
            at::Tensor &parameter = parameters[value];
            int64_t size = parameter.numel();
            parameter = weights.narrow(0, offset, size).view_as(parameter).copy_(parameter).detach();
            parameter.set_requires_grad(true).mutable_grad() =
                gradients.narrow(0, offset, size).view_as(parameter).detach();
            learned[graph_node(plan.graph, value)->name] = parameter;
            shapes.push_back(graph_shape(plan.graph, value));
            offset += size;
        }
        stepper.emplace(plan.optimiser, weights, shapes);
        sort_steps(needed);
    }

    void sort_steps(const bool *needed) {
        std::vector<bool> changes(parameters.size());
        for (Value value = 0; value <= plan.output; value++) {
            const Node &node = *graph_node(plan.graph, value);
            changes[value] = node.op == OP_DROPOUT || (node.op == OP_PARAMETER && learned.count(node.name));
            for (size_t i = 0; i < node.operand_count; i++)
                changes[value] = changes[value] || changes[node.operands[i]];
            if (needed[value] && node.op != OP_PARAMETER)
                (changes[value] ? later_steps : fixed_steps).push_back(value);
        }
    }

    at::Tensor compute_from(const TorchBatch &batch, const Node &node, bool training) const {
        Values in;
        for (size_t i = 0; i < node.operand_count; i++)
            in.push_back(batch.values[node.operands[i]]);
        return compute(node, in, batch.samples, plan.stock_layers, training);
    }

    TorchBatch start(const float *const *inputs, int64_t samples) const {
        TorchBatch batch = {samples, parameters};
        for (Value value : fixed_steps) {
            const Node &node = *graph_node(plan.graph, value);
            batch.values[value] = node.op == OP_INPUT
                                      ? view(inputs[node.index], node.shape, {samples})
                                            .to(chosen_device(), at::kFloat, false, /*copy=*/true)
                                      : compute_from(batch, node, false);
        }
        return batch;
    }

    at::Tensor finish(TorchBatch batch, bool training) const {
        for (Value value : later_steps)
            batch.values[value] = compute_from(batch, *graph_node(plan.graph, value), training);
        return batch.values[plan.output];
    }

    void read(Tensors *into, bool gradient) const {
        for (const auto &[name, parameter] : learned) {
            const auto *tensor = tensors_find(into, name.c_str());
            view(tensor->data, tensor->shape).copy_(gradient ? parameter.grad() : parameter.detach());
        }
    }
};

bool torch_choose_device(const char *name, GError **error) {
    if (g_str_has_prefix(name, "cuda") && !at::hasCUDA())
        return FAIL(error, ERROR_UNAVAILABLE,
                    "this trainer's libtorch has no CUDA, or finds no GPU; see docs/deployment.md");
    return guarded(error, [&] { chosen_device() = at::zeros({1}, at::Device(name)).device(); });
}

TorchSession *torch_session_new(const TorchPlan *plan, GError **error) {
    TorchSession *session = nullptr;
    guarded(error, [&] {
        /* At these sizes a second thread costs more than it brings. */
        at::set_num_threads(1);
        at::globalContext().setFlushDenormal(true);
        static std::mutex global_state;
        std::lock_guard<std::mutex> alone(global_state);
        /* Else every step's buffers go back to the system, and faulting them in again costs a tenth. */
        mallopt(M_MMAP_THRESHOLD, 32 << 20);
        mallopt(M_TRIM_THRESHOLD, 128 << 20);
        at::manual_seed(plan->seed);
        session = new TorchSession(*plan);
    });
    return session;
}

void torch_session_free(TorchSession *session) {
    delete session;
    at::globalContext().setFlushDenormal(false);
}

bool torch_run(TorchSession *session, const float *const *inputs, size_t samples, float *output,
               GError **error) {
    return guarded(error, [&] {
        at::NoGradGuard no_gradients;
        view(output, graph_shape(session->plan.graph, session->plan.output), {int64_t(samples)})
            .copy_(session->finish(session->start(inputs, int64_t(samples)), false));
    });
}

TorchBatch *torch_batch_new(const TorchSession *session, const float *const *inputs, size_t samples,
                            GError **error) {
    TorchBatch *batch = nullptr;
    guarded(error, [&] { batch = new TorchBatch(session->start(inputs, int64_t(samples))); });
    return batch;
}

void torch_batch_free(TorchBatch *batch) {
    delete batch;
}

bool torch_differentiate(TorchSession *session, const TorchBatch *batch, float *loss, GError **error) {
    return guarded(error, [&] {
        session->gradients.zero_();
        at::Tensor mean = session->finish(*batch, true).mean();
        mean.backward();
        *loss = mean.item<float>();
    });
}

bool torch_step(TorchSession *session, double rate, double most_norm, GError **error) {
    return guarded(error, [&] {
        at::NoGradGuard no_gradients;
        session->stepper->step(session->weights, session->gradients, rate, most_norm);
    });
}

bool torch_read_weights(TorchSession *session, Tensors *weights, GError **error) {
    return guarded(error, [&] { session->read(weights, false); });
}

bool torch_read_gradients(TorchSession *session, Tensors *gradients, GError **error) {
    return guarded(error, [&] { session->read(gradients, true); });
}
