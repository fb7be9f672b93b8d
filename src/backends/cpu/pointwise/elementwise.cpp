// Which operators are links of an elementwise chain, and how a chain is put together.
#include "backends/cpu/pointwise/elementwise.h"

#include <algorithm>

#include "backends/cpu/pointwise/elementwise_step.h"
#include "graph/features.h"
#include "ops/math/unary.h"
#include "passes/patterns/activation.h"

namespace twite::internal::cpu {
namespace {

template <Function F>
Link link_of(Isa isa, const Node& node) {
  Link link = {TWITE_KERNEL(isa, apply, F)};
  if constexpr (kHasFloats && F < Function::kBlend) {
    link.on_rows = TWITE_KERNEL(isa, apply_to_rows, F);
  } else if constexpr (F == Function::kClamp) {
    const Range range = *clamp_of(node.code);
    link.parameters = {range.lowest, range.highest};
  } else if constexpr (F == Function::kLeakyRelu) {
    link.parameters.first = node.attributes_as<LeakyReluAttributes>().alpha;
  } else if constexpr (F == Function::kGelu) {
    if (node.attributes_as<GeluAttributes>().approximate)
      return link_of<Function::kGeluTanh>(isa, node);
  }
  return link;
}

struct Line {
  OpCode code = OpCode::kCustom;
  TypeSet types;
  Link (*link)(Isa,
               const Node&) = nullptr;  // Null for a conversion, which only decodes or encodes.

