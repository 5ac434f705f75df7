#include "cloud/torch/optimiser.h"

namespace {

const double momentum_decay = 0.9;
const double epsilon = 1e-8;
const double covariance_decay = 0.98;
const int64_t steps_on_one_basis = 32;

/* Finding eigenvectors costs the cube of a side, so a wider weight is left to plain Adam. */
const int64_t widest_rotated = 1024;

at::Tensor eigenvectors(const at::Tensor &covariance) {
    at::Tensor scaled = covariance.nan_to_num() / (covariance.trace() + 1e-30);
    scaled.diagonal().add_(1e-7);
    return std::get<1>(at::linalg_eigh(scaled)).contiguous();
}

} // namespace

Stepper::Stepper(Optimiser optimiser, const at::Tensor &weights, const std::vector<Shape> &shapes)
    : adagrad(optimiser == OPTIMISER_ADAGRAD), variance_decay(optimiser == OPTIMISER_SOAP ? 0.98 : 0.999),
      momentum(at::zeros_like(weights)), variance(at::zeros_like(weights)) {
    int64_t offset = 0;
    for (Shape shape : shapes) {
        auto rows = int64_t(shape.sizes[0]);
        auto columns = int64_t(shape_count(shape)) / rows;
        auto identity = [&](int64_t size) { return at::eye(size, weights.options()); };
        if (optimiser == OPTIMISER_SOAP && shape.rank > 1 && std::max(rows, columns) <= widest_rotated)
            bases.push_back(
                {offset, identity(rows) * 0, identity(columns) * 0, identity(rows), identity(columns)});
        offset += rows * columns;
    }
}

at::Tensor Stepper::Basis::matrix_in(const at::Tensor &flat) const {
    return flat.narrow(0, offset, rows.size(0) * columns.size(0)).view({rows.size(0), -1});
}

void Stepper::Basis::rotate_into(const at::Tensor &flat) const {
    matrix_in(flat).copy_(rows.t().mm(matrix_in(flat)).mm(columns));
}

void Stepper::Basis::rotate_back(const at::Tensor &flat) const {
    matrix_in(flat).copy_(rows.mm(matrix_in(flat)).mm(columns.t()));
}

/* Eigenvectors come in the order of their values, so the variances still suit a renewed basis. */
void Stepper::follow(Basis &basis, const at::Tensor &gradients, double share) const {
    at::Tensor gradient = basis.matrix_in(gradients);
    basis.row_covariance.addmm_(gradient, gradient.t(), covariance_decay, share * share);
    basis.column_covariance.addmm_(gradient.t(), gradient, covariance_decay, share * share);
    bool early = steps < steps_on_one_basis && steps % 8 == 2;
    if (!early && steps % steps_on_one_basis)
        return;
    basis.rotate_back(momentum);
    basis.rows = eigenvectors(basis.row_covariance);
    basis.columns = eigenvectors(basis.column_covariance);
    basis.rotate_into(momentum);
}

void Stepper::step(at::Tensor &weights, at::Tensor &gradients, double rate, double most_norm) {
    double norm = std::sqrt(gradients.square().sum().item<double>());
    double share = norm > most_norm ? most_norm / norm : 1;
    if (adagrad) {
        at::Tensor cut = gradients * share;
        weights.addcdiv_(cut, variance.addcmul_(cut, cut).sqrt().add_(epsilon), -rate);
        return;
    }
    auto count = double(++steps);
    double unbias = std::sqrt(1 - std::pow(variance_decay, count));
    double length = -rate * unbias / (1 - std::pow(momentum_decay, count));
    for (Basis &basis : bases) {
        follow(basis, gradients, share);
        basis.rotate_into(gradients);
    }
    momentum.mul_(momentum_decay).add_(gradients, share * (1 - momentum_decay));
    variance.mul_(variance_decay).addcmul_(gradients, gradients, share * share * (1 - variance_decay));
    at::Tensor spread = variance.sqrt().add_(epsilon * unbias);
    at::Tensor stride = gradients.zero_().addcdiv_(momentum, spread, length);
    for (const Basis &basis : bases)
        basis.rotate_back(stride);
    weights.add_(stride);
}
