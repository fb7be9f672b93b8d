#include "verify/case_model.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <bit>
#include <map>

#include "base/half.h"
#include "graph/blocks.h"
#include "graph/constants.h"
#include "import/schema.h"
#include "ops/operator.h"
#include "support/failure.h"

namespace twite::cli {
namespace {

using namespace internal;
using SourceTable = flatbuffers::Table;

flatbuffers::voffset_t field_of(int slot) {
  return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(slot));
}

template <class Range>
std::string bytes_of(const Range& elements) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(elements));
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

DataType type_of_width(size_t bytes) {
  using enum DataType;
  return bytes == 1 ? kUint8 : bytes == 2 ? kUint16 : bytes == 4 ? kUint32 : kUint64;
}

// Learns from an operator's declaration which of its options are lists or text, and how wide their
// elements are.
class ListFinder final : public AttributeVisitor {
 public:
  static constexpr size_t kText = 1;

  explicit ListFinder(const Node& node) : node_(node) {}

  void visit(bool& /*value*/, Field /*field*/) override {}
  void visit(int32_t& /*value*/, Field /*field*/) override {}
  void visit(int64_t& /*value*/, Field /*field*/) override {}
  void visit(float& /*value*/, Field /*field*/) override {}
  void visit(DataType& /*value*/, Field /*field*/) override {}
  void visit(std::string& /*value*/, Field field) override { widths[field.slot] = kText; }
  void visit(std::vector<int32_t>& /*value*/, ListField field) override { widths[field.slot] = 4; }
  void visit(std::vector<int64_t>& /*value*/, ListField field) override { widths[field.slot] = 8; }
  void visit(std::vector<float>& /*value*/, ListField field) override { widths[field.slot] = 4; }
  std::span<const std::byte> visit_bytes(ListField field, int /*first_version*/) override {
    widths[field.slot] = kText;
    return {};
  }
  std::span<const std::byte> custom_options() const override { return node_.custom_options; }

  std::map<int, size_t> widths;

 private:
  void visit_choice(uint8_t& /*value*/, Field /*field*/, uint8_t /*last*/, int /*first*/) override {
  }

  const Node& node_;
};

class Describer {
 public:
  explicit Describer(std::span<const std::byte> source)
      : source_(reinterpret_cast<const uint8_t*>(source.data())),
        // As when the file was imported, data past 2 GiB is outside the FlatBuffer.
        verifier_(source_, std::min<size_t>(source.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)) {}

  Blueprint describe(const Graph& graph, std::span<const std::optional<OperatorPlace>> places) {
    graph_ = {.inputs = graph.inputs, .outputs = graph.outputs};
    graph_.tensors.resize(graph.tensors.size());
    for (size_t id = 0; id < graph.tensors.size(); ++id)
      graph_.tensors[id] = describe(graph.tensors[id]);
    for (size_t i = 0; i < graph.nodes.size(); ++i)
      graph_.nodes.push_back(describe(graph.nodes[i], places[i]));
    Blueprint model;
    model.graphs.push_back(std::move(graph_));
    return model;
  }

 private:
  Blueprint::Tensor describe(const TensorDecl& tensor) {
    Blueprint::Tensor result = {.type = tensor.type,
                                .shape = {tensor.shape.begin(), tensor.shape.end()},
                                .is_constant = tensor.constant.has_value(),
                                .is_variable = tensor.is_variable,
                                .name = std::string(tensor.name)};
    if (tensor.constant) {
      const Constant& constant = *tensor.constant;
      const bool stays_packed = bits_of(constant.stored_type) < 8 && constant.sparsity == nullptr &&
                                constant.scaling == nullptr;
      if (stays_packed) result.type = constant.stored_type;
      result.data = bytes_of(stays_packed ? constant.bytes
                                          : take(decode_constant(tensor)).elements<std::byte>());
      constant_bytes_ += result.data.size();
      if (constant_bytes_ > FLATBUFFERS_MAX_BUFFER_SIZE / 2)
        fail({"its constants take more than 1 GiB"});
    } else if (tensor.shape_signature.rank() == tensor.shape.rank()) {
      // Without it, LiteRT takes a hint for the shape of a tensor that only a run can size.
      result.shape_signature = result.shape;
      for (int axis = 0; axis < tensor.shape.rank(); ++axis) {
        if (tensor.shape_signature[axis] < 0) result.shape_signature[axis] = -1;
      }
    }
    const Quantization& quantization = tensor.quantization;
    if (quantization.has_blocks()) {
      result.blocks =
          quantization.grid != nullptr ? describe(*quantization.grid) : describe_blocks(tensor);
    } else {
      result.scales.assign(quantization.scales.begin(), quantization.scales.end());
      result.zero_points.assign(quantization.zero_points.begin(), quantization.zero_points.end());
      result.axis = quantization.axis;
    }
    return result;
  }

  Blueprint::Blocks describe_blocks(const TensorDecl& tensor) {
    const SharedArray<float>& scales = tensor.quantization.scales;
    const SharedArray<int32_t>& zero_points = tensor.quantization.zero_points;
    const int block_size = tensor.quantization.block_size;
    // LiteRT reads blocks' scales as float16, which is what they nearly always were.
    const std::vector<Float16> halves(scales.begin(), scales.end());
    const bool are_halves =
        std::equal(scales.begin(), scales.end(), halves.begin(),
                   [](float a, Float16 b) { return a == static_cast<float>(b); });
    const Shape shape = {tensor.shape.count(0, tensor.shape.rank() - 1),
                         tensor.shape.last() / block_size};
    const bool are_zero =
        std::count(zero_points.begin(), zero_points.end(), 0) == std::ssize(scales);
    return {.scales = are_halves ? add_table(DataType::kFloat16, shape, halves)
                                 : add_table(DataType::kFloat32, shape, scales),
            .zero_points = are_zero ? kNoTensor : add_table(DataType::kInt32, shape, zero_points),
            .size = block_size};
  }

