#include "runtime/weight_key.h"

#include "base/digest.h"
#include "graph/features.h"

namespace twite::internal {

WeightKey::WeightKey(const TensorDecl& constant, std::string_view layout,
                     std::initializer_list<int64_t> parameters) {
  const Constant& stored = *constant.constant;
  fold_in(layout);
  add_numbers(parameters);
  add_numbers({static_cast<int>(constant.type), static_cast<int>(stored.stored_type)});
  fold_in(constant.shape.sizes());
  add_scales(constant.quantization);
  if (stored.scaling != nullptr) add_scales(*stored.scaling);
  if (kHasSparseConstants && stored.sparsity != nullptr) {
    fold_in(stored.sparsity->traversal_order);
    fold_in(stored.sparsity->block_map);
    for (const Sparsity::Level& level : stored.sparsity->levels) {
      add_numbers({level.compressed, level.dense_size});
      fold_in(level.segments);
      fold_in(level.indices);
    }
  }
  if (stored.owner == nullptr) {
    source_ = stored.bytes;
  } else {
    add(stored.bytes);
  }
}

void WeightKey::add(std::span<const std::byte> bytes) { recipe_ = digest(bytes, recipe_); }

void WeightKey::add_scales(const Quantization& quantization) {
  add_numbers({quantization.axis, quantization.block_size});
  fold_in(quantization.scales);
  if (!quantization.zero_points.are_all(0)) fold_in(quantization.zero_points);
}

}  // namespace twite::internal