  constexpr bool is_selected() const { return build_runs(code, types); }
};

constexpr TypeSet kUntabulatedTypes = {DataType::kFloat32, DataType::kInt16};

constexpr Line kLines[] = {
    {OpCode::kQuantize, kRealTypes},
    {OpCode::kDequantize, kQuantizedTypes},
    {OpCode::kCast, kByteTypes},
    {OpCode::kAdd, kRealTypes, link_of<Function::kAdd>},
    {OpCode::kSub, kRealTypes, link_of<Function::kSubtract>},
    {OpCode::kMul, kRealTypes, link_of<Function::kMultiply>},
    {OpCode::kPrelu, kRealTypes, link_of<Function::kLeak>},
    {OpCode::kDiv, kRealTypes, link_of<Function::kDivide>},
    {OpCode::kMaximum, kRealTypes, link_of<Function::kMaximum>},
    {OpCode::kMinimum, kRealTypes, link_of<Function::kMinimum>},
    {OpCode::kSquaredDifference, kRealTypes, link_of<Function::kSquaredDifference>},
    {OpCode::kRelu, kUntabulatedTypes, link_of<Function::kClamp>},
    {OpCode::kRelu6, kUntabulatedTypes, link_of<Function::kClamp>},
    {OpCode::kReluN1To1, kUntabulatedTypes, link_of<Function::kClamp>},
    {OpCode::kRelu0To1, kUntabulatedTypes, link_of<Function::kClamp>},
    {OpCode::kLeakyRelu, kUntabulatedTypes, link_of<Function::kLeakyRelu>},
    {OpCode::kHardSwish, DataType::kFloat32, link_of<Function::kHardSwish>},
    {OpCode::kLogistic, DataType::kFloat32, link_of<Function::kLogistic>},
    {OpCode::kTanh, DataType::kFloat32, link_of<Function::kTanh>},
    {OpCode::kElu, DataType::kFloat32, link_of<Function::kElu>},
    {OpCode::kGelu, DataType::kFloat32, link_of<Function::kGelu>},
    {OpCode::kExp, DataType::kFloat32, link_of<Function::kExp>},
    {OpCode::kLog, DataType::kFloat32, link_of<Function::kLog>},
    {OpCode::kSqrt, DataType::kFloat32, link_of<Function::kSqrt>},
    {OpCode::kRsqrt, DataType::kFloat32, link_of<Function::kRsqrt>},
    {OpCode::kSquare, DataType::kFloat32, link_of<Function::kSquare>},
    {OpCode::kSin, DataType::kFloat32, link_of<Function::kSin>},
    {OpCode::kCos, DataType::kFloat32, link_of<Function::kCos>},
    {OpCode::kAbs, DataType::kFloat32, link_of<Function::kAbs>},
    {OpCode::kNeg, DataType::kFloat32, link_of<Function::kNegate>},
};

const Line* find_line(const Graph& graph, const Node& node) {
  for (const Line& line : selected<kLines>()) {
    if (line.code == node.code && line.types.contains(graph.input_of(node, 0).type)) return &line;
  }
  return nullptr;
}

// TFLite rounds a difference of bytes to 1/64 of an input's step before it squares it, and a float
// holds one of int16 to 1/256. That shows only in an output so fine that a small difference fills
// it.
Status check_squares(const Graph& graph, const Node& node) {
  const TensorDecl& output = graph.output_of(node);
  if (node.code != OpCode::kSquaredDifference || output.type == DataType::kFloat32) return {};
  const double step = std::max(graph.input_of(node, 0).quantization.scale(),
                               graph.input_of(node, 1).quantization.scale());
  const double finest = step * step * (output.type == DataType::kInt16 ? 8 : 0.25);
  TWITE_REFUSE_UNLESS(output.quantization.scale() >= finest,
                      "its output's scale is too fine for its inputs'");
  return {};
}

Status accepts_elementwise(const Graph& graph, const Node& node) {
  if (node.code == OpCode::kCast) {
    TWITE_REFUSE_UNLESS(graph.input_of(node, 0).quantization.empty() &&
                            graph.output_of(node).type == DataType::kFloat32,
                        "it casts only plain bytes to float32");
    return {};
  }
  const auto require_real = [&](TensorId id) {
    const TensorDecl& tensor = graph.tensors[id];
    return tensor.type == DataType::kInt16 ? require_one_scale(tensor)
                                           : require_float_or_quantized(tensor);
  };
  for (const TensorId id : node.inputs) TWITE_TRY(require_real(id));
  TWITE_TRY(require_real(node.outputs[0]));
  constexpr bool kHasSquares = build_runs(OpCode::kSquaredDifference, kQuantizedTypes);
  return kHasSquares ? check_squares(graph, node) : Status();
}

// Appends a node, one of whose inputs is the running value.
void extend(Builder& builder, ElementwiseStep& step, const Node& node, TensorId running) {
  builder.take(step, node);
  const Line& line = *find_line(builder.graph, node);
  if (line.link == nullptr) return;
  Link link = line.link(builder.isa, node);
  if (node.inputs.size() == 2 && node.inputs[0] != node.inputs[1]) {
    link.operand = static_cast<int>(step.inputs.size());
    link.operand_is_first = node.inputs[0] != running;
    step.inputs.push_back(other_input(node, running));
  }
  step.links.push_back(link);
}

// Goes on into the step's epilogue.
StepResult finish_chain(Builder& builder, std::unique_ptr<ElementwiseStep> step,
                        const Node& first) {
  constexpr size_t kLongestChain = 16;
  const Graph& graph = builder.graph;
  while (step->links.size() < kLongestChain) {
    const TensorId running = step->outputs[0];
    const Node* next = builder.follower(running);
    if (graph.tensors[running].type != DataType::kFloat32 || next == nullptr ||
        find_line(graph, *next) == nullptr)
      break;
    extend(builder, *step, *next, running);
  }

  const TensorDecl& output = graph.tensors[step->outputs[0]];
  if (output.type != DataType::kFloat32) step->encode_as(output, fuse_clamp(builder, *step));
  if (kQuantizedTypes.contains(output.type) && graph.output_of(first).type == output.type &&
      (first.code == OpCode::kAdd || first.code == OpCode::kSub || first.code == OpCode::kMul)) {
    step->quantized_pair = &first;
  }
  if (kHasQuantizedDivisions && first.code == OpCode::kDiv &&
      graph.input_of(first, 1).type != DataType::kFloat32)
    step->quantized_divisor = first.inputs[1];
  for (const TensorId id : step->inputs) {
    if (graph.tensors[id].type == output.type) step->overwritable.push_back(id);
  }
  step->kernel = builder.kernel_name(output.type, "elementwise");
  return step;
}

StepResult build_elementwise(Builder& builder, const Node& first) {
  auto step = std::make_unique<ElementwiseStep>(builder.isa, builder.graph);
  step->inputs = {first.inputs[0]};
  extend(builder, *step, first, first.inputs[0]);
  return finish_chain(builder, std::move(step), first);
}

Link link_of(Isa isa, const patterns::Activation& activation) {
  using enum patterns::Activation::Function;
  return {activation.function == kSilu   ? TWITE_KERNEL(isa, apply, Function::kSilu)
          : activation.function == kGelu ? TWITE_KERNEL(isa, apply, Function::kGelu)
                                         : TWITE_KERNEL(isa, apply, Function::kGeluTanh),
          {activation.beta}};
}

StepResult build_activation(Builder& builder, const Node& node) {
  using enum patterns::Activation::Function;
  const auto found = patterns::Activation::of({builder.graph, *builder.composite}, node.outputs[0]);
  TWITE_REFUSE_UNLESS(found, "it is no activation");
  const Isa isa = builder.isa;
  auto step = std::make_unique<ElementwiseStep>(isa, builder.graph);
  builder.take_composite(*step);
  step->inputs = found->sources();
  step->links = {link_of(isa, *found)};
  if (found->gate != kNoTensor)
    step->links.push_back({TWITE_KERNEL(isa, apply, Function::kMultiply), {}, 1});
  TWITE_ASSIGN(std::unique_ptr<Step> chain, finish_chain(builder, std::move(step), node));
  chain->kernel = builder.kernel_name(builder.graph.tensors[chain->outputs[0]].type,
                                      concat({found->gate != kNoTensor ? "gated " : "",
                                              found->function == kSilu ? "SiLU" : "GELU"}));
  return chain;
}

// For ADD_N.
StepResult build_sum(Builder& builder, const Node& node) {
  auto step = std::make_unique<ElementwiseStep>(builder.isa, builder.graph);
  builder.take(*step, node);
  step->inputs = node.inputs;
  for (int input = 1; input < std::ssize(node.inputs); ++input)
    step->links.push_back({TWITE_KERNEL(builder.isa, apply, Function::kAdd), {}, input});
  return finish_chain(builder, std::move(step), node);
}

// The roundings of a longer sum would add up.
Status accepts_sum(const Graph& /*graph*/, const Node& node) {
  TWITE_REFUSE_UNLESS(node.inputs.size() > 1 && node.inputs.size() <= 256,
                      "it has one input, or over 256");
  return {};
}

float exponent_of(const Graph& graph, const Node& node) {
  const TensorDecl& exponent = graph.input_of(node, 1);
  return exponent.is_plain_constant() && exponent.shape.count() == 1
             ? make_value(exponent).elements<float>()[0]
             : 0;
}

Status accepts_small_power(const Graph& graph, const Node& node) {
  const float exponent = exponent_of(graph, node);
  TWITE_REFUSE_UNLESS(exponent == 0.5F || exponent == 2 || exponent == 3,
                      "its exponent is not 0.5, 2 or 3");
  return {};
}

StepResult build_small_power(Builder& builder, const Node& node) {
  auto step = std::make_unique<ElementwiseStep>(builder.isa, builder.graph);
  builder.take(*step, node);
  step->inputs = {node.inputs[0]};
  const float exponent = exponent_of(builder.graph, node);
  step->links = {{exponent < 1 ? TWITE_KERNEL(builder.isa, apply, Function::kHalfPower)
                               : TWITE_KERNEL(builder.isa, apply, Function::kSquare)}};
  if (exponent == 3)
    step->links.push_back({TWITE_KERNEL(builder.isa, apply, Function::kMultiply), {}, 0});
  return finish_chain(builder, std::move(step), node);
}

constexpr auto kElementwiseTable = [] {
  std::array<KernelVariant, std::size(kLines) + 5> variants{};
  auto last = variants.end();
  *--last = {"elementwise", OpCode::kAddN, DataType::kFloat32, accepts_sum, build_sum};
  *--last = {"small power", OpCode::kPow, DataType::kFloat32, accepts_small_power,
             build_small_power};
  for (const OpCode code : {OpCode::kSilu, OpCode::kExpandedGelu, OpCode::kGatedUnit}) {
    *--last = {"activation", code, DataType::kFloat32, nullptr, build_activation};
  }
  for (size_t i = 0; i < std::size(kLines); ++i) {
    variants[i] = {"elementwise", kLines[i].code, kLines[i].types, accepts_elementwise,
                   build_elementwise};
  }
  return variants;
}();

}  // namespace

StripCall strip_call_for(Isa isa, const Graph& graph, const Node& node) {
  const Line* line = node.inputs.empty() ? nullptr : find_line(graph, node);
  if (line == nullptr || line->link == nullptr) return {};
  const auto is_float = [&](TensorId id) { return graph.tensors[id].type == DataType::kFloat32; };
  if (!is_float(node.outputs[0]) || !std::all_of(node.inputs.begin(), node.inputs.end(), is_float))
    return {};
  const Link link = line->link(isa, node);
  return {link.function, link.parameters};
}

StripCall strip_call_for(Isa isa, const Graph& graph, const Composite& activation) {
  const auto found = patterns::Activation::of({graph, activation}, activation.node.outputs[0]);
  if (!found || found->gate != kNoTensor) return {};
  const Link link = link_of(isa, *found);
  return {link.function, link.parameters};
}

extern const VariantFamily kElementwiseVariants = selected<kElementwiseTable>();

}  // namespace twite::internal::cpu
