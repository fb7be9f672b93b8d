#pragma once

#include <cstdint>
#include <vector>

#include "ops/layout/padding.h"
#include "ops/layout/reducer.h"

namespace twite::internal {

// STABLEHLO_REDUCE_WINDOW has all of these, and an empty list stands for ones, or for no padding.
// REDUCE_WINDOW has only the reducer, and takes the first three lists as inputs.
struct ReduceWindowAttributes {
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<int64_t> input_dilations;
  std::vector<int64_t> paddings;
  ReducerBody body;
};

// The input is spaced out with the initial value, and then the window slides over it.
struct ReducedWindow {
  Spacing spacing;
  Shape spaced;
  Shape sizes;
  Shape strides;
  Shape dilations;
  Shape output;
};

Result<ReducedWindow> resolve_reduced_window(const NodeView& node);

}  // namespace twite::internal
