#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/shared_array.h"
#include "graph/shape.h"
#include "graph/types.h"

namespace twite::internal {

using TensorId = int32_t;
inline constexpr TensorId kNoTensor = -1;

struct BlockGrid;

// real value = scale * (stored value - zero point). There are as many zero points as scales: one,
// one for each index of `axis`, or one for each block of `block_size` along the last axis. Any
// other blocks are in `grid` (graph/blocks.h), and the rest is then empty.
struct Quantization {
  SharedArray<float> scales;
  SharedArray<int32_t> zero_points;
  int axis = 0;
  int block_size = 0;
  std::shared_ptr<const BlockGrid> grid = nullptr;

  bool has_blocks() const { return block_size != 0 || grid != nullptr; }
  bool empty() const { return scales.empty(); }
  bool is_per_tensor() const { return scales.size() == 1; }

  // A per-tensor quantization gives the same for every channel, and an empty one gives 0.
  float scale(size_t channel = 0) const {
    return empty() ? 0 : scales[is_per_tensor() ? 0 : channel];
  }
  int32_t zero_point(size_t channel = 0) const {
    return empty() ? 0 : zero_points[is_per_tensor() ? 0 : channel];
  }

  bool operator==(const Quantization& other) const = default;
};

// Checks that the scales and zero points cover a tensor of this shape.
Status check_quantization(const Quantization& quantization, const Shape& shape);

// Which elements a sparse constant stores: the format's nested dense and compressed levels.
struct Sparsity {
  struct Level {
    bool compressed = false;
    int32_t dense_size = 0;
    std::vector<int32_t> segments;
    std::vector<int32_t> indices;
  };

  std::vector<int32_t> traversal_order;
  std::vector<int32_t> block_map;
  std::vector<Level> levels;
};

// A constant as it is stored, which may be narrower than its tensor's type: float16 or scaled
// integers for a float32 tensor, or 4-bit and 2-bit for an 8-bit one. graph/constants.h decodes it.
struct Constant {
  std::span<const std::byte> bytes;  // Aligned for stored_type.
  DataType stored_type = DataType::kFloat32;
  std::shared_ptr<const Sparsity> sparsity = nullptr;
  std::shared_ptr<const void> owner = nullptr;  // Null for a view of the model's own files.

  // For a float32 tensor that is stored as integers: what turns them into it. It has no grid.
  std::shared_ptr<const Quantization> scaling = nullptr;

  bool is_shared = false;  // Another tensor has these bytes, as signatures do.
};

// What is known of a tensor before any input is.
struct TensorDecl {
  SharedText name;
  DataType type = DataType::kFloat32;
  Shape shape;  // Exact for constants and variables, the first shape of an input, else a hint.
  Shape shape_signature;
  Quantization quantization;
  std::optional<Constant> constant;
  bool is_variable = false;  // Kept between runs, and written by the operator that takes it.
  bool is_observed = false;  // Read by the caller after a run, so nothing may fuse it away.

  // Whether the stored bytes are the tensor's elements as they are.
  bool is_plain_constant() const {
    return constant && constant->stored_type == type && constant->sparsity == nullptr;
  }
};

}  // namespace twite::internal
