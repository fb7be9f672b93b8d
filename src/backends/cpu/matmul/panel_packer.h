// Fills the panels of matrices. Given threads, it puts off its jobs
// until every step is built, and then shares them out, along with getting their pages.
#pragma once

#include <vector>

#include "backends/cpu/matmul/packing.h"
#include "graph/graph.h"

namespace twite::internal::cpu {

// What a kernel needs for each channel beside its panels, where it needs any.
struct ChannelTerms {
  int32_t* sums = nullptr;
  float* scales = nullptr;
  std::byte* block_scales = nullptr;
  bool scales_are_halves = false;
};

struct PackingJob {
  MatrixLayout layout;
  Constant source;  // One channel after another, and not sparse.
  std::byte* target = nullptr;

  // Each of the `sums` gains `factor` times the sum of its channel's 8-bit weights, less their zero
  // point, or is the engine's note. The rest are as kernels/compact_matrix.h says, and are
  // made of `scales`.
  ChannelTerms terms = {};
  int32_t factor = 1;
  int32_t weight_zero = 0;  // As a signed byte.
  SharedArray<float> scales = {};
};

// For a target of zeros.
void pack_at_once(const PackingJob& job);

class PanelPacker {
 public:
  PanelPacker(const Graph& graph, int threads) : graph_(graph), threads_(threads) {}

  bool puts_off() const { return threads_ > 1; }
  void add(PackingJob job);
  void finish();

 private:
  const Graph& graph_;
  int threads_;
  std::vector<PackingJob> waiting_;
};

}  // namespace twite::internal::cpu
