// A chain of 8-bit operators with one varying input is one table, which the plain kernels fill. It
// may multiply by that input again, as swish does.
#include <algorithm>
#include <array>
#include <numeric>

#include "backends/cpu/pointwise/kernels/byte_pairs.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/pointwise/quantized_pair.h"
#include "backends/cpu/pointwise/ramp_fit.h"
#include "backends/cpu/tasks.h"
#include "graph/constants.h"

namespace twite::internal::cpu {
namespace {

using Table = std::array<uint8_t, 256>;

Table every_byte() {
  Table table;
  std::iota(table.begin(), table.end(), 0);
  return table;
}

Status accepts_lookup(const Graph& graph, const Node& node) {
  int varying = 0;
  for (const TensorId id : node.inputs) {
    const TensorDecl& input = graph.tensors[id];
    varying += input.constant && input.shape.count() == 1 ? 0 : 1;
    TWITE_REFUSE_UNLESS(input.quantization.scales.size() <= 1, "it has a scale for each channel");
  }
  const TensorDecl& output = graph.output_of(node);
  TWITE_REFUSE_UNLESS(
      varying == 1 && kByteTypes.contains(output.type) && output.quantization.scales.size() <= 1,
      "it is not a function from one byte to another");
  return {};
}

// A negative input is an error, which a table cannot give.
Status accepts_root(const Graph& graph, const Node& node) {
  TWITE_REFUSE_UNLESS(decoding_of(graph.input_of(node, 0)).offset == 0,
                      "its input's range holds negative numbers");
  return accepts_lookup(graph, node);
}

TensorId varying_input(const Graph& graph, const Node& node) {
  return *std::find_if(node.inputs.begin(), node.inputs.end(), [&](TensorId id) {
    return !graph.tensors[id].constant || graph.tensors[id].shape.count() != 1;
  });
}

// Passes each entry of the table through the node.
Status compose(const Builder& builder, const Node& node, Table& table) {
  const Graph& graph = builder.graph;
  TWITE_ASSIGN(const KernelFunction kernel, builder.evaluator(graph, node));
  Node alone = node;
  std::vector<Value> values;
  for (TensorId& id : alone.inputs) {
    if (id == varying_input(graph, node)) {
      Value& entries = values.emplace_back(make_value(graph.tensors[id]));
      entries.shape = {std::ssize(table)};
      entries.data = reinterpret_cast<std::byte*>(table.data());
      entries.bytes = table.size();
    } else {
      TWITE_ASSIGN(values.emplace_back(), decode_constant(graph.tensors[id]));
    }
    id = static_cast<TensorId>(values.size() - 1);
  }
  alone.outputs = {static_cast<TensorId>(values.size())};
  values.push_back(make_value(graph.output_of(node)));
  TWITE_TRY(evaluate(kernel, {alone, values}));
  std::copy_n(values.back().elements<uint8_t>().begin(), table.size(), table.begin());
  return {};
}

class LookupStep final : public Step {
 public:
  explicit LookupStep(Isa isa) : function_(TWITE_KERNEL(isa, look_up_bytes)) {}

  TaskResult plan(const PlanContext& context) const override {
    constexpr int64_t kUnit = Buffer::kAlignment;
    const int64_t count = context.values[outputs[0]].count();
    return make_task(context, {divide_up(count, kUnit), static_cast<double>(count) / 3},
                     [this, count](std::span<Value> values, const Share& share) {
                       const int64_t first = share.first * kUnit;
                       run(data_of<uint8_t>(values[outputs[0]]) + first,
                           data_of<uint8_t>(values[inputs[0]]) + first,
                           std::min(share.end * kUnit, count) - first);
                     });
  }

  Table table = every_byte();
  std::optional<Ramp> ramp;  // The same function.

 private:
  void run(uint8_t* output, const uint8_t* input, int64_t count) const {
    int64_t done = 0;
#if defined(__x86_64__)
    if (ramp) {
      done = count / kRampBytes * kRampBytes;
      follow_ramp<Isa::kAvx2>(output, input, done, *ramp);
    }
#endif
    function_(output + done, input + done, count - done, table.data());
  }

