#include "graph/blocks.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/half.h"
#include "graph/constants.h"

namespace twite::internal {
namespace {

using Table = BlockGrid::Table;

// Tables are spread out to a scale for each run only if runs are this long, to keep them small.
constexpr int32_t kShortestSpreadRun = 16;

Shape ones(int rank) { return Shape().padded_to(rank); }

Shape count_blocks(const Shape& shape, const Shape& block) {
  Shape counts;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    counts.append((int64_t{shape[axis]} + block[axis] - 1) / block[axis]);
  }
  return counts;
}

Shape squeezed(const Shape& shape) {
  Shape result;
  for (const int32_t size : shape) {
    if (size != 1) result.append(size);
  }
  return result;
}

bool broadcasts_to(const Shape& table, const Shape& counts) {
  return std::equal(table.begin(), table.end(), counts.begin(), counts.end(),
                    [](int32_t size, int32_t count) { return size == 1 || size == count; });
}

float entry_at(const Table& table, const Shape& block, const Shape& shape, int64_t index) {
  int64_t at = 0;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (table.shape[axis] != 1) at += index % shape[axis] / block[axis] * stride;
    stride *= table.shape[axis];
    index /= shape[axis];
  }
  return table.entries[at];
}

Result<std::vector<float>> read_entries(const TensorDecl& table, TypeSet types) {
  TWITE_REQUIRE(table.constant && types.contains(table.type), "its blocks' tensor '", table.name,
                "' must be a constant of ", types);
  TWITE_ASSIGN(const Value value, decode_constant(table));
  std::vector<float> entries(value.count());
  if (table.type == DataType::kFloat16) {
    widen_halves(value.elements<Float16>().data(), value.count(), entries.data());
  } else if (table.type == DataType::kFloat32) {
    std::copy_n(value.elements<float>().data(), entries.size(), entries.data());
  } else if (table.type == DataType::kBfloat16) {
    for (size_t i = 0; i < entries.size(); ++i) {
      entries[i] = static_cast<float>(value.elements<Bfloat16>()[i]);
    }
  } else {
    constexpr int64_t kLargestExact = 1 << 24;
    for (int64_t i = 0; i < value.count(); ++i) {
      const int64_t entry = value.integer_at(i);
      TWITE_REFUSE_UNLESS(entry >= -kLargestExact && entry <= kLargestExact,
                          "a block has a zero point of ", entry);
      entries[i] = static_cast<float>(entry);
    }
  }
  return entries;
}

// A table may leave out axes, or lump them together, if it has every block's entry. With a block
// size alone LiteRT never looks at its shape, so that may then be anything.
Result<Table> read_table(const TensorDecl& table, TypeSet types, const Shape& counts,
                         bool takes_any_shape) {
  Table result = {.shape = counts};
  if (table.shape.count() == 1) {
    result.shape = ones(counts.rank());
  } else if (broadcasts_to(table.shape, counts)) {
    result.shape = table.shape;
  } else {
    TWITE_REQUIRE(table.shape.count() == counts.count() &&
                      (takes_any_shape || table.shape.rank() != counts.rank()),
                  "its blocks' tensor '", table.name, "' has shape ", table.shape, ", and it has ",
                  counts, " blocks");
  }
  TWITE_ASSIGN(result.entries, read_entries(table, types));
  return result;
}

// The `block_size` that says what the grid does, or 0. Kernels for one take signed bytes or
// anything narrower, with zero points that such a byte holds.
int32_t plain_block_size(const TensorDecl& tensor, const BlockGrid& grid) {
  const DataType stored = tensor.constant ? tensor.constant->stored_type : tensor.type;
  const float lowest = stored == DataType::kUint4 ? 0 : INT8_MIN;
  const auto fits = [&](float zero) {
    return zero >= lowest && zero <= INT8_MAX && zero == std::trunc(zero);
  };
  if (bits_of(stored) > 8 || stored == DataType::kUint8 || tensor.shape.count() == 0 ||
      !std::all_of(grid.zero_points.entries.begin(), grid.zero_points.entries.end(), fits)) {
    return 0;
  }
  const int32_t row = tensor.shape.last();
  const bool varies = grid.scales.shape.last() != 1 || grid.zero_points.shape.last() != 1;
  const int32_t run = varies ? grid.block.last() : row;
  if (row % run != 0) return 0;
  const bool has_a_scale_each = tensor.shape.count() / run == std::ssize(grid.scales.entries);
  const bool may_spread =
      tensor.constant && tensor.constant->sparsity == nullptr && run >= kShortestSpreadRun;
  return has_a_scale_each || may_spread ? run : 0;
}

// An entry for each run of a tensor's rows.
std::vector<float> spread(Table table, const Shape& block, const Shape& shape, int32_t run) {
  const auto runs = static_cast<size_t>(shape.count() / run);
  if (table.entries.size() == runs) return std::move(table.entries);
  std::vector<float> entries(runs, table.entries[0]);
  for (size_t i = 1; i < runs && table.entries.size() > 1; ++i) {
    entries[i] = entry_at(table, block, shape, static_cast<int64_t>(i) * run);
  }
  return entries;
}

