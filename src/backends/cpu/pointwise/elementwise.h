#pragma once

#include "backends/cpu/pointwise/kernels/strips.h"
#include "graph/graph.h"

namespace twite::internal::cpu {

struct StripCall {
  // For a function of one strip, or none.
  void apply_in_place(float* values, int64_t count) const {
    if (function != nullptr) function(values, values, values, count, parameters);
  }

  StripFunction function = nullptr;
  Parameters parameters;
};

// How to compute an elementwise node from floats to floats. The function is null for any other.
StripCall strip_call_for(Isa isa, const Graph& graph, const Node& node);

// The same for a SiLU or a GELU that takes several nodes to write.
StripCall strip_call_for(Isa isa, const Graph& graph, const Composite& activation);

}  // namespace twite::internal::cpu