  void (*function_)(uint8_t*, const uint8_t*, int64_t, const uint8_t*);
};

// Takes the node if it multiplies the step's result by its input. The kernel is the one that the
// node would have by itself, so the bytes are the same.
bool take_gate(Builder& builder, LookupStep& step, const Node& node) {
  const Graph& graph = builder.graph;
  const TensorId result = step.outputs[0];
  constexpr bool kHasProducts = build_runs(OpCode::kMul, kByteTypes);
  if (!kHasProducts || node.code != OpCode::kMul || other_input(node, result) != step.inputs[0]) {
    return false;
  }
  builder.take(step, node);
  const Table inputs = every_byte();
  const ByteProduct product = byte_product_of(graph, node, result, fuse_clamp(builder, step));
  const auto multiply = TWITE_KERNEL(builder.isa, combine_bytes, ByteProduct);
  multiply({step.table.data(), step.table.data(), inputs.data(), std::ssize(inputs)}, product);
  return true;
}

bool is_worth_a_ramp(const Builder& builder, const Node& node) {
  // The search takes about as long as looking this many up.
  constexpr int64_t kFewestBytes = 1 << 15;
  return kLeastIsa == Isa::kPortable && least_isa_for(Needs::kVectors, builder.isa) == Isa::kAvx2 &&
         builder.graph.output_of(node).shape.count() >= kFewestBytes &&
         (node.code == OpCode::kQuantize || node.code == OpCode::kLeakyRelu ||
          node.code == OpCode::kRelu);
}

bool is_lookup(const Graph& graph, const Node& node);

[[gnu::cold]] StepResult build_lookup(Builder& builder, const Node& first) {
  auto step = std::make_unique<LookupStep>(builder.isa);
  step->inputs = step->overwritable = {varying_input(builder.graph, first)};
  TWITE_TRY(compose(builder, first, step->table));
  builder.take(*step, first);
  while (const Node* next = builder.only_reader(step->outputs[0])) {
    if (take_gate(builder, *step, *next)) continue;
    if (!is_lookup(builder.graph, *next) || !compose(builder, *next, step->table).ok()) break;
    builder.take(*step, *next);
  }
  const TensorDecl& input = builder.graph.tensors[step->inputs[0]];
  if (is_worth_a_ramp(builder, first))
    step->ramp = fit_ramp(step->table, input, builder.graph.tensors[step->outputs[0]]);
  step->kernel = builder.kernel_name(input.type, step->ramp ? "ramp" : "lookup");
  step->weight_bytes = sizeof(Table);
  return step;
}

constexpr KernelVariant lookup(OpCode code) {
  return {"lookup table", code, kByteTypes, accepts_lookup, build_lookup};
}

constexpr KernelVariant kLookupTable[] = {
    lookup(OpCode::kQuantize),
    lookup(OpCode::kRelu),
    lookup(OpCode::kRelu6),
    lookup(OpCode::kReluN1To1),
    lookup(OpCode::kRelu0To1),
    lookup(OpCode::kLeakyRelu),
    lookup(OpCode::kHardSwish),
    lookup(OpCode::kLogistic),
    lookup(OpCode::kTanh),
    lookup(OpCode::kGelu),
    lookup(OpCode::kAdd),
    lookup(OpCode::kSub),
    lookup(OpCode::kMul),
    lookup(OpCode::kMaximum),
    lookup(OpCode::kMinimum),
    lookup(OpCode::kAbs),
    lookup(OpCode::kNeg),
    lookup(OpCode::kExp),
    lookup(OpCode::kLog),
    lookup(OpCode::kElu),
    {"lookup table", OpCode::kSqrt, kByteTypes, accepts_root, build_lookup},
    {"lookup table", OpCode::kRsqrt, kByteTypes, accepts_root, build_lookup},
};

bool is_lookup(const Graph& graph, const Node& node) {
  const VariantFamily lines = selected<kLookupTable>();
  return std::any_of(lines.begin(), lines.end(), [&](const KernelVariant& line) {
    return line.code == node.code && line.accepts(graph, node).ok();
  });
}

}  // namespace

extern const VariantFamily kLookupVariants = selected<kLookupTable>();

}  // namespace twite::internal::cpu