  Blueprint::Blocks describe(const BlockGrid& grid) {
    const auto& [block, scales, zero_points] = grid;
    return {.scales = add_table(DataType::kFloat32, scales.shape, scales.entries),
            .zero_points = add_table(DataType::kFloat32, zero_points.shape, zero_points.entries),
            .size = block.last(),
            .shape_or_axes = {block.begin(), block.end()}};
  }

  template <class Range>
  TensorId add_table(DataType type, const Shape& shape, const Range& elements) {
    const Constant data = {std::as_bytes(std::span(elements)), type};
    return graph_.add(describe(TensorDecl{.type = type, .shape = shape, .constant = data}));
  }

  Blueprint::Node describe(const Node& node, std::optional<OperatorPlace> place) {
    namespace slots = schema::op;
    if (node.custom_name.empty() && static_cast<int32_t>(node.code) >= kFirstCustomCode)
      fail({"a file cannot have ", operator_name(node), " by itself"});
    Blueprint::Node result = {.code = node.code,
                              .inputs = node.inputs,
                              .outputs = node.outputs,
                              .intermediates = node.intermediates,
                              .custom_options = bytes_of(node.custom_options),
                              .version = node.version,
                              .custom_name = node.custom_name,
                              .options_tag = 0};
    if (!place) return result;

    const auto item = [](const SourceTable* table, int slot, int position) {
      using Tables = flatbuffers::Vector<flatbuffers::Offset<SourceTable>>;
      return table->GetPointer<const Tables*>(field_of(slot))->Get(position);
    };
    const SourceTable* root = flatbuffers::GetRoot<SourceTable>(source_);
    const SourceTable& op = *item(item(root, schema::model::kSubgraphs, place->graph),
                                  schema::subgraph::kOperators, place->index);
    for (const int tag_slot : {slots::kOptionsTag, slots::kSecondOptionsTag}) {
      const uint8_t* tag = op.GetAddressOf(field_of(tag_slot));
      if (tag == nullptr) continue;
      // Import has checked only the options that Twite reads.
      expect_sound(verifier_.Verify(tag - source_, 1) &&
                   op.VerifyOffset(verifier_, field_of(tag_slot + 1)));
      const auto* options = op.GetPointer<const SourceTable*>(field_of(tag_slot + 1));
      if (options == nullptr) continue;
      const int kind = tag_slot == slots::kOptionsTag ? *tag : second_union(*tag);
      ListFinder lists(node);
      const AttributeSchema& declared = node.op->attributes;
      if (declared.read != nullptr && declared.options_tag == kind) declared.read(lists);
      result.options_tag = kind;
      result.options = copy_options(*options, lists.widths);
    }
    return result;
  }

  // Other engines read options that Twite has no use for, so every field is copied. A table does
  // not say how wide one is, but taking the padding after it as well does no harm.
  std::vector<Blueprint::Option> copy_options(const SourceTable& options,
                                              const std::map<int, size_t>& list_widths) {
    expect_sound(options.VerifyTableStart(verifier_) && verifier_.EndTable());
    const auto* layout = reinterpret_cast<const flatbuffers::voffset_t*>(options.GetVTable());
    expect_sound(layout[0] >= field_of(0));
    std::map<size_t, int> slots_by_offset;
    for (int slot = 0; slot < (layout[0] - field_of(0)) / 2; ++slot) {
      const size_t offset = options.GetOptionalFieldOffset(field_of(slot));
      if (offset != 0) slots_by_offset[offset] = slot;
    }
    std::vector<Blueprint::Option> fields;
    for (const auto& [offset, slot] : slots_by_offset) {
      if (const auto width = list_widths.find(slot); width != list_widths.end()) {
        const auto& list = *options.GetPointer<const flatbuffers::String*>(field_of(slot));
        fields.push_back({slot,
                          type_of_width(width->second),
                          true,
                          {list.c_str(), list.size() * width->second}});
        continue;
      }
      const auto next = slots_by_offset.upper_bound(offset);
      const size_t end = next == slots_by_offset.end() ? layout[1] : next->first;
      const size_t position = options.GetAddressOf(field_of(slot)) - source_;
      const size_t width = std::min(
          {std::bit_floor(end - offset), size_t{8}, size_t{1} << std::countr_zero(position)});
      expect_sound(end > offset && verifier_.Verify(position, width));
      fields.push_back(
          {slot, type_of_width(width), false, bytes_of(std::span(source_ + position, width))});
    }
    return fields;
  }

  static void expect_sound(bool is_sound) {
    if (!is_sound) fail({"an operator's options are damaged"});
  }

  const uint8_t* source_;
  flatbuffers::Verifier verifier_;
  Blueprint::Graph graph_;
  size_t constant_bytes_ = 0;
};

}  // namespace

Blueprint blueprint_of(const Graph& graph, std::span<const std::optional<OperatorPlace>> places,
                       std::span<const std::byte> source) {
  return Describer(source).describe(graph, places);
}

}  // namespace twite::cli
