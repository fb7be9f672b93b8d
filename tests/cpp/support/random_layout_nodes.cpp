// Operators that move, pick or compare elements.
#include <algorithm>

#include "ops/layout/concatenation.h"
#include "ops/layout/indexing.h"
#include "ops/layout/reordering.h"
#include "support/random_nodes.h"

namespace twite::testing {
namespace {

// Indices, as a constant or as an input.
TensorId add_indices(GraphBuilder& builder, const std::vector<int32_t>& values,
                     const Shape& shape) {
  if (builder.random.one_in(2)) return builder.integers(values, shape);
  if (builder.random.one_in(2)) return builder.input({DataType::kInt32}, shape, bytes_of(values));
  return builder.input({DataType::kInt64}, shape,
                       bytes_of(std::vector<int64_t>(values.begin(), values.end())));
}

// Indices into the axes of `indexed`, in turn.
TensorId add_random_indices(GraphBuilder& builder, const Shape& indexed, const Shape& shape) {
  std::vector<int32_t> values(shape.count());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = builder.random.between(0, indexed[static_cast<int>(i % indexed.rank())] - 1);
  }
  return add_indices(builder, values, shape);
}

TensorId add_slice(GraphBuilder& builder, OpCode code, const Kind& kind) {
  Random& random = builder.random;
  const Shape shape = random_shape(random, 1);
  std::vector<int32_t> begins;
  std::vector<int32_t> sizes;
  std::vector<int32_t> ends;
  std::vector<int32_t> steps;
  for (const int32_t size : shape) {
    const bool is_whole = random.one_in(3);
    begins.push_back(is_whole ? 0 : random.between(0, size - 1));
    sizes.push_back(is_whole ? size : random.between(1, size - begins.back()));
    ends.push_back(begins.back() + sizes.back());
    steps.push_back(random.pick({1, 1, 1, 2, 3, -1, -2}));
    if (code != kStridedSlice || steps.back() > 0) continue;
    ends.back() = std::exchange(begins.back(), ends.back() - 1) - 1 - size;
  }
  const TensorId whole = builder.input(kind, shape);
  if (code == kSlice)
    return builder.node(code, {whole, builder.integers(begins), builder.integers(sizes)}, kind);
  if (code == kStridedSlice) {
    return builder.node(
        code, {whole, builder.integers(begins), builder.integers(ends), builder.integers(steps)},
        kind);
  }
  for (int32_t& begin : begins) begin += random.pick({0, 0, 0, -100, 100});
  return builder.node(
      code,
      {whole, builder.input(kind, Shape(sizes)), add_indices(builder, begins, {shape.rank()})},
      kind);
}

TensorId add_parts(GraphBuilder& builder, OpCode code, const Kind& kind) {
  Random& random = builder.random;
  Shape shape = random_shape(random, 1);
  const int axis = random.between(0, shape.rank() - 1);
  std::vector<int32_t> sizes(random.between(1, 4), code == kUnpack ? 1 : random.between(1, 9));
  int total = 0;
  for (int32_t& size : sizes) total += code == kSplitV ? size = random.between(1, 9) : size;
  shape.set(axis, total);
  std::vector<TensorId> inputs = {builder.input(kind, shape)};
  if (code == kSplit) inputs = {builder.integers({axis}), inputs[0]};
  if (code == kSplitV) inputs = {inputs[0], builder.integers(sizes), builder.integers({axis})};
  return builder.node_with_outputs(
      code, inputs, std::vector(sizes.size(), kind),
      std::make_shared<ConcatenationAttributes>(ConcatenationAttributes{axis}));
}

TensorId add_blocks(GraphBuilder& builder, OpCode code, const Kind& kind) {
  Random& random = builder.random;
  const int block = random.between(1, 3);
  const int wide = random.between(1, 3);
  Shape image = random_image(random);
  if (code == kSpaceToDepth) image = {image[0], image[1] * block, image[2] * block, image[3]};
  if (code == kDepthToSpace) image.set(3, image[3] * block * block);
  if (code == kSpaceToDepth || code == kDepthToSpace) {
    return builder.node_with(code, {builder.input(kind, image)}, kind, DepthBlockAttributes{block});
  }
  std::vector<int32_t> margins = {random.between(0, block - 1), 0, random.between(0, wide - 1), 0};
  if (code == kBatchToSpaceNd) {
    image.set(0, image[0] * block * wide);
  } else {
    margins[1] = block - (image[1] + margins[0]) % block;
    margins[3] = wide - (image[2] + margins[2]) % wide;
  }
  return builder.node(code,
                      {builder.input(kind, image), builder.integers({block, wide}),
                       builder.integers(margins, {2, 2})},
                      kind);
}

TensorId add_gather(GraphBuilder& builder, OpCode code, const Kind& kind) {
  Random& random = builder.random;
  const Shape shape = random_shape(random, 1);
  const TensorId table = builder.input(kind, shape);
  if (code == kGatherNd) {
    const int length = random.between(1, shape.rank());
    const Shape indexed(shape.sizes().first(length));
    return builder.node(
        code, {table, add_random_indices(builder, indexed, {random.between(1, 20), length})}, kind);
  }
  const int axis = random.between(0, shape.rank() - 1);
  const GatherAttributes attributes = {axis, random.one_in(2) ? 0 : random.between(0, axis)};
  Shape picks(shape.sizes().first(attributes.batch_axes));
  for (int more = random.between(0, 2); more > 0; --more) picks.append(random.between(1, 6));
  return builder.node_with(code, {table, add_random_indices(builder, {shape[axis]}, picks)}, kind,
                           attributes);
}

TensorId add_scatter(GraphBuilder& builder, const Kind& kind) {
  Random& random = builder.random;
  const Shape shape = random_shape(random, 1);
  const int length = random.between(1, shape.rank());
  Shape updates = {random.between(1, 20)};
  const TensorId indices =
      add_random_indices(builder, Shape(shape.sizes().first(length)), {updates[0], length});
  for (const int32_t size : shape.sizes().subspan(length)) updates.append(size);
  const TensorId sizes = builder.integers({shape.sizes().begin(), shape.sizes().end()});
  return builder.node(kScatterNd, {indices, builder.input(kind, updates), sizes}, kind);
}

TensorId add_embedding(GraphBuilder& builder, Kind kind) {
  Random& random = builder.random;
  const int block = random.between(1, 40);
  const int blocks = random.between(1, 3);
  const Shape shape = {random.between(1, 30), block * blocks};
  const bool decodes = kind.type == DataType::kInt8 && !random.one_in(4);
  if (decodes) {
    const int count = random.pick({1, shape[0], shape[0] * blocks});
    kind.quantization = {.block_size = count > shape[0] ? block : 0};
    for (int i = 0; i < count; ++i) {
      add_scale(kind.quantization, random.real(0.01F, 0.1F), random.between(-8, 8));
    }
  }
  const TensorId ids = builder.input({DataType::kInt32, {}, 0, static_cast<float>(shape[0]) - 0.5F},
                                     {random.between(1, 50)});
  return builder.node(kEmbeddingLookup, {ids, builder.constant(kind, shape)},
                      decodes ? Kind{} : kind);
}

TensorId add_search(GraphBuilder& builder, OpCode code, const Kind& kind) {
  Random& random = builder.random;
  const Shape shape = random_shape(random, 1);
  const TensorId input = builder.input(kind, shape);
  const Kind places = {random.pick({DataType::kInt32, DataType::kInt32, DataType::kInt64})};
  if (code != kTopKV2)
    return builder.node(code, {input, builder.integers({random.between(0, shape.rank() - 1)})},
                        places);
  const int count = random.between(1, std::min(shape.last(), random.pick({3, 200})));
  return builder.node_with_outputs(code, {input, builder.integers({count})}, {kind, places});
}

TensorId add_tiling(GraphBuilder& builder, OpCode code, const Kind& kind) {
  Random& random = builder.random;
  const Shape shape = random_shape(random, 1);
  if (code == kBroadcastTo) {
    return builder.node(code,
                        {builder.input(kind, random_broadcast(random, shape)),
                         builder.integers({shape.begin(), shape.end()})},
                        kind);
  }
  std::vector<int32_t> repeats(shape.rank());
  for (int32_t& times : repeats) times = random.pick({1, 1, 1, 2, 3});
  return builder.node(code, {builder.input(kind, shape), builder.integers(repeats)}, kind);
}

// Its start is known only as it runs.
TensorId add_range(GraphBuilder& builder, DataType type) {
  Random& random = builder.random;
  const auto scalar = [&](int64_t value) {
    const auto* const bytes = reinterpret_cast<const std::byte*>(&value);
    return Bytes(bytes, bytes + bits_of(type) / 8);
  };
  const int64_t start = random.between(-99, 99) * (type == DataType::kInt64 ? 1LL << 40 : 1);
  const int64_t step = random.pick({1, 7, -3});
  const TensorId range =
      builder.node(kRange,
                   {builder.constant({type}, {}, scalar(start)),
                    builder.constant({type}, {}, scalar(start + step * random.between(0, 40))),
                    builder.constant({type}, {}, scalar(step))},
                   {type});
  builder.graph().nodes.back().inputs[0] = builder.input({type}, {}, scalar(start));
  return range;
}

}  // namespace

