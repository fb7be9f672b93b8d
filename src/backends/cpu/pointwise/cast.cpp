// CAST among the common types. One to or from float16 goes through float32.
#include "backends/cpu/pointwise/typed_step.h"

namespace twite::internal::cpu {
namespace {

constexpr TypeSet kCastTypes = {kQuantizedTypes, kIndexTypes, DataType::kFloat32,
                                DataType::kFloat16, DataType::kBool};

template <class In, class Out>
TypedFunction cast_function([[maybe_unused]] Isa isa) {
  if constexpr (std::is_same_v<In, Out> && sizeof(In) > 1) {
    return nullptr;
  } else {
    return TWITE_KERNEL(isa, map_typed, Typed::kCast, In, Out);
  }
}

template <class In>
TypedFunction cast_function(Isa isa, DataType to) {
  // An integer wraps, so it gives either kind of byte the same bits.
  using SignedByte = std::conditional_t<std::is_integral_v<In>, uint8_t, int8_t>;
  if (to == DataType::kBool) return TWITE_KERNEL(isa, map_typed, Typed::kIsTrue, In, uint8_t);
  if (to == DataType::kInt8) return cast_function<In, SignedByte>(isa);
  if (to == DataType::kUint8) return cast_function<In, uint8_t>(isa);
  if (to == DataType::kInt16) return cast_function<In, int16_t>(isa);
  if (to == DataType::kInt32) return cast_function<In, int32_t>(isa);
  return to == DataType::kInt64 ? cast_function<In, int64_t>(isa) : cast_function<In, float>(isa);
}

// A caller may give any byte but 0 for true. For a type that is no wider integer, it gives bytes.
TypedFunction truth_function(Isa isa, DataType to) {
  if (to == DataType::kInt16) return TWITE_KERNEL(isa, map_typed, Typed::kIsTrue, uint8_t, int16_t);
  if (to == DataType::kInt32) return TWITE_KERNEL(isa, map_typed, Typed::kIsTrue, uint8_t, int32_t);
  if (to == DataType::kInt64) return TWITE_KERNEL(isa, map_typed, Typed::kIsTrue, uint8_t, int64_t);
  return cast_function<uint8_t>(isa, DataType::kBool);
}

template <class In>
StepResult build_cast(Builder& builder, const Node& node) {
  const Isa isa = builder.isa;
  DataType from = builder.graph.input_of(node, 0).type;
  const DataType to = builder.graph.output_of(node).type;
  auto step = std::make_unique<TypedStep>(builder, node);
  if (from == DataType::kFloat16) {
    step->stages.push_back(TWITE_KERNEL(isa, map_typed, Typed::kFromHalf, uint16_t, float));
    from = DataType::kFloat32;
  } else if (from == DataType::kBool) {
    step->stages.push_back(truth_function(isa, to));
    from = TypeSet{kQuantizedTypes, kIndexTypes}.contains(to) ? to : from;
  }
  const DataType via = to == DataType::kFloat16 ? DataType::kFloat32 : to;
  if (from != via) step->stages.push_back(cast_function<In>(isa, via));
  if (via != to)
    step->stages.push_back(TWITE_KERNEL(isa, map_typed, Typed::kToHalf, float, uint16_t));
  return step;
}

Status accepts_cast(const Graph& graph, const Node& node) {
  const DataType from = graph.input_of(node, 0).type;
  const DataType to = graph.output_of(node).type;
  TWITE_REFUSE_UNLESS(kCastTypes.contains(to) && from != to, "no kernel casts ", from, " to ", to);
  return {};
}

template <class In>
constexpr KernelVariant casting(TypeSet types, OpCode code = OpCode::kCast) {
  return typed_variant(code, types, accepts_cast, build_cast<In>);
}

constexpr KernelVariant kCastTable[] = {
    casting<float>({DataType::kFloat32, DataType::kFloat16}),
    casting<float>(DataType::kFloat16, OpCode::kDequantize),
    casting<uint8_t>({DataType::kUint8, DataType::kBool}),
    casting<int8_t>(DataType::kInt8),
    casting<int16_t>(DataType::kInt16),
    casting<int32_t>(DataType::kInt32),
    casting<int64_t>(DataType::kInt64),
};

}  // namespace

extern const VariantFamily kCastVariants = selected<kCastTable>();

}  // namespace twite::internal::cpu
