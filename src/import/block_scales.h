#pragma once

#include <algorithm>
#include <cstddef>
#include <unordered_map>

#include "base/mapped_file.h"
#include "graph/tensor.h"

namespace twite::internal {

// Blockwise scales are a good part of a model's size, and each signature declares them again. This
// keeps one copy of each table, and one run of zeros for all zero points.
class BlockScales {
 public:
  explicit BlockScales(ArrayPool& pool) : pool_(pool) {}

  // `quantization` has just been read from the constant `table`.
  void share(const TensorDecl& table, Quantization& quantization) {
    SharedArray<float>& known = scales_[table.constant->bytes.data()];
    if (known != quantization.scales) known = quantization.scales;
    quantization.scales = known;
    release_pages(table.constant->bytes);

    SharedArray<int32_t>& zero_points = quantization.zero_points;
    if (std::count(zero_points.begin(), zero_points.end(), 0) == std::ssize(zero_points))
      zero_points = pool_.zeros(zero_points.size());
  }

 private:
  std::unordered_map<const std::byte*, SharedArray<float>> scales_;
  ArrayPool& pool_;
};

}  // namespace twite::internal
