#include "backends/gpu/constants.h"

#include <algorithm>

#include "base/bit_cast.h"
#include "base/errors.h"
#include "base/half.h"
#include "graph/constants.h"

namespace twite::internal::gpu {
namespace {

template <class Stored>
void dequantize(const Value& stored, Reading reading, std::span<float> reals) {
  const Quantization& quantization = stored.quantization();
  const size_t scales = std::max<size_t>(quantization.scales.size(), 1);
  const size_t stretch = scales == 1 ? reals.size()
                         : quantization.block_size > 0
                             ? quantization.block_size
                             : stored.shape.count(quantization.axis + 1, stored.rank());
  const Stored* const integers = stored.elements<Stored>().data();
  for (size_t first = 0; first < reals.size(); first += stretch) {
    const float scale =
        reading == Reading::kInSteps ? 1 : quantization.scale(first / stretch % scales);
    const int32_t zero_point = quantization.zero_point(first / stretch % scales);
    for (size_t i = first; i < first + stretch; ++i) {
      reals[i] = scale * static_cast<float>(integers[i] - zero_point);
    }
  }
}

template <class Stored>
void widen(const Value& stored, std::span<float> reals) {
  const Stored* const numbers = stored.elements<Stored>().data();
  for (size_t i = 0; i < reals.size(); ++i) reals[i] = static_cast<float>(numbers[i]);
}

int32_t narrowed(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
}

}  // namespace

Result<Array> upload_constant(const TensorDecl& tensor, Device& device) {
  TWITE_ASSIGN(const Value value, decode_constant(tensor));
  Array array = {encoding_of(tensor), value.count()};
  if (tensor.type == DataType::kInt64) array.encoding.type = DataType::kInt32;
  array.width = array.encoding.bytes();
  if (array.count == 0) return array;
  if (array.count == 1 && array.encoding.is_real()) {
    TWITE_ASSIGN(const Value real, decode_reals(tensor));
    array.immediate = bit_cast<int32_t>(real.elements<float>()[0]);
  } else if (array.count == 1) {
    const int32_t integer = narrowed(value.integer_at(0));
    array.immediate = tensor.type == DataType::kBool ? integer != 0 : integer;
  } else if (tensor.type == DataType::kInt64) {
    Buffer indices;
    const size_t bytes = value.bytes / 2;
    TWITE_TRY(indices.reserve(bytes));
    for (int64_t i = 0; i < array.count; ++i)
      indices.as<int32_t>()[i] = narrowed(value.integer_at(i));
    TWITE_ASSIGN(array.memory, device.allocate(bytes, {indices.data(), bytes}));
  } else {
    TWITE_ASSIGN(array.memory, device.allocate(value.bytes, value.elements<std::byte>()));
  }
  return array;
}

bool is_symmetric(const TensorDecl& tensor) { return tensor.quantization.zero_points.are_all(0); }

Result<Value> decode_reals(const TensorDecl& tensor, Reading reading) {
  static const TensorDecl kFloats;
  TWITE_ASSIGN(Value stored, decode_constant(tensor));
  if (tensor.type == DataType::kFloat32) return stored;
  Value result = {.decl = &kFloats};
  TWITE_TRY(result.allocate(tensor.shape));
  const std::span<float> reals = result.mutable_elements<float>();
  if (tensor.type == DataType::kInt8 ||
      (tensor.type == DataType::kUint8 && reading == Reading::kAsSigned)) {
    dequantize<int8_t>(stored, reading, reals);
  } else if (tensor.type == DataType::kUint8) {
    dequantize<uint8_t>(stored, reading, reals);
  } else if (tensor.type == DataType::kInt16) {
    dequantize<int16_t>(stored, reading, reals);
  } else if (tensor.type == DataType::kFloat16) {
    widen<Float16>(stored, reals);
  } else if (tensor.type == DataType::kBfloat16) {
    widen<Bfloat16>(stored, reals);
  } else if (tensor.type == DataType::kInt32) {
    widen<int32_t>(stored, reals);
  } else {
    widen<int64_t>(stored, reals);
  }
  return result;
}

}  // namespace twite::internal::gpu
