// A convolution reads through a PAD of its height and width, and pads for itself with no copy. So
// does a MAX_POOL_2D, if the padding is no higher than any pixel.
#include <cmath>

#include "ops/neural/convolution.h"
#include "ops/neural/pooling.h"
#include "passes/pass.h"

namespace twite::internal {
namespace {

// Wider margins are not a convolution's own padding, and this keeps sums of them small.
constexpr int64_t kWidestMargin = 255;

bool pads_only_the_image(const Graph& graph, const Node& pad) {
  const TensorDecl& source = graph.input_of(pad, 0);
  const TensorDecl& margins = graph.input_of(pad, 1);
  if (source.is_variable || !margins.is_plain_constant() || margins.shape != Shape{4, 2} ||
      !kIntegerTypes.contains(margins.type) ||
      source.quantization != graph.output_of(pad).quantization) {
    return false;
  }
  const Value sizes = make_value(margins);
  for (int i = 0; i < 8; ++i) {
    const int64_t widest = i >= 2 && i < 6 ? kWidestMargin : 0;
    if (sizes.integer_at(i) < 0 || sizes.integer_at(i) > widest) return false;
  }
  return true;
}

constexpr bool kHasMaxPools = build_runs(OpCode::kMaxPool2D, {DataType::kFloat32, kByteTypes});

// `writer` is the node before the PAD, or null.
bool pads_with_the_least(const Graph& graph, const Node& pad, const Node* writer) {
  const TensorDecl& source = graph.input_of(pad, 0);
  const bool is_float = source.type == DataType::kFloat32;
  if (!is_float && !kByteTypes.contains(source.type)) return false;
  const int64_t lowest = source.type == DataType::kInt8 ? -128 : 0;
  if (!pad.has_input(2)) {
    return is_float ? writer != nullptr &&
                          (writer->code == OpCode::kRelu || writer->code == OpCode::kRelu6)
                    : source.quantization.zero_point() == lowest;
  }
  const TensorDecl& fill = graph.input_of(pad, 2);
  if (!fill.is_plain_constant() || fill.type != source.type || fill.shape.count() != 1 ||
      fill.quantization != source.quantization)
    return false;
  const Value value = make_value(fill);
  return is_float ? value.elements<float>()[0] == -INFINITY : value.integer_at(0) == lowest;
}

// A pool leaves its own padding out, so each window must hold a pixel.
bool spans_margins(const Graph& graph, const Node& pad, const PoolAttributes& pool) {
  const Value sizes = make_value(graph.input_of(pad, 1));
  return pool.padding == Padding::kValid &&
         sizes.integer_at(2) + sizes.integer_at(3) < pool.filter_height &&
         sizes.integer_at(4) + sizes.integer_at(5) < pool.filter_width;
}

template <class Attributes>
void read_through(const Graph& graph, const Node& pad, Node& layer) {
  const Value sizes = make_value(graph.input_of(pad, 1));
  auto attributes = std::make_shared<Attributes>(layer.attributes_as<Attributes>());
  attributes->height.extra_before = static_cast<int32_t>(sizes.integer_at(2));
  attributes->height.extra_after = static_cast<int32_t>(sizes.integer_at(3));
  attributes->width.extra_before = static_cast<int32_t>(sizes.integer_at(4));
  attributes->width.extra_after = static_cast<int32_t>(sizes.integer_at(5));
  layer.attributes = attributes;
  layer.inputs[0] = pad.inputs[0];
}

}  // namespace

Status fold_padding(Graph& graph, const PassContext& /*context*/) {
  std::vector<int> uses = count_uses(graph);
  std::vector<const Node*> writers(graph.tensors.size());
  std::vector<const char*> reasons(graph.nodes.size());
  for (Node& node : graph.nodes) {
    for (const TensorId id : node.outputs) writers[id] = &node;
    const bool is_pool = kHasMaxPools && node.code == OpCode::kMaxPool2D;
    if (!is_pool && node.code != OpCode::kConv2D && node.code != OpCode::kDepthwiseConv2D) continue;
    const TensorId padded = node.inputs[0];
    const Node* const pad = writers[padded];
    if (pad == nullptr ||
        (pad->code != OpCode::kPad && (!is_pool || pad->code != OpCode::kPadV2)) ||
        !pads_only_the_image(graph, *pad))
      continue;
    if (is_pool) {
      if (!pads_with_the_least(graph, *pad, writers[pad->inputs[0]]) ||
          !spans_margins(graph, *pad, node.attributes_as<PoolAttributes>()))
        continue;
      read_through<PoolAttributes>(graph, *pad, node);
    } else {
      if (pad->has_input(2)) continue;
      read_through<ConvAttributes>(graph, *pad, node);
    }
    if (--uses[padded] == 0) {
      reasons[pad - graph.nodes.data()] = is_pool ? "the pool after it pads for itself"
                                                  : "the convolution after it pads for itself";
    }
  }
  remove_nodes(graph, reasons);
  return {};
}

}  // namespace twite::internal
