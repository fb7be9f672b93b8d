// A mean along the last axis, with elementwise operators around it that no pattern has taken, runs
// as a short program, a few rows at a time in L1.
#include <algorithm>
#include <optional>

#include "backends/cpu/matmul/float_rows.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/pointwise/elementwise.h"
#include "backends/cpu/reduce/kernels/reduce.h"
#include "ops/math/reduce.h"

namespace twite::internal::cpu {
namespace {

constexpr size_t kMostNodes = 16;
constexpr int64_t kBlockFloats = 2048;

// How a value varies over a block of rows.
struct Form {
  bool by_row = false;
  bool by_column = false;

  bool is_full() const { return by_row && by_column; }
};

struct Variable {
  TensorId id = kNoTensor;
  Form form;
  int slot = -1;  // Of scratch, for one that the program computes.
};

struct Instruction {
  const Node* node;
  StripCall call;  // Null for a sum or a mean.
  int a;           // These index the variables.
  int b;
  int result;
};

bool sums_rows(const Graph& graph, const Node& node) {
  if (node.code != OpCode::kMean && node.code != OpCode::kSum) return false;
  const TensorDecl& input = graph.input_of(node, 0);
  const TensorDecl& axes = graph.input_of(node, 1);
  if (input.type != DataType::kFloat32 || !axes.is_plain_constant() || axes.shape.count() != 1 ||
      !node.attributes_as<ReduceAttributes>().keep_dims) {
    return false;
  }
  const int64_t axis = make_value(axes).integer_at(0);
  return axis == -1 || axis == input.shape.rank() - 1;
}

// The nodes that follow from one tensor and constants alone. Variable 0 is that tensor.
class Program {
 public:
  Program(const Builder& builder, TensorId input) : builder_(builder) {
    variables.push_back({input, {true, true}});
  }

  // Says whether the node could be added.
  bool extend(const Node& node) {
    const bool sums = sums_rows(builder_.graph, node);
    const StripCall call = sums ? StripCall{} : strip_call_for(builder_.isa, builder_.graph, node);
    if (!sums && call.function == nullptr) return false;
    const int a = find(node.inputs[0]);
    const int b = sums ? a : find(node.inputs.back());
    if (a < 0 || b < 0) return false;
    const Form form = {variables[a].form.by_row || variables[b].form.by_row,
                       variables[a].form.by_column || variables[b].form.by_column};
    if (sums ? !form.is_full() : !form.by_row) return false;
    instructions.push_back({&node, call, a, b, static_cast<int>(variables.size())});
    variables.push_back({node.outputs[0], {true, form.by_column && !sums}});
    return true;
  }

  // Drops instructions from the end until only the last one's result is needed elsewhere.
  void trim() {
    const auto stays_inside = [&](const Instruction& instruction) {
      const TensorId id = variables[instruction.result].id;
      int64_t reads = 0;
      for (const Instruction& reader : instructions) {
        reads += std::count(reader.node->inputs.begin(), reader.node->inputs.end(), id);
      }
      return reads == builder_.uses_of(id);
    };
    while (!std::all_of(instructions.begin(), instructions.end() - 1, stays_inside)) {
      instructions.pop_back();
    }
  }

  std::vector<Variable> variables;
  std::vector<Instruction> instructions;

 private:
  int find(TensorId id) {
    for (int i = 0; i < std::ssize(variables); ++i) {
      if (variables[i].id == id) return i;
    }
    const TensorDecl& tensor = builder_.graph.tensors[id];
    if (!tensor.constant || tensor.shape.count() != tensor.shape.last()) return -1;
    variables.push_back({id, {false, tensor.shape.count() != 1}});
    return static_cast<int>(variables.size()) - 1;
  }

  const Builder& builder_;
};

class RowProgramStep final : public Step {
 public:
  RowProgramStep(Builder& builder, Program program)
      : variables_(std::move(program.variables)),
        instructions_(std::move(program.instructions)),
        sum_(TWITE_KERNEL(builder.isa, reduce_rows, float, Reduction::kSum)),
        repeat_(TWITE_KERNEL(builder.isa, repeat_elements)) {
    for (const Instruction& instruction : instructions_) builder.take(*this, *instruction.node);
    assign_slots();
    kernel = builder.kernel_name(DataType::kFloat32, nodes.size() > 1 ? "rows" : "reduce");
  }

  TaskResult plan(const PlanContext& context) const override {
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    const Value& input = context.values[variables_[0].id];
    TWITE_REFUSE_UNLESS(input.count() > 0, "it reduces nothing");
    const int64_t length = input.shape.last();
    const int64_t rows = input.count() / length;
    for (const Instruction& instruction : instructions_) {
      const Variable& result = variables_[instruction.result];
      const Shape& shape = context.values[result.id].shape;
      TWITE_REFUSE_UNLESS(shape.last() == (result.form.by_column ? length : 1) &&
                              shape.count() == rows * shape.last(),
                          "its rows are not the length that was declared");
    }
    const int64_t block_rows = std::max<int64_t>(kBlockFloats / length, 1);
    const int64_t room = round_up(block_rows * length + kMostLanes, kMostLanes);
    const Workload load = {rows, static_cast<double>(input.count() * std::ssize(nodes)) / 8,
                           static_cast<size_t>(slots_ * room) * sizeof(float)};
    return make_task(context, load, [=, this](std::span<Value> values, const Share& share) {
      for (int64_t first = share.first; first < share.end; first += block_rows) {
        const Block block = {values, reinterpret_cast<float*>(share.scratch), room,
                             first,  std::min(block_rows, share.end - first), length};
        for (const Instruction& instruction : instructions_) execute(instruction, block);
      }
    });
  }

