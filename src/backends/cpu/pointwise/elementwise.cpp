// A chain of elementwise operators runs a strip at a time, so that what passes between them stays
// in L1. Integers are decoded to floats on the way in, and encoded on the way out.
#include "backends/cpu/pointwise/elementwise.h"

#include <algorithm>

#include "backends/cpu/pointwise/operand.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/pointwise/quantized_pair.h"
#include "backends/cpu/tasks.h"
#include "graph/features.h"
#include "ops/math/unary.h"
#include "passes/patterns/activation.h"

namespace twite::internal::cpu {
namespace {

// One operator, applied to the running value and perhaps to another operand.
struct Link {
  StripFunction function = nullptr;
  Parameters parameters;
  int operand = -1;  // An index into the step's inputs.
  bool operand_is_first = false;
  void (*on_rows)(const RowBlock&) = nullptr;  // The same function, if it takes two.
};

class ElementwiseStep final : public Step {
 public:
  ElementwiseStep(Isa isa, const Graph& graph) : isa_(isa), graph_(graph) {}

  void encode_as(const TensorDecl& output, Range range) {
    range_ = range;
    encoding_ = encoding_of(output, range);
    encode_ = encoder_of(isa_, output.type);
    output_bytes_ = bits_of(output.type) / 8;
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& output = context.values[outputs[0]];
    const int64_t count = output.count();
    if (count == 0) return make_idle_task(context);
    if (quantized_pair != nullptr) {
      TaskResult task =
          plan_quantized_pair(context, isa_, graph_, *quantized_pair, outputs[0], range_);
      if (!task.ok() || *task != nullptr) return task;
    }
    std::vector<Source> sources;
    int64_t bytes = bytes_of_floats(2 * kStripRoom);
    for (const TensorId id : inputs) {
      const Value& input = context.values[id];
      const auto width = static_cast<int64_t>(input.element_bytes());
      Source source = {Operand(isa_, input.shape, output.shape, width), id, bytes};
      if (input.type() != DataType::kFloat32) {
        source.decode = decoder_of(isa_, input.type());
        source.decoding = decoding_of(*input.decl);
      }
      bytes += round_up(source.operand.prepared_bytes(), kUnit);
      sources.push_back(source);
    }
    const Workload load = {
        .units = divide_up(count, kUnit),
        .cycles = static_cast<double>(count) * static_cast<double>(links.size() + 2) / 6,
        .scratch_each = static_cast<uint64_t>(bytes)};
    return make_task(
        context, load,
        [this, count, sources = std::move(sources)](std::span<Value> values, const Share& share) {
          run(sources, values, share.first * kUnit, std::min(share.end * kUnit, count),
              share.scratch);
        });
  }

  std::vector<Link> links;
  const Node* quantized_pair = nullptr;  // The only link, if it combines two quantized tensors.

 private:
  // Threads divide the output at multiples of this, so that they share no cache line.
  static constexpr int64_t kUnit = Buffer::kAlignment;

  struct Source {
    Operand operand;
    TensorId id;
    int64_t prepared_at;
    Decoder decode = nullptr;  // Null for floats.
    Decoding decoding = {};
  };

  // Whether all is one function of two float tensors, which is the first node's.
  bool is_lone_pair(std::span<const Source> sources) const {
    return links.size() == 1 && links[0].on_rows != nullptr && sources.size() == 2 &&
           !links[0].operand_is_first && encode_ == nullptr && sources[0].decode == nullptr &&
           sources[1].decode == nullptr;
  }

  void run_rows(std::span<const Source> sources, std::span<Value> values, int64_t first,
                int64_t end, int64_t row) const {
    while (first < end) {
      RowBlock block = rows_between(first, end, row, data_of<float>(values[outputs[0]]) + first);
      for (int i = 0; i < 2; ++i)
        block.sources[i] = sources[i].operand.find_rows(values[sources[i].id].data, first, block);
      links[0].on_rows(block);
      first += block.rows * block.count;
    }
  }

  void run(std::span<const Source> sources, std::span<Value> values, int64_t first, int64_t end,
           std::byte* bytes) const {
    if (kHasFloats && is_lone_pair(sources)) {
      const int64_t row = std::min(sources[0].operand.row(), sources[1].operand.row());
      if (row >= kLongRow) return run_rows(sources, values, first, end, row);
    }
    auto* const scratch = reinterpret_cast<float*>(bytes);
    size_t passes = links.size() + (encode_ != nullptr ? 1 : 0);
    for (const Source& source : sources) {
      source.operand.prepare(values[source.id].data, bytes + source.prepared_at);
      passes += (source.decode != nullptr ? 1 : 0) + (source.operand.is_broadcast() ? 1 : 0);
    }
    // A lone pass needs no scratch, but a sine reads its strip twice.
    const int64_t longest = passes == 1 ? 16 * kStrip : kStrip;
    for (; first < end; first += longest) {
      const int64_t count = std::min(longest, end - first);
      const auto read = [&](const Source& source, float* strip) -> const float* {
        // Integers are gathered at the strip's end, which decoding reads before it writes.
        const int64_t skipped =
            source.operand.is_broadcast() ? kStrip * (4 - source.operand.element_bytes()) : 0;
        const std::byte* const elements =
            source.operand.read(values[source.id].data, bytes + source.prepared_at, first, count,
                                reinterpret_cast<std::byte*>(strip) + skipped);
        if (source.decode == nullptr) return reinterpret_cast<const float*>(elements);
        source.decode(strip, reinterpret_cast<const uint8_t*>(elements), count, source.decoding);
        return strip;
      };
      // Only the last link writes the output, which may be the memory of any of the operands.
      float* const result =
          encode_ != nullptr ? scratch : data_of<float>(values[outputs[0]]) + first;
      const float* value = read(sources[0], links.empty() ? result : scratch);
      for (const Link& link : links) {
        const float* other =
            link.operand < 0 ? value : read(sources[link.operand], scratch + kStripRoom);
        float* const to = &link == &links.back() ? result : scratch;
        link.function(to, link.operand_is_first ? other : value,
                      link.operand_is_first ? value : other, count, link.parameters);
        value = to;
      }
      if (encode_ == nullptr) continue;
      encode_(data_of<uint8_t>(values[outputs[0]]) + first * output_bytes_, value, count,
              encoding_);
    }
  }

  Isa isa_;
  const Graph& graph_;
  Encoder encode_ = nullptr;  // Null for floats.
  Encoding encoding_;
  Range range_;  // What the encoding clamps to.
  int64_t output_bytes_ = 0;
};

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
    {OpCode::kDiv, DataType::kFloat32, link_of<Function::kDivide>},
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
