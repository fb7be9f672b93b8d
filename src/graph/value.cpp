#include "graph/value.h"

#include <cstring>

#include "base/errors.h"

namespace twite::internal {

int64_t Value::integer_at(int64_t index) const {
  switch (type()) {
    case DataType::kInt8:
      return elements<int8_t>()[index];
    case DataType::kInt16:
      return elements<int16_t>()[index];
    case DataType::kUint16:
      return elements<uint16_t>()[index];
    case DataType::kInt32:
      return elements<int32_t>()[index];
    case DataType::kUint32:
      return elements<uint32_t>()[index];
    case DataType::kInt64:
    case DataType::kUint64:
      return elements<int64_t>()[index];
    default:
      return elements<uint8_t>()[index];
  }
}

Status Value::allocate(const Shape& new_shape, Buffer::Pages pages) {
  TWITE_ASSIGN(const size_t new_bytes, byte_size(type(), new_shape));
  TWITE_TRY(storage.reserve(new_bytes, pages));
  return allocate(new_shape, new_bytes);
}

Status Value::allocate(const Shape& new_shape, size_t new_bytes) {
  TWITE_TRY(storage.reserve(new_bytes, Buffer::Pages::kWhenTouched));
  shape = new_shape;
  data = storage.data();
  bytes = new_bytes;
  return {};
}

Status Value::assign(const Value& source) {
  if (&source == this) return {};
  TWITE_TRY(allocate(source.shape, source.bytes));
  if (bytes > 0 && data != source.data) std::memmove(data, source.data, bytes);
  return {};
}

Value make_value(const TensorDecl& tensor) {
  Value value;
  value.decl = &tensor;
  value.shape = tensor.shape;
  if (tensor.is_plain_constant()) {
    // Nothing writes to a constant: check_wiring() refuses a node or an input that would.
    value.data = const_cast<std::byte*>(tensor.constant->bytes.data());
    value.bytes = tensor.constant->bytes.size();
  }
  return value;
}

std::vector<Value> make_values(const Graph& graph) {
  std::vector<Value> values(graph.tensors.size());
  for (size_t id = 0; id < values.size(); ++id) values[id] = make_value(graph.tensors[id]);
  return values;
}

}  // namespace twite::internal
