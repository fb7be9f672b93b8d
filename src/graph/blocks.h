// Quantization whose scales and zero points are other tensors: the format's blockwise and
// multi-axis kinds.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/tensor.h"

namespace twite::internal {

// Cuts a tensor into blocks along any axes, of which the last may be partial.
struct BlockGrid {
  // Along each axis it has an entry for each block, or one for them all.
  struct Table {
    Shape shape;
    std::vector<float> entries;
  };

  Shape block;
  Table scales;
  Table zero_points;
};

Status check_grid(const BlockGrid& grid, const Shape& shape);

// Neighbours along the last axis that are in one block.
struct BlockRun {
  int64_t length = 0;
  float scale = 0;
  float zero_point = 0;
};

// From an element to the end of its run, in a tensor that has blocks and has this shape.
BlockRun block_run_at(const Quantization& quantization, const Shape& shape, int64_t index);

// What a file or a host says of a tensor's blocks.
struct BlockDeclaration {
  const TensorDecl* scales = nullptr;
  const TensorDecl* zero_points = nullptr;  // Null if they are all 0.
  int32_t block_size = 0;
  std::span<const int32_t> block_shape = {};     // Comes before `block_size`.
  int32_t quantized_axis = 0;                    // Of the blockwise kind.
  std::span<const int32_t> quantized_axes = {};  // Of the multi-axis kind.
  ArrayPool* pool = nullptr;                     // For zeros to share, if there is one.
};

// Both give a `block_size` where that says the same, since the fast kernels take no grid.
Result<Quantization> blockwise_quantization(const TensorDecl& tensor,
                                            const BlockDeclaration& declared);
Result<Quantization> multi_axis_quantization(const TensorDecl& tensor,
                                             const BlockDeclaration& declared);

}  // namespace twite::internal
