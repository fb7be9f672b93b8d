#include "compat/host/c_tensor.h"

#include <cstring>

#include "base/errors.h"
#include "graph/features.h"
#include "graph/shape.h"

namespace twite::internal::host {
namespace {

Status describe_quantization(TfLiteTensor& tensor, const TensorInfo& info) {
  if (info.scales.empty() || info.block_size != 0) return {};
  if (info.scales.size() == 1) tensor.params = {info.scales[0], info.zero_points[0]};
  auto* affine =
      static_cast<TfLiteAffineQuantization*>(std::malloc(sizeof(TfLiteAffineQuantization)));
  TWITE_TRY(expect_memory(affine));
  *affine = {new_array<TfLiteFloatArray>(info.scales), new_int_array(info.zero_points),
             info.quantized_axis};
  tensor.quantization = {kTfLiteAffineQuantization, affine};
  TWITE_TRY(expect_memory(affine->scale));
  return expect_memory(affine->zero_point);
}

}  // namespace

Status expect_memory(const void* block) {
  return block != nullptr ? Status() : Status(ErrorCode::kOutOfMemory, "out of memory");
}

Status describe(TfLiteTensor& tensor, const TensorInfo& info) {
  tensor.type = to_c_type(info.type);
  tensor.name = info.name.data();  // The engine's names end in a zero.
  tensor.buffer_handle = kTfLiteNullBufferHandle;
  tensor.is_variable = info.is_variable;
  tensor.allocation_type = info.is_constant   ? kTfLiteMmapRo
                           : info.is_variable ? kTfLiteArenaRwPersistent
                                              : kTfLiteArenaRw;
  tensor.dims_signature = new_int_array(info.shape_signature);
  TWITE_TRY(expect_memory(tensor.dims_signature));
  TWITE_TRY(set_sizes(tensor, info.shape));
  return describe_quantization(tensor, info);
}

Status set_sizes(TfLiteTensor& tensor, std::span<const int32_t> sizes) {
  if (tensor.dims != nullptr && has_sizes(tensor, sizes)) return {};
  TfLiteIntArray* const dims = new_int_array(sizes);
  TWITE_TRY(expect_memory(dims));
  std::free(std::exchange(tensor.dims, dims));
  return {};
}

Result<size_t> bytes_needed(const TfLiteTensor& tensor) {
  const std::optional<DataType> type = from_c_type(tensor.type);
  if (!type) return invalid_argument({"a tensor has the unknown type ", int{tensor.type}});
  return byte_size(*type, Shape(elements_of(tensor.dims)));
}

Status reallocate(TfLiteTensor& tensor, size_t bytes) {
  if (!owns_data(tensor)) return {};
  const size_t kept = bytes_of(tensor).size();
  if (tensor.data.data == nullptr || bytes > kept) {
    // A file may declare any size for an output, and calloc leaves the pages untouched.
    void* const block = std::calloc(std::max<size_t>(bytes, 1), 1);
    TWITE_TRY(expect_memory(block));
    if (kept > 0) std::memcpy(block, tensor.data.data, kept);
    std::free(std::exchange(tensor.data.data, block));
  }
  tensor.bytes = bytes;
  return {};
}

void borrow(TfLiteTensor& tensor, std::span<const std::byte> memory) {
  tensor.data.raw_const = reinterpret_cast<const char*>(memory.data());
  tensor.bytes = memory.size();
}

void release(TfLiteQuantization& quantization) {
  void* const params = quantization.params;
  if (quantization.type == kTfLiteAffineQuantization && params != nullptr) {
    std::free(static_cast<TfLiteAffineQuantization*>(params)->scale);
    std::free(static_cast<TfLiteAffineQuantization*>(params)->zero_point);
  }
  if (kHasBlockwiseScales && params != nullptr) {
    if (quantization.type == kTfLiteMultiAxisQuantization) {
      std::free(static_cast<TfLiteMultiAxisQuantization*>(params)->quantized_dimensions);
    } else if (quantization.type == kShapedBlocks) {
      std::free(static_cast<ShapedBlocks*>(params)->block_shape);
    }
  }
  if (quantization.type != kTfLiteNoQuantization) std::free(params);
  quantization = {};
}

void release(TfLiteTensor& tensor) {
  if (owns_data(tensor)) std::free(tensor.data.data);
  std::free(tensor.dims);
  std::free(const_cast<TfLiteIntArray*>(tensor.dims_signature));
  release(tensor.quantization);
  if (TfLiteSparsity* const sparsity = tensor.sparsity;
      kHasSparseConstants && sparsity != nullptr) {
    for (const auto& level : std::span(sparsity->dim_metadata, sparsity->dim_metadata_size)) {
      std::free(level.array_segments);
      std::free(level.array_indices);
    }
    std::free(sparsity->dim_metadata);
    std::free(sparsity->traversal_order);
    std::free(sparsity->block_map);
    std::free(sparsity);
  }
  tensor = {};
}

}  // namespace twite::internal::host
