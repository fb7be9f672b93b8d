#pragma once

#include <vector>

#include "graph/graph.h"

namespace twite::internal {

// For each tensor, whether it has its declared shape in every run that gets so far. Any input may
// be resized, so these are constants and what follows from reshapes to a constant shape.
std::vector<bool> find_fixed_shapes(const Graph& graph);

}  // namespace twite::internal
