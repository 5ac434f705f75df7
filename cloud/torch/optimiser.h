/* How gradients become steps. Only for this folder. */
#pragma once

#include <glib.h>

extern "C" {
#include "cloud/torch/session.h"
}

#include <ATen/ATen.h>

/* Works on all the learned parameters at once, as one flat tensor, so that a step is a few ops however many
 * there are. */
class Stepper {
  public:
    /* `shapes` are those of the parameters, in their order within the flat tensor. */
    Stepper(Optimiser optimiser, const at::Tensor &weights, const std::vector<Shape> &shapes);

    /* Uses up the gradients. */
    void step(at::Tensor &weights, at::Tensor &gradients, double rate, double most_norm);

  private:
    /* One weight as a matrix [outputs, inputs], with running covariances of its gradient's rows and columns,
     * and their eigenvectors. */
    struct Basis {
        int64_t offset;
        at::Tensor row_covariance, column_covariance, rows, columns;

        at::Tensor matrix_in(const at::Tensor &flat) const;
        void rotate_into(const at::Tensor &flat) const;
        void rotate_back(const at::Tensor &flat) const;
    };

    void follow(Basis &basis, const at::Tensor &gradients, double share) const;

    bool adagrad;
    double variance_decay;
    at::Tensor momentum, variance;
    std::vector<Basis> bases; /* none for plain Adam */
    int64_t steps = 0;
};