 private:
  struct Block {
    std::span<Value> values;
    float* scratch;
    int64_t room;  // Of a slot.
    int64_t first;
    int64_t rows;
    int64_t length;
  };

  // Slot 0 is for spreading an operand out. The others are used again, so that few are touched.
  void assign_slots() {
    std::vector<int> free_slots;
    for (auto instruction = instructions_.begin(); instruction != instructions_.end();
         ++instruction) {
      if (instruction + 1 != instructions_.end()) {
        if (free_slots.empty()) free_slots.push_back(slots_++);
        variables_[instruction->result].slot = free_slots.back();
        free_slots.pop_back();
      }
      for (const int read : {instruction->a, instruction->b}) {
        const Variable& variable = variables_[read];
        const bool is_dead = std::none_of(
            instruction + 1, instructions_.end(),
            [&](const Instruction& later) { return later.a == read || later.b == read; });
        if (is_dead && variable.slot >= 0) free_slots.push_back(variable.slot);
        if (is_dead && variable.slot < 0) inputs.push_back(variable.id);
        if (instruction->a == instruction->b) break;
      }
    }
    overwritable = {variables_[0].id};
  }

  static float* locate(const Variable& variable, const Block& block) {
    if (variable.slot >= 0) return block.scratch + variable.slot * block.room;
    const int64_t row_size = !variable.form.by_row ? 0 : variable.form.by_column ? block.length : 1;
    return data_of<float>(block.values[variable.id]) + block.first * row_size;
  }

  // Rows of `width` floats, `stride` apart.
  FloatRows spread(const Variable& variable, int64_t width, const Block& block) const {
    const float* data = locate(variable, block);
    if (variable.form.by_column || (variable.form.by_row && width == 1)) {
      return {data, variable.form.by_row ? width : 0};
    }
    const int64_t values = variable.form.by_row ? block.rows : 1;
    repeat_(block.scratch, data, values, block.rows * width / values, sizeof(float));
    return {block.scratch, width};
  }

  void execute(const Instruction& instruction, const Block& block) const {
    const Variable& result = variables_[instruction.result];
    float* const to = locate(result, block);
    if (instruction.call.function == nullptr) {
      const float divisor =
          instruction.node->code == OpCode::kMean ? static_cast<float>(block.length) : 1;
      return sum_(to, locate(variables_[instruction.a], block), block.rows, block.length,
                  {.encoding = {.scale = 1 / divisor}});
    }
    // At most one operand needs spreading, since one of them varies as the result does each way.
    const int64_t width = result.form.by_column ? block.length : 1;
    const FloatRows a = spread(variables_[instruction.a], width, block);
    const FloatRows b = spread(variables_[instruction.b], width, block);
    const int64_t together = a.stride == b.stride ? block.rows : 1;
    for (int64_t row = 0; row < block.rows; row += together) {
      instruction.call.function(to + row * width, a.data + row * a.stride, b.data + row * b.stride,
                                together * width, instruction.call.parameters);
    }
  }

  std::vector<Variable> variables_;
  std::vector<Instruction> instructions_;
  int slots_ = 1;
  void (*sum_)(void*, const void*, int64_t, int64_t, const Outcome&);
  void (*repeat_)(void*, const void*, int64_t, int64_t, int64_t);
};

Status accepts_row_program(const Graph& graph, const Node& node) {
  TWITE_REFUSE_UNLESS(sums_rows(graph, node) && graph.input_of(node, 0).shape.last() >= kMostLanes,
                      "it is not along long rows");
  return accepts_same_type(graph, node);
}

// A mean of squares starts one node earlier.
Program start_program(const Builder& builder, const Node& sum) {
  if (const Node* feeder = builder.only_feeder(sum.inputs[0])) {
    Program program(builder, feeder->inputs[0]);
    if (feeder->inputs[0] == feeder->inputs.back() && program.extend(*feeder) &&
        program.extend(sum)) {
      return program;
    }
  }
  Program program(builder, sum.inputs[0]);
  program.extend(sum);
  return program;
}

[[gnu::cold]] StepResult build_row_program(Builder& builder, const Node& sum) {
  Program program = start_program(builder, sum);
  const Node* next = builder.next_free(sum);
  while (next != nullptr && program.instructions.size() < kMostNodes && program.extend(*next)) {
    next = builder.next_free(*next);
  }
  program.trim();
  return std::make_unique<RowProgramStep>(builder, std::move(program));
}

constexpr KernelVariant kRows = {.name = "rows",
                                 .types = DataType::kFloat32,
                                 .accepts = accepts_row_program,
                                 .build = build_row_program,
                                 .fuses_first = true};
constexpr KernelVariant kRowProgramTable[] = {kRows.on(OpCode::kMean), kRows.on(OpCode::kSum)};

}  // namespace

extern const VariantFamily kRowProgramVariants = selected<kRowProgramTable>();

}  // namespace twite::internal::cpu
