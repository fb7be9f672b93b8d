#include "backends/cpu/layout/picked_cells.h"

#include <algorithm>

#include "backends/cpu/tasks.h"
#include "backends/shared/checked_index.h"

namespace twite::internal::cpu {
namespace {

// Tells whether all the cells exist.
template <class Index>
bool number_cells(const Index* indices, const Shape& indexed, std::span<uint64_t> cells) {
  bool fit = true;
  std::fill(cells.begin(), cells.end(), 0);
  for (int axis = 0; axis < indexed.rank(); ++axis) {
    const auto size = static_cast<uint64_t>(indexed[axis]);
    const Index* next = indices + axis;
    for (uint64_t& cell : cells) {
      const auto index = static_cast<uint64_t>(int64_t{*next});
      fit &= index < size;
      cell = cell * size + index;
      next += indexed.rank();
    }
  }
  return fit;
}

}  // namespace

Status pick_cells(const Value& indices, const Shape& indexed, std::span<uint64_t> cells) {
  const bool fit = indices.type() == DataType::kInt32
                       ? number_cells(data_of<int32_t>(indices), indexed, cells)
                       : number_cells(data_of<int64_t>(indices), indexed, cells);
  for (int64_t i = 0; !fit && i < std::ssize(cells); ++i) {
    TWITE_TRY(checked_slice(indices, i * indexed.rank(), indexed.rank(), indexed).status());
  }
  return {};
}

}  // namespace twite::internal::cpu