TensorId add_random_layout_node(GraphBuilder& builder, OpCode code, DataType type) {
  Random& random = builder.random;
  const Kind kind = random_kind(random, type, type == DataType::kInt32 ? 1000 : 2);
  switch (code) {
    case kSlice:
    case kStridedSlice:
    case kDynamicUpdateSlice:
      return add_slice(builder, code, kind);
    case kUnpack:
    case kSplit:
    case kSplitV:
      return add_parts(builder, code, kind);
    case kReverseV2: {
      const Shape shape = random_shape(random, 1);
      return builder.node(
          code,
          {builder.input(kind, shape), builder.integers({random.between(0, shape.rank() - 1)})},
          kind);
    }
    case kSpaceToDepth:
    case kDepthToSpace:
    case kSpaceToBatchNd:
    case kBatchToSpaceNd:
      return add_blocks(builder, code, kind);
    case kGather:
    case kGatherNd:
      return add_gather(builder, code, kind);
    case kScatterNd:
      return add_scatter(builder, kind);
    case kEmbeddingLookup:
      return add_embedding(builder, kind);
    case kArgMax:
    case kArgMin:
    case kTopKV2:
      return add_search(builder, code, kind);
    case kTile:
    case kBroadcastTo:
      return add_tiling(builder, code, kind);
    case kRange:
      return add_range(builder, type);
    default:
      return add_random_special_node(builder, code, type);
  }
}

}  // namespace twite::testing
