// Operators that take rows from a table.
#include "ops/layout/lookup.h"

#include <algorithm>

#include "ops/layout/moved_elements.h"

namespace twite::internal {
namespace {

Status check_dequantized_table(const Value& table) {
  constexpr TypeSet kTypes = {kByteTypes, DataType::kInt4, DataType::kUint4, DataType::kInt2};
  TWITE_TRY(expect_type(table, kTypes, "table"));
  const Quantization& quantization = table.quantization();
  TWITE_REQUIRE(!quantization.empty(), "the table is ", table.type(), ", and has no scale");
  TWITE_REQUIRE(
      quantization.is_per_tensor() || quantization.block_size > 0 || quantization.axis == 0,
      "the table has scales along axis ", quantization.axis, ", and not for its rows");
  // Early converters stored signed weights in uint8 tables, which TFLite still reads as int8.
  const DataType stored = table.is_constant() ? table.decl->constant->stored_type : table.type();
  TWITE_REQUIRE(stored != DataType::kUint8 || quantization.zero_points.are_all(0),
                "a uint8 table holds signed values, so its zero point must be 0");
  return {};
}

Status check_embedding_lookup(const NodeView& node) {
  const Value& table = node.input(1);
  const DataType type = node.output().type();
  TWITE_TRY(expect_type(node.input(0), kIndexTypes, "list of ids"));
  if (table.quantization().grid != nullptr) {
    return expect_type(node.output(), {DataType::kFloat32, DataType::kFloat16}, "output");
  }
  if (type != table.type() && TypeSet{DataType::kFloat32, DataType::kFloat16}.contains(type)) {
    return check_dequantized_table(table);
  }
  TWITE_REQUIRE(table.quantization().scales.size() <= 1,
                "the table has several scales, so the output must be float32 or float16");
  return check_elements_are_kept(node);
}

Status infer_embedding_lookup(const NodeView& node) {
  TWITE_TRY(expect_rank(node.input(0), 1, "list of ids"));
  TWITE_TRY(expect_rank(node.input(1), 2, kMaxRank, "table"));
  TWITE_TRY(check_quantization(node.input(1).quantization(), node.input(1).shape));
  node.output().shape = followed_by(node.input(0).shape, node.input(1).shape, 1);
  return {};
}

void visit_sparse_lookup(AttributeVisitor& visitor, SparseLookupAttributes& attributes) {
  visitor.visit_enum(attributes.combiner,
                     {.slot = 0, .host = TWITE_HOST_OFFSET(SparseLookup, combiner)},
                     SparseLookupAttributes::Combiner::kRootOfSquares);
}

Status check_sparse_lookup(const NodeView& node) {
  TWITE_TRY(expect_type(node.input(0), kIndexTypes, "list of ids"));
  TWITE_TRY(expect_type(node.input(1), kIndexTypes, "list of indices"));
  TWITE_TRY(expect_type(node.input(2), kIndexTypes, "dense shape"));
  TWITE_TRY(expect_type(node.input(3), DataType::kFloat32, "list of weights"));
  TWITE_TRY(expect_type(node.input(4), DataType::kFloat32, "table"));
  return check_type_is_kept(node);
}

// The ids and weights are the entries of a sparse tensor, whose last axis is combined away.
Status infer_sparse_lookup(const NodeView& node) {
  TWITE_TRY(expect_rank(node.input(0), 1, "list of ids"));
  const int64_t count = node.input(0).count();
  TWITE_ASSIGN(const Shape dense, read_shape(node.input(2), "dense shape"));
  TWITE_REQUIRE(dense.rank() > 0, "the dense shape has no axes");
  TWITE_TRY(expect_shape(node.input(1), {count, dense.rank()}, "list of indices"));
  TWITE_TRY(expect_shape(node.input(3), {count}, "list of weights"));
  TWITE_TRY(expect_rank(node.input(4), 2, kMaxRank, "table"));
  node.output().shape = followed_by(leading_axes(dense, dense.rank() - 1), node.input(4).shape, 1);
  return {};
}

Status check_hashtable_lookup(const NodeView& node) {
  TWITE_TRY(expect_type(node.input(0), DataType::kInt32, "list of queries"));
  TWITE_TRY(expect_type(node.input(1), DataType::kInt32, "list of keys"));
  TWITE_TRY(expect_same_elements(node.input(2), node.output(0), "table"));
  return expect_type(node.output(1), DataType::kUint8, "output of hits");
}

Status infer_hashtable_lookup(const NodeView& node) {
  TWITE_TRY(expect_rank(node.input(0), 1, "list of queries"));
  TWITE_TRY(expect_rank(node.input(2), 1, kMaxRank, "table"));
  TWITE_TRY(expect_shape(node.input(1), {node.input(2).shape[0]}, "list of keys"));
  node.output(0).shape = followed_by(node.input(0).shape, node.input(2).shape, 1);
  node.output(1).shape = node.input(0).shape;
  return {};
}

constexpr Operator kLookupTable[] = {
    {.code = OpCode::kEmbeddingLookup,
     .inputs = 2,
     .key_input = 1,
     .check = check_embedding_lookup,
     .infer = infer_embedding_lookup},
    {.code = OpCode::kEmbeddingLookupSparse,
     .inputs = 5,
     .value_inputs = {2},
     .key_input = 4,
     .attributes = attributes<SparseLookupAttributes, visit_sparse_lookup>(20),
     .check = check_sparse_lookup,
     .infer = infer_sparse_lookup},
    {.code = OpCode::kHashtableLookup,
     .inputs = 3,
     .outputs = 2,
     .key_input = 2,
     .check = check_hashtable_lookup,
     .infer = infer_hashtable_lookup},
};

}  // namespace

extern const OperatorFamily kLookupOperators = selected<kLookupTable>();

}  // namespace twite::internal
