// Keeps the sums of an 8-bit layer from passing 32 bits, whatever its input.
//
// Converters saturate the bias of a channel whose weights are all but zero. Such a bias is made
// smaller and the channel's scale larger to match, which moves its products by under half a step.
// A layer that cannot be made to fit, being very deep, adds in 64 bits: see
// matmul/kernels/dot/deep_sums.h.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace twite::internal::cpu {

// With unsigned bytes made signed, by taking 128 from each.
int64_t sum_bytes(const void* bytes, int64_t count, bool is_signed);

// What turns a channel's sums into steps of the output, with the bias that the file gives.
float scale_of_sums(double input, double weight, double output);

// Both arrays are padded by kMostLanes.
struct ByteSums {
  std::vector<int32_t> bias;
  std::vector<float> scales;
  bool fit = true;  // If not, the bias and the scales are the file's.
};

// For a node whose inputs are a layer's input, its constant weights, and perhaps its bias.
Result<ByteSums> read_byte_sums(const Graph& graph, const Node& node);

// As its `fit`, and quicker for the usual layer.
bool byte_sums_fit(const Graph& graph, const Node& node);

}  // namespace twite::internal::cpu
