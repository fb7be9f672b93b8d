#include "import/tensors.h"

#include <algorithm>
#include <cstring>

#include "base/errors.h"
#include "graph/blocks.h"
#include "graph/constants.h"
#include "graph/features.h"
#include "import/external_buffers.h"
#include "import/schema.h"
#include "import/sparsity.h"
#include "ops/graph_checks.h"

namespace twite::internal {
namespace {

Shape read_shape(const Table& table, int slot) {
  const std::span<const std::byte> stored = table.elements(slot, sizeof(int32_t));
  return Shape(
      std::span(reinterpret_cast<const int32_t*>(stored.data()), stored.size() / sizeof(int32_t)));
}

// None or one stands for one with each scale. Most are all 0, and those share their memory.
Result<SharedArray<int32_t>> read_zero_points(const Table& table, size_t scales, ArrayPool& pool) {
  const std::span<const std::byte> stored =
      table.elements(schema::quantization::kZeroPoints, sizeof(int64_t));
  const size_t given = stored.size() / sizeof(int64_t);
  const size_t count = given <= 1 ? scales : given;
  const std::span<const std::byte> zeros = std::as_bytes(std::span(pool.zeros(2 * given)));
  if (given == 0 || std::memcmp(stored.data(), zeros.data(), zeros.size()) == 0)
    return pool.zeros(count);
  const std::shared_ptr<void> narrowed = pool.cut(count * sizeof(int32_t));
  for (size_t i = 0; i < count; ++i) {
    int64_t zero_point = 0;
    std::memcpy(&zero_point, &stored[i % given * sizeof zero_point], sizeof zero_point);
    TWITE_REQUIRE(zero_point == static_cast<int32_t>(zero_point), "it has a zero point of ",
                  zero_point);
    static_cast<int32_t*>(narrowed.get())[i] = static_cast<int32_t>(zero_point);
  }
  return SharedArray<int32_t>(narrowed, count);
}

Result<Quantization> read_quantization(const Table& table, const Shape& shape, ArrayPool& pool) {
  TWITE_TRY(table.refuse_unknown_fields(schema::quantization::kKnown, "QuantizationParameters"));
  Quantization result;
  // Details take the place of everything else.
  if (table.scalar<uint8_t>(schema::quantization::kDetailsTag) != schema::quantization::kNone) {
    return result;
  }
  const std::span<const std::byte> scales =
      table.elements(schema::quantization::kScales, sizeof(float));
  if (scales.empty()) return result;
  result.scales = {pool.cut(scales.size(), scales), scales.size() / sizeof(float)};
  TWITE_ASSIGN(result.zero_points, read_zero_points(table, result.scales.size(), pool));
  // Early converters gave a bias the axis of its filter. A vector has only one that can be meant.
  if (shape.rank() > 1) result.axis = table.scalar<int32_t>(schema::quantization::kAxis);
  return result;
}

Status attach_constant(FlatFile& file, const Table& sparse, std::span<const std::byte> data,
                       TensorDecl& tensor) {
  TWITE_ASSIGN(auto sparsity, read_sparsity(sparse));
  TWITE_TRY(store_constant(tensor, data, std::move(sparsity)));
  // Past its allowance the file fails, and no further tensor is read.
  if (tensor.constant->owner != nullptr) file.may_copy(tensor.constant->bytes.size());
  return {};
}

Status read_data(FlatFile& file, const Table& table, const Buffers& buffers, TensorDecl& tensor) {
  const Table sparse = table.table(schema::tensor::kSparsity);
  const auto external_id = table.scalar<uint32_t>(schema::tensor::kExternalBuffer);
  const auto buffer = table.scalar<uint32_t>(schema::tensor::kBuffer);
  TWITE_REQUIRE(buffer == 0 || buffer < buffers.inside.size(), "buffer ", buffer,
                " does not exist");
  if (buffer != 0 && !buffers.inside[buffer].empty()) {
    TWITE_REQUIRE(external_id == 0, "it has both a buffer and an external_buffer");
    return attach_constant(file, sparse, buffers.inside[buffer], tensor);
  }
  if (external_id == 0) {
    TWITE_REFUSE_UNLESS(!sparse.exists(), "it has sparsity, and no data");
    return {};
  }
  if constexpr (!kHasExternalBuffers) return left_out(kExternalBuffers);
  TWITE_ASSIGN(MappedBytes data, buffers.external->find(external_id));
  TWITE_TRY(attach_constant(file, sparse, data.bytes, tensor));
  if (tensor.constant->owner == nullptr) tensor.constant->owner = std::move(data.owner);
  return {};
}

Status read_tensor(FlatFile& file, const Table& table, const Buffers& buffers, ArrayPool& pool,
                   TensorDecl& tensor) {
  const std::span<const std::byte> name = table.elements(schema::tensor::kName, 1);
  tensor.name = SharedText({pool.cut(name.size() + 1, name), name.size()});
  TWITE_TRY(table.refuse_unknown_fields(schema::tensor::kKnown, "Tensor"));
  const auto type = table.scalar<uint8_t>(schema::tensor::kType);
  TWITE_REFUSE_UNLESS(type < kDataTypeCount, "it has the unknown type ", type);
  tensor.type = static_cast<DataType>(type);
  tensor.shape = read_shape(table, schema::tensor::kShape);
  tensor.shape_signature = read_shape(table, schema::tensor::kShapeSignature);
  if (tensor.shape_signature.rank() == 0) tensor.shape_signature = tensor.shape;
  tensor.is_variable = table.scalar<uint8_t>(schema::tensor::kIsVariable) != 0;
  TWITE_ASSIGN(tensor.quantization,
               read_quantization(table.table(schema::tensor::kQuantization), tensor.shape, pool));
  TWITE_TRY(read_data(file, table, buffers, tensor));
  return check_tensor(tensor);
}

Result<const TensorDecl*> find_block_table(FlatFile& file, std::span<const TensorDecl> tensors,
                                           int32_t id) {
  TWITE_REQUIRE(static_cast<size_t>(id) < tensors.size(), "its blocks' tensor ", id,
                " does not exist");
  if (!file.may_copy(tensors[id].shape.count() * sizeof(float))) return file.status();
  return &tensors[id];
}

// Blocks' scales and zero points are other tensors, so they are read after all of those.
Status read_details(FlatFile& file, const Table& table, std::span<const TensorDecl> tensors,
                    ArrayPool& pool, BlockScales& known, TensorDecl& tensor) {
  namespace kinds = schema::quantization;
  namespace slots = schema::blockwise;
  const auto kind = table.scalar<uint8_t>(kinds::kDetailsTag);
  const Table details = table.table(kinds::kDetails);
  if (kind == kinds::kNone) return details.refuse_unknown_fields(0, "QuantizationDetails");
  TWITE_REFUSE_UNLESS(kind == kinds::kBlockwise || kind == kinds::kMultiAxis,
                      "its quantization details have the ",
                      kind == kinds::kCustom ? "custom" : "unknown", " type ", kind);
  if constexpr (!kHasBlockwiseScales) return left_out(kBlockwiseScales);
  TWITE_REQUIRE(details.exists(), "its quantization details are missing");
  TWITE_TRY(details.refuse_unknown_fields(slots::kKnown, "QuantizationDetails"));
  BlockDeclaration declared = {.block_size = details.scalar<int32_t>(slots::kBlockSize),
                               .quantized_axis = table.scalar<int32_t>(kinds::kAxis),
                               .pool = &pool};
  TWITE_ASSIGN(declared.scales,
               find_block_table(file, tensors, details.scalar<int32_t>(slots::kScales)));
  if (const auto id = details.scalar<int32_t>(slots::kZeroPoints); id != kNoTensor) {
    TWITE_ASSIGN(declared.zero_points, find_block_table(file, tensors, id));
  }
  if (kind == kinds::kBlockwise) {
    const std::vector<int32_t> block_shape = details.list<int32_t>(slots::kBlockShape);
    declared.block_shape = block_shape;
    TWITE_ASSIGN(tensor.quantization, blockwise_quantization(tensor, declared));
  } else {
    const std::vector<int32_t> axes = details.list<int32_t>(slots::kAxes);
    declared.quantized_axes = axes;
    TWITE_ASSIGN(tensor.quantization, multi_axis_quantization(tensor, declared));
  }
  // Its scales may have been spread out.
  const int64_t added = std::ssize(tensor.quantization.scales) - declared.scales->shape.count();
  if (added > 0 && !file.may_copy(added * sizeof(float))) return file.status();
  known.share(*declared.scales, tensor.quantization);
  return check_tensor(tensor);
}

}  // namespace

Result<std::vector<TensorDecl>> read_tensors(FlatFile& file, const Table& subgraph,
                                             const Buffers& buffers, ArrayPool& pool,
                                             BlockScales& known) {
  const std::vector<Table> tables = subgraph.tables(schema::subgraph::kTensors);
  if (!file.may_copy(tables.size() * sizeof(TensorDecl))) return file.status();
  std::vector<TensorDecl> tensors;
  // Each node may add one, before its fused activation.
  tensors.reserve(tables.size() + subgraph.table_count(schema::subgraph::kOperators));
  const auto about = [&](size_t id, const Status& status) {
    return status.ok() ? status
                       : in_context(status, {"tensor ", id, " ('", tensors[id].name, "')"});
  };
  for (size_t id = 0; id < tables.size(); ++id) {
    tensors.push_back({});
    TWITE_TRY(about(id, read_tensor(file, tables[id], buffers, pool, tensors[id])));
  }
  for (size_t id = 0; id < tables.size(); ++id) {
    const Table quantization = tables[id].table(schema::tensor::kQuantization);
    TWITE_TRY(about(id, read_details(file, quantization, tensors, pool, known, tensors[id])));
  }
  return tensors;
}

}  // namespace twite::internal
