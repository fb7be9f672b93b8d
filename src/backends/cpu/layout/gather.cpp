// GATHER, GATHER_ND and EMBEDDING_LOOKUP.
#include <algorithm>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/layout/movement.h"
#include "backends/cpu/layout/picked_cells.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "backends/shared/short_copies.h"
#include "graph/constants.h"
#include "graph/features.h"
#include "graph/widening.h"
#include "ops/layout/indexing.h"

namespace twite::internal::cpu {
namespace {

// output[batch, outer, i] = table[batch, outer, picked[batch, i]], in cells of `cell_bytes`.
struct Picking {
  Shape indexed;  // The table's axes that one group of indices names.
  int64_t batches = 1;
  int64_t outer = 1;
  int64_t picks = 0;
  int64_t cell_bytes = 0;
};

// Its inputs are the indices, and the table unless that is read as it is stored.
class GatherStep final : public Step {
 public:
  explicit GatherStep(const Node& node) : node_(node), table_(node.inputs[node.op->key_input]) {}

  TaskResult plan(const PlanContext& context) const override {
    const Value& output = context.values[outputs[0]];
    if (output.bytes == 0) return make_idle_task(context);
    const Picking picking = picking_of(context.values[table_], context.values[inputs[0]].shape);
    const int64_t units = picking.batches * picking.outer * picking.picks;
    const double cycles = cycles_to_move(static_cast<int64_t>(output.bytes), units);
    const auto count = static_cast<size_t>(picking.batches * picking.picks);
    // Constant groups of indices are numbered once. If one is out of range, the run will say so.
    const Value& indices = context.values[inputs[0]];
    Buffer known;
    if (picking.indexed.rank() > 1 && indices.decl->is_plain_constant()) {
      TWITE_TRY(known.reserve(count * sizeof(uint64_t)));
      if (!pick_cells(indices, picking.indexed, {known.as<uint64_t>(), count}).ok()) known = {};
    }
    ScratchLayout layout;
    const auto picked =
        layout.add<uint64_t>(known.data() != nullptr ? 0 : picking.batches * picking.picks);
    return make_direct_task(
        [=, this, known = std::move(known)](const RunContext& now) -> Status {
          auto* cells = known.as<uint64_t>();
          if (cells == nullptr) {
            cells = picked.in(now.scratch);
            TWITE_TRY(pick_cells(now.values[inputs[0]], picking.indexed, {cells, count}));
          }
          share_out(now.pool, units, cycles, [&](int64_t first, int64_t end, int /*thread*/) {
            (decode != nullptr    ? decode_cells
             : inputs.size() == 1 ? widen_cells
                                  : copy_cells)(*this, picking, now.values, cells, first, end);
          });
          return {};
        },
        layout.bytes());
  }

  void (*decode)(float*, const uint8_t*, int64_t, Decoding) = nullptr;

 private:
  Picking picking_of(const Value& table, const Shape& indices) const {
    int axis = 0;
    int batch_axes = 0;
    int length = 1;
    int index_axes = indices.rank();
    if (node_.code == OpCode::kGather) {
      const auto& attributes = node_.attributes_as<GatherAttributes>();
      axis = attributes.axis_of(table.rank());
      batch_axes = attributes.batch_axes_of(indices.rank());
    } else if (node_.code == OpCode::kGatherNd) {
      length = indices[--index_axes];
    }
    return {Shape(table.shape.sizes().subspan(axis, length)), table.shape.count(0, batch_axes),
            table.shape.count(batch_axes, axis), indices.count(batch_axes, index_axes),
            table.shape.count(axis + length, table.rank()) *
                static_cast<int64_t>(table.element_bytes())};
  }

  static void copy_cells(const GatherStep& step, const Picking& picking,
                         std::span<const Value> values, const uint64_t* cells, int64_t first,
                         int64_t end) {
    const int64_t bytes = picking.cell_bytes;
    const int64_t row_bytes = picking.indexed.count() * bytes;
    std::byte* to = values[step.outputs[0]].data + first * bytes;
    for (int64_t row = first / picking.picks; first < end; ++row) {
      const std::byte* const from = values[step.table_].data + row * row_bytes;
      const int64_t skipped = first - row * picking.picks;
      const int64_t count = std::min(picking.picks - skipped, end - first);
      const uint64_t* const picked = cells + row / picking.outer * picking.picks + skipped;
      with_copy_of(bytes, [=](auto copy) {
        for (int64_t i = 0; i < count; ++i) copy(to + i * bytes, from + picked[i] * bytes);
      });
      first += count;
      to += count * bytes;
    }
  }

