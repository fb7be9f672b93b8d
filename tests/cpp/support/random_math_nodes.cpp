// Reductions, comparisons, casts, and the elementwise operators that need values of their own.
#include <algorithm>

#include "ops/math/conversion.h"
#include "ops/math/reduce.h"
#include "support/random_nodes.h"

namespace twite::testing {
namespace {

Kind plain_kind(DataType type, float least, float most) { return {type, {}, least, most}; }

TensorId add_reduction(GraphBuilder& builder, OpCode code, DataType type) {
  Random& random = builder.random;
  Shape shape = random_shape(random, 1);
  std::vector<int32_t> axes = {random.between(0, shape.rank() - 1)};
  if (random.one_in(2)) axes.push_back(random.between(-shape.rank(), -1));
  if (random.one_in(4)) {
    // Many short rows.
    shape = {random.between(9, 300), random.between(1, 9), random.between(1, 7)};
    axes = {0, random.between(1, 2)};
  }
  // Sums stay near 1, where the order of the additions matters less than the tolerance.
  Kind kind = random_kind(random, type, type == kInt32 ? 1e9F : code == kSum ? 0.02F : 2);
  if (code == kReduceProd && type == kFloat32) kind = plain_kind(type, 0.9F, 1.1F);
  const bool rescales = (code == kSum || code == kMean) && random.one_in(2);
  return builder.node_with(code, {builder.input(kind, shape), builder.integers(axes)},
                           rescales ? random_kind(random, type, 1) : kind,
                           ReduceAttributes{.keep_dims = random.one_in(2)});
}

TensorId add_running_sum(GraphBuilder& builder, DataType type) {
  Random& random = builder.random;
  const Shape shape = random_shape(random, 1);
  return builder.node_with(kCumsum,
                           {builder.input(plain_kind(type, -1e9F, 1e9F), shape),
                            builder.integers({random.between(0, shape.rank() - 1)}, {})},
                           {type}, CumsumAttributes{random.one_in(2), random.one_in(2)});
}

TensorId add_segments(GraphBuilder& builder, OpCode code) {
  Random& random = builder.random;
  const Shape shape = random_shape(random, 1);
  std::vector<int32_t> ids(shape[0]);
  for (size_t i = 1; i < ids.size(); ++i)
    ids[i] = code == kSegmentSum ? ids[i - 1] + random.one_in(4) : random.between(-1, 3);
  std::vector<TensorId> inputs = {builder.input(plain_kind(kFloat32, 0.9F, 1.1F), shape),
                                  builder.integers(ids)};
  if (code != kSegmentSum) inputs.push_back(builder.integers({5}, {}));
  return builder.node(code, inputs);
}

TensorId add_row_function(GraphBuilder& builder, OpCode code, DataType type) {
  const int32_t lowest = type == kInt8 ? -128 : 0;
  Kind output = {type};
  if (type != kFloat32) {
    add_scale(output.quantization, code == kLogSoftmax ? 1.0F / 16 : 1.0F / 128,
              lowest + (code == kLogSoftmax ? 255 : 128));
  }
  Random& random = builder.random;
  return builder.node(code, {builder.input(random_kind(random, type, 6), random_shape(random, 1))},
                      output);
}

// Each operand has the whole shape, or is broadcast to it.
TensorId add_broadcasting(GraphBuilder& builder, OpCode code, const std::vector<Kind>& operands,
                          const Kind& output) {
  Random& random = builder.random;
  const Shape shape = random_shape(random, code == kSelect ? 1 : 0);
  std::vector<TensorId> inputs;
  for (const Kind& kind : operands) {
    const bool is_whole = code == kSelect || code == kAddN || random.one_in(2);
    inputs.push_back(builder.input(kind, is_whole ? shape : random_broadcast(random, shape)));
  }
  if (code == kSelect && random.one_in(2)) inputs[0] = builder.input({kBool}, {shape[0]});
  if (output.type == kBool && code != kSelect && code != kSelectV2 && random.one_in(8))
    inputs.back() = inputs[0];
  return builder.node_with(code, inputs, output, FakeQuantAttributes{-1.3F, 2.1F, 5, true});
}

TensorId add_cast(GraphBuilder& builder, DataType from) {
  Random& random = builder.random;
  // One cast to each type, of which all but the last are outputs already.
  const float size = random.pick({3.0F, 300.0F, 1e5F, 2e9F});
  const TensorId input = builder.input(plain_kind(from, -size, size), random_shape(random));
  TensorId last = kNoTensor;
  for (const DataType to : {kFloat32, kFloat16, kInt8, kUint8, kInt16, kInt32, kInt64, kBool}) {
    if (to == from && !TypeSet{kFloat32, kIndexTypes}.contains(to)) continue;
    if (last != kNoTensor) builder.output(last);
    last = builder.node(kCast, {input}, {to});
  }
  return last;
}

TensorId add_power(GraphBuilder& builder, DataType type) {
  Random& random = builder.random;
  if (type == kInt32)
    return add_broadcasting(builder, kPow, {plain_kind(type, -9, 9), plain_kind(type, 0, 40)},
                            {type});
  if (random.one_in(2)) return add_broadcasting(builder, kPow, {{type, {}, 0, 9}, {type}}, {type});
  const float exponent = random.pick({2.0F, 3.0F, -3.0F, 0.5F, 0.0F});
  return builder.node(kPow, {builder.input({}, random_shape(random)),
                             builder.constant({}, {}, bytes_of<float>({exponent}))});
}

// A quantized function that has a table of every value that its input may take.
TensorId add_tabulated(GraphBuilder& builder, OpCode code, DataType type) {
  Random& random = builder.random;
  const Kind kind = random_kind(random, type, 8);
  const Shape shape = type == kInt16 ? Shape{random.between(4096, 5000)} : random_shape(random);
  Bytes feed = builder.random_bytes(kind, shape);
  const auto make_positive = [&]<class T>(T* values) {
    for (int64_t i = 0; (code == kSqrt || code == kRsqrt) && i < shape.count(); ++i)
      values[i] = std::max<int32_t>(values[i], kind.quantization.zero_point());
  };
  if (type == kInt16) make_positive(reinterpret_cast<int16_t*>(feed.data()));
  if (type == kInt8) make_positive(reinterpret_cast<int8_t*>(feed.data()));
  if (type == kUint8) make_positive(reinterpret_cast<uint8_t*>(feed.data()));
  return add_random_unary(builder, code, builder.input(kind, shape, feed));
}

}  // namespace

TensorId add_random_math_node(GraphBuilder& builder, OpCode code, DataType type) {
  Random& random = builder.random;
  const Kind kind = kind_spanning(type, -3, 3);
  switch (code) {
    case kMean:
    case kSum:
    case kReduceMax:
    case kReduceMin:
    case kReduceProd:
    case kReduceAny:
    case kReduceAll:
      return add_reduction(builder, code, type);
    case kCumsum:
      return add_running_sum(builder, type);
    case kSegmentSum:
    case kUnsortedSegmentSum:
    case kUnsortedSegmentProd:
    case kUnsortedSegmentMax:
    case kUnsortedSegmentMin:
      return add_segments(builder, code);
    case kLogSoftmax:
    case kL2Normalization:
      return add_row_function(builder, code, type);
    case kCast:
      return add_cast(builder, type);
    case kPow:
      return add_power(builder, type);
    case kEqual:
    case kNotEqual:
    case kLess:
    case kLessEqual:
    case kGreater:
    case kGreaterEqual:
      return add_broadcasting(builder, code,
                              {kind, random.one_in(2) ? kind : random_kind(random, type)}, {kBool});
    case kSelect:
    case kSelectV2:
      return add_broadcasting(builder, code, {{kBool}, kind, kind}, kind);
    case kMaximum:
    case kMinimum:
      return random.one_in(2) ? kNoTensor : add_broadcasting(builder, code, {kind, kind}, kind);
    case kLogicalAnd:
    case kLogicalOr:
    case kBitwiseXor:
    case kRightShift:
      return add_broadcasting(builder, code,
                              {plain_kind(type, -1e9F, 1e9F), plain_kind(type, -3, 40)}, kind);
    case kDiv:
    case kFloorDiv:
    case kFloorMod: {
      if (code == kDiv && (type == kFloat32 || kQuantizedTypes.contains(type))) return kNoTensor;
      const float sign = random.one_in(2) ? 1 : -1;
      return add_broadcasting(
          builder, code,
          {plain_kind(type, -2e9F, 2e9F), plain_kind(type, 10 * sign - 9, 10 * sign + 9)}, kind);
    }
    case kAddN:
      return add_broadcasting(builder, code, std::vector(random.between(2, 5), kind), kind);
    case kLogicalNot:
    case kSign:
    case kFloor:
    case kCeil:
    case kRound:
    case kFakeQuant:
      return add_broadcasting(builder, code, {kind}, kind);
    case kSqrt:
    case kRsqrt:
      return type == kFloat32 ? kNoTensor : add_tabulated(builder, code, type);
    case kAbs:
    case kElu:
    case kExp:
    case kGelu:
    case kLog:
    case kLogistic:
    case kTanh:
      return type == kInt16 ? add_tabulated(builder, code, type) : kNoTensor;
    default:
      return kNoTensor;
  }
}

}  // namespace twite::testing