Result<Quantization> quantize_by(const TensorDecl& tensor, const BlockDeclaration& declared,
                                 const Shape& block, const Shape& counts, bool takes_any_shape) {
  constexpr TypeSet kReals = {DataType::kFloat16, DataType::kBfloat16, DataType::kFloat32};
  constexpr TypeSet kStored = {kIntegerTypes, DataType::kInt4, DataType::kUint4, DataType::kInt2};
  TWITE_REFUSE_UNLESS(kStored.contains(tensor.type), "it is ", tensor.type,
                      ", and only integers can have blockwise or multi-axis quantization");
  BlockGrid grid = {.block = block, .zero_points = {ones(block.rank()), {0}}};
  TWITE_ASSIGN(grid.scales, read_table(*declared.scales, kReals, counts, takes_any_shape));
  if (declared.zero_points != nullptr) {
    TWITE_ASSIGN(grid.zero_points, read_table(*declared.zero_points, {kReals, kIntegerTypes},
                                              counts, takes_any_shape));
  }
  Quantization result = {.block_size = plain_block_size(tensor, grid)};
  if (result.block_size != 0) {
    result.scales = spread(std::move(grid.scales), block, tensor.shape, result.block_size);
    const std::vector<float>& zeros = grid.zero_points.entries;
    if (std::count(zeros.begin(), zeros.end(), 0.0F) == std::ssize(zeros)) {
      ArrayPool own;
      result.zero_points =
          (declared.pool != nullptr ? *declared.pool : own).zeros(result.scales.size());
      return result;
    }
    const std::vector<float> entries =
        spread(std::move(grid.zero_points), block, tensor.shape, result.block_size);
    result.zero_points = std::vector<int32_t>(entries.begin(), entries.end());
    return result;
  }
  for (const Table* table : {&grid.scales, &grid.zero_points}) {
    for (const float entry : table->entries) {
      TWITE_REQUIRE(std::isfinite(entry), "a block has a scale or zero point of ", entry);
    }
  }
  result.grid = std::make_shared<const BlockGrid>(std::move(grid));
  return result;
}

Shape block_along(int rank, int axis, int32_t size) {
  Shape block = ones(rank);
  if (rank > 0) block.set(axis, size);
  return block;
}

}  // namespace

Status check_grid(const BlockGrid& grid, const Shape& shape) {
  const auto covers = [&](const Table& table) {
    return broadcasts_to(table.shape, count_blocks(shape, grid.block));
  };
  TWITE_REQUIRE(
      shape.rank() == grid.block.rank() && covers(grid.scales) && covers(grid.zero_points),
      grid.scales.shape, " blocks of ", grid.block, " do not fill the shape ", shape);
  return {};
}

BlockRun block_run_at(const Quantization& quantization, const Shape& shape, int64_t index) {
  if (quantization.grid == nullptr) {
    const int64_t size = quantization.block_size;
    return {size - index % size, quantization.scales[index / size],
            static_cast<float>(quantization.zero_points[index / size])};
  }
  const auto& [block, scales, zero_points] = *quantization.grid;
  const int64_t column = index % shape.last();
  int64_t length = shape.last() - column;
  if (scales.shape.last() != 1 || zero_points.shape.last() != 1) {
    length = std::min(length, block.last() - column % block.last());
  }
  return {length, entry_at(scales, block, shape, index),
          entry_at(zero_points, block, shape, index)};
}

Result<Quantization> blockwise_quantization(const TensorDecl& tensor,
                                            const BlockDeclaration& declared) {
  const Shape& shape = tensor.shape;
  const int rank = shape.rank();
  if (!declared.block_shape.empty()) {
    const Shape block(declared.block_shape);
    TWITE_REQUIRE(std::ssize(declared.block_shape) == rank &&
                      *std::min_element(block.begin(), block.end()) > 0,
                  "its block_shape is ", block, ", and must have a positive size for each axis of ",
                  shape);
    return quantize_by(tensor, declared, block, count_blocks(shape, block), false);
  }
  TWITE_REQUIRE(declared.block_size > 0, "it has blocks of size ", declared.block_size);
  // Converters leave `quantized_dimension` at 0 for blocks along the last axis, so it counts only
  // where the scales' shape bears it out.
  Shape block = block_along(rank, rank - 1, declared.block_size);
  if (declared.quantized_axis >= 0 && declared.quantized_axis < rank) {
    const Shape named = block_along(rank, declared.quantized_axis, declared.block_size);
    if (declared.scales->shape == count_blocks(shape, named)) block = named;
  }
  const Shape counts = count_blocks(shape, block);
  TWITE_REQUIRE(declared.scales->shape.count() == counts.count(), declared.scales->shape.count(),
                " blocks of ", declared.block_size, " do not fill the shape ", shape);
  return quantize_by(tensor, declared, block, counts, true);
}

Result<Quantization> multi_axis_quantization(const TensorDecl& tensor,
                                             const BlockDeclaration& declared) {
  const Shape& shape = tensor.shape;
  const int rank = shape.rank();
  TWITE_REQUIRE(!declared.quantized_axes.empty(), "its quantized_dimensions are empty");
  TWITE_REQUIRE(declared.block_size >= 0, "it has blocks of size ", declared.block_size);
  Shape channels = ones(rank);
  int32_t previous = -1;
  for (const int32_t axis : declared.quantized_axes) {
    TWITE_REQUIRE(axis > previous && axis < rank, "its quantized_dimensions must be axes of ",
                  shape, ", in ascending order");
    channels.set(axis, shape[axis]);
    previous = axis;
  }
  // The format does not say which axis blocks run along, so it is the last that fits the scales.
  const Shape given = squeezed(declared.scales->shape);
  for (int axis = rank - 1; axis >= 0; --axis) {
    const Shape block = block_along(rank, axis, std::max(declared.block_size, 1));
    Shape counts = channels;
    if (declared.block_size > 0) counts.set(axis, count_blocks(shape, block)[axis]);
    const bool fits = declared.scales->shape.rank() == rank
                          ? declared.scales->shape == counts
                          : given == squeezed(counts) || given == Shape{counts.count()};
    if (fits) return quantize_by(tensor, declared, block, counts, false);
  }
  return invalid_model({"its scales have shape ", declared.scales->shape,
                        ", which does not fit its quantized_dimensions and block_size"});
}

}  // namespace twite::internal