  static void widen_cells(const GatherStep& step, const Picking& picking,
                          std::span<const Value> values, const uint64_t* cells, int64_t first,
                          int64_t end) {
    const Value& table = values[step.table_];
    const int64_t size = picking.cell_bytes / static_cast<int64_t>(table.element_bytes());
    for (; first < end; ++first) {
      const int64_t row = first / picking.picks;
      const auto cell =
          static_cast<int64_t>(cells[row / picking.outer * picking.picks + first % picking.picks]);
      decode_elements(*table.decl, (row * picking.indexed.count() + cell) * size, size,
                      values[step.outputs[0]].data + first * picking.cell_bytes);
    }
  }

  // The table has one scale, one for each row, or one for each block of a row. Its bytes are
  // signed.
  static void decode_cells(const GatherStep& step, const Picking& picking,
                           std::span<const Value> values, const uint64_t* cells, int64_t first,
                           int64_t end) {
    const Value& table = values[step.table_];
    const Quantization& quantization = table.quantization();
    const int64_t size = quantization.block_size > 0 ? quantization.block_size : picking.cell_bytes;
    const int64_t blocks = picking.cell_bytes / size;
    float* to = data_of<float>(values[step.outputs[0]]) + first * picking.cell_bytes;
    for (int64_t i = first; i < end; ++i) {
      for (uint64_t block = cells[i] * blocks; block < (cells[i] + 1) * blocks;
           ++block, to += size) {
        if (step.inputs.size() == 1) {
          const Constant& stored = *table.decl->constant;
          widen_and_scale(stored.stored_type, stored.bytes.data(), block * size, size,
                          quantization.scale(block), quantization.zero_point(block), to);
          continue;
        }
        step.decode(to, data_of<uint8_t>(table) + block * size, size,
                    {128, 128 + static_cast<float>(quantization.zero_point(block)),
                     quantization.scale(block)});
      }
    }
  }

  const Node& node_;
  TensorId table_;
};

bool is_decoding(const Graph& graph, const Node& node) {
  return node.code == OpCode::kEmbeddingLookup && kByteTypes.contains(key_type(graph, node)) &&
         graph.output_of(node).type == DataType::kFloat32;
}

Status accepts_gather(const Graph& graph, const Node& node) {
  const DataType type = graph.input_of(node, 1 - node.op->key_input).type;
  TWITE_REFUSE_UNLESS(kIndexTypes.contains(type), "no kernel takes its ", type, " indices");
  return is_decoding(graph, node) ? Status() : accepts_moving(graph, node);
}

StepResult build_gather(Builder& builder, const Node& node) {
  auto step = std::make_unique<GatherStep>(node);
  builder.take(*step, node);
  step->inputs = {node.inputs[1 - node.op->key_input]};
  const TensorDecl& table = builder.graph.input_of(node, node.op->key_input);
  const bool stays_narrow = kHasEncodedConstants && table.constant && !table.is_plain_constant() &&
                            table.constant->sparsity == nullptr;
  if (!stays_narrow) step->inputs.push_back(node.inputs[node.op->key_input]);
  step->kernel = "gather";
  if (is_decoding(builder.graph, node)) {
    step->decode = TWITE_KERNEL(builder.isa, decode_bytes);
    step->kernel = builder.kernel_name(DataType::kFloat32, "gather and decode");
  }
  return step;
}

constexpr KernelVariant kGatherTable[] = {
    {"gather", OpCode::kGather, kPlainTypes, accepts_gather, build_gather},
    {"gather", OpCode::kGatherNd, kPlainTypes, accepts_gather, build_gather},
    {"gather", OpCode::kEmbeddingLookup, kPlainTypes, accepts_gather, build_gather},
};

}  // namespace

extern const VariantFamily kGatherVariants = selected<kGatherTable>();

}  // namespace twite::internal::cpu
