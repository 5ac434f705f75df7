/* The graph's ops on libtorch. Only for this folder. */
#pragma once

#include <glib.h>

extern "C" {
#include "common/graph/graph.h"
}

#include <ATen/ATen.h>

std::vector<int64_t> sizes_of(Shape shape, std::vector<int64_t> leading);

/* Any op but an input or a parameter. `stock` rules out our own kernels. */
at::Tensor compute(const Node &node, const std::vector<at::Tensor> &in, int64_t samples, bool stock,
                   bool training);
