#pragma once

#include <cstddef>
#include <cstring>
#include <unordered_map>

#include "base/mapped_file.h"
#include "graph/tensor.h"

namespace twite::internal {

// Blockwise scales are a good part of a model's size, and each signature declares them again. This
// keeps one copy of each table.
class BlockScales {
 public:
  // `quantization` has just been read from the constant `table`.
  void share(const TensorDecl& table, Quantization& quantization) {
    SharedArray<float>& known = scales_[table.constant->bytes.data()];
    const SharedArray<float>& given = quantization.scales;
    if (given.empty() || known.size() != given.size() ||
        std::memcmp(known.data(), given.data(), given.size() * sizeof(float)) != 0)
      known = given;
    quantization.scales = known;
    release_pages(table.constant->bytes);
  }

 private:
  std::unordered_map<const std::byte*, SharedArray<float>> scales_;
};

}  // namespace twite::internal
