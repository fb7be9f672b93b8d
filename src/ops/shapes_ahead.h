// Shape inference before there is a plan, when no tensor but a constant has data.
#pragma once

#include <span>

#include "ops/call.h"

namespace twite::internal {

// Infers the shapes of a node's outputs, and computes them too if they are small enough to be some
// later node's shape. False if the shapes go by data that is not there.
Result<bool> infer_ahead(const Graph& graph, const Node& node, std::span<Value> values,
                         Evaluator evaluator);

}  // namespace twite::internal
