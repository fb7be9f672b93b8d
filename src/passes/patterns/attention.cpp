#include "passes/patterns/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ops/neural/batch_matmul.h"
#include "ops/neural/softmax.h"

namespace twite::internal::patterns {
namespace {

bool has_runs(const Matrices& matrices) {
  return matrices.row_step == 1 || matrices.column_step == 1;
}

// Whether a product's terms go down the columns of one of its operands, and not along the rows.
bool is_turned(const Node& product, int side) {
  const BatchMatMulAttributes& attributes = product_attributes(product);
  return side == 0 ? attributes.transpose_left : !attributes.transpose_right;
}

// A batch of products, each of `sides[0]` rows by `sides[1]` columns.
struct Product {
  static std::optional<Product> of(const Scope& scope, const Node& node) {
    const Shape& left = scope.shape(node.inputs[0]);
    const Shape& result = scope.shape(node.outputs[0]);
    if (std::min(left.rank(), result.rank()) < 2) return std::nullopt;
    return Product{node,
                   batch_axes(result).count(),
                   {result[result.rank() - 2], result.last()},
                   left[left.rank() - (is_turned(node, 0) ? 2 : 1)]};
  }

  // With a column for each term.
  std::optional<Matrices> read(const Scope& scope, int side, bool may_scale) const {
    if (scope.graph.input_of(node, side).type != DataType::kFloat32) return std::nullopt;
    const bool turns = is_turned(node, side);
    const int64_t rows = turns ? depth : sides[side];
    const int64_t columns = turns ? sides[side] : depth;
    const Shape& shape = scope.shape(node.inputs[side]);
    Shape whole = batch_axes(scope.shape(node.outputs[0]));
    whole.append(rows);
    whole.append(columns);
    if (shape.rank() < 2 || shape[shape.rank() - 2] != rows || shape.last() != columns ||
        !byte_size(DataType::kFloat32, whole).ok())
      return std::nullopt;
    return read_through(scope, node.inputs[side], [&](View view) -> std::optional<Matrices> {
      const std::optional<Walk> walk = view.walk.broadcast(shape, whole);
      if (!walk || (view.scale != 1 && !may_scale)) return std::nullopt;
      view.walk = *walk;
      std::optional<Matrices> matrices = Matrices::of(view, batches, rows, columns);
      if (!matrices || !has_runs(*matrices)) return std::nullopt;
      if (turns) std::swap(matrices->row_step, matrices->column_step);
      return matrices;
    });
  }

  const Node& node;
  int64_t batches;
  int64_t sides[2];
  int64_t depth;
};

// Where each element of a product lies in a tensor that is a permutation of it.
std::optional<Walk> invert(const Walk& walk, int64_t count) {
  std::vector<std::pair<Stride, int64_t>> loops;
  int64_t step = count;
  for (const Stride& stride : walk.strides()) loops.emplace_back(stride, step /= stride.size);
  Walk inverse;
  while (count > 1) {
    const auto is_next = [&](const auto& loop) {
      return loop.first.size * loop.first.step == count;
    };
    const auto next = std::find_if(loops.begin(), loops.end(), is_next);
    if (next == loops.end()) return std::nullopt;
    inverse.append(Stride{next->first.size, next->second});
    count = next->first.step;
  }
  return inverse;
}

// Follows scores from the product that makes them to the one that mixes values by them. An einsum
// may have them in any order at any point, so all that they depend on is held as a walk over the
// scores, and is transposed with them.
class Scores {
 public:
  Scores(const Scope& scope, int64_t count, int64_t keys)
      : scope_(scope), count_(count), keys_(keys) {}

  // Works back from a tensor of weights, which are scores after the softmax.
  bool trace(TensorId id, bool are_weights = true, int steps_left = 24) {
    const Node* const node = scope_.writer(id);
    if (node == nullptr || steps_left <= 0 || scope_.count(id) != count_) return false;
    const auto goes_on = [&](TensorId input) { return trace(input, are_weights, steps_left - 1); };
    if (is_reshape(*node)) return goes_on(node->inputs[0]);
    if (node->code == OpCode::kTranspose) return goes_on(node->inputs[0]) && permute(*node);
    if (node->code == OpCode::kSelectV2 || (node->code == OpCode::kAdd && !are_weights))
      return trace_masking(*node, are_weights, steps_left);
    if (are_weights) {
      return node->code == OpCode::kSoftmax && trace(node->inputs[0], false, steps_left - 1) &&
             normalize(*node);
    }
    if (const auto scaling = scope_.scaling(*node)) {
      if (!goes_on(scaling->input)) return false;
      (masks.empty() ? scale : beta) *= scaling->factor;
      return true;
    }
    return (node->code == OpCode::kBatchMatmul ||
            (node->code == OpCode::kFullyConnected && !node->has_input(2) &&
             !scope_.is_constant(node->inputs[1]))) &&
           start_at(*node);
  }

  // What `walks` go through: the rows of the two factors, the softmax's axis, and then each mask.
  static constexpr int kAxis = 2;
  static constexpr int kFirstMask = 3;

  std::vector<Walk> walks;
  Matrices factors[2];
  int64_t depth = 0;
  float scale = 1;
  std::vector<Attention::Mask> masks;  // Without their walks.
  float beta = 1;
  bool zeroes_filled = false;

 private:
  bool start_at(const Node& node) {
    const std::optional<Product> product = Product::of(scope_, node);
    walks.assign(kFirstMask, {});
    masks.clear();
    scale = beta = 1;
    zeroes_filled = false;
    for (const int side : {0, 1}) {
      const auto factor = product ? product->read(scope_, side, true) : std::nullopt;
      if (!factor) return false;
      factors[side] = *factor;
      scale *= factor->scale;
      walks[side] = factor->batches;
      for (const int axis : {0, 1})
        walks[side].append(Stride{product->sides[axis], axis == side ? factor->row_step : 0});
    }
    depth = product->depth;
    walks[kAxis] = Walk(count_, 0);
    return true;
  }

  bool permute(const Node& node) {
    return std::all_of(walks.begin(), walks.end(),
                       [&](Walk& walk) { return transpose(scope_, node, walk); });
  }

  bool normalize(const Node& softmax) {
    beta *= softmax.attributes_as<SoftmaxAttributes>().beta;
    walks[kAxis] = Walk(count_ / keys_, 0);
    walks[kAxis].append(Stride{keys_, 1});
    return scope_.shape(softmax.outputs[0]).last() == keys_;
  }

  bool trace_masking(const Node& node, bool are_weights, int steps_left) {
    const bool selects = node.code == OpCode::kSelectV2;
    // Both sides are tried, so there are few steps left for either.
    for (const int side : {0, 1}) {
      const TensorId other = node.inputs[selects + 1 - side];
      const std::optional<float> fill = selects ? scope_.scalar(other) : std::nullopt;
      if ((selects && !fill) || !trace(node.inputs[selects + side], are_weights, steps_left - 3))
        continue;
      const auto mask = read_mask(selects ? node.inputs[0] : other, scope_.shape(node.outputs[0]));
      if (!mask) return false;
      if (are_weights) return zeroes_filled = *fill == 0 && is_last_mask(*mask, side == 1);
      masks.push_back({mask->source, mask->offset, {}, {}, fill, side == 1});
      walks.push_back(mask->walk);
      return beta == 1;
    }
    return false;
  }

  // After a fill of minus infinity, there may be NaNs for the zeros to replace.
  bool is_last_mask(const View& mask, bool filled_where) const {
    if (masks.empty()) return false;
    const Attention::Mask& last = masks.back();
    return last.source == mask.source && last.offset == mask.offset && walks.back() == mask.walk &&
           last.filled_where == filled_where && std::isfinite(last.fill.value_or(NAN));
  }

  std::optional<View> read_mask(TensorId id, const Shape& masked) const {
    return read_through(scope_, id, [&](View view) -> std::optional<View> {
      const std::optional<Walk> walk = view.walk.broadcast(scope_.shape(id), masked);
      const auto parts = walk ? walk->split(std::array{count_ / keys_, keys_}) : std::nullopt;
      if (!parts || (*parts)[1].step() != 1 || view.scale != 1) return std::nullopt;
      view.walk = *walk;
      return view;
    });
  }

  const Scope& scope_;
  int64_t count_;
  int64_t keys_;
};

// A walk over a batch of matrices, in parts.
struct MatrixWalk {
  // `is_turned` if it has the columns outside the rows.
  static std::optional<MatrixWalk> of(const Walk& walk, int64_t batches, int64_t rows,
                                      int64_t columns, bool is_turned) {
    if (is_turned) std::swap(rows, columns);
    const auto parts = walk.split(std::array{batches, rows, columns});
    if (!parts) return std::nullopt;
    return MatrixWalk{(*parts)[0], (*parts)[is_turned ? 2 : 1], (*parts)[is_turned ? 1 : 2]};
  }

  // Makes a matrix of each `count` rows, out of the `all` that each has now.
  bool divide(int64_t all, int64_t count) {
    const auto parts = rows.split(std::array{all / count, count});
    if (!parts) return false;
    batches.append((*parts)[0]);
    rows = (*parts)[1];
    return true;
  }

  Walk batches;
  Walk rows;
  Walk columns;
};

// With the weights on one side of the product, and the values on the other. `places` says where
// its elements are in the output.
std::optional<Attention> read_attention(const Scope& scope, const Product& mixing, int side,
                                        TensorId output, const Walk& places) {
  const int64_t rows = mixing.sides[side];
  const int64_t keys = mixing.depth;
  const TensorId weights = mixing.node.inputs[side];
  Scores scores(scope, scope.count(weights), keys);
  if (keys == 0 || !scores.trace(weights)) return std::nullopt;
  std::vector<MatrixWalk> walks;
  for (const Walk& walk : scores.walks) {
    const auto parts =
        MatrixWalk::of(walk, mixing.batches, rows, keys, is_turned(mixing.node, side));
    if (!parts || (walks.size() >= Scores::kAxis && parts->columns.step() != 1))
      return std::nullopt;
    walks.push_back(*parts);
  }

  // Heads that share their keys stay one matrix of queries, if its rows are evenly spaced.
  int64_t query_count = rows;
  for (const int factor : {0, 1}) {
    const std::span<const Stride> loops = walks[factor].rows.strides();
    if (!loops.empty()) query_count = std::gcd(query_count, loops.back().size);
  }
  for (MatrixWalk& walk : walks) {
    if (!walk.divide(rows, query_count)) return std::nullopt;
  }
  const int asking = walks[0].columns == Walk(keys, 0) ? 0 : 1;
  const MatrixWalk& by_query = walks[asking];
  const MatrixWalk& by_key = walks[1 - asking];
  if (by_query.columns != Walk(keys, 0) || by_key.rows != Walk(query_count, 0) ||
      !by_query.rows.step() || !by_key.columns.step())
    return std::nullopt;
  Matrices& query = scores.factors[asking];
  query.batches = by_query.batches;
  query.row_step = *by_query.rows.step();
  Matrices& key = scores.factors[1 - asking];
  key.batches = by_key.batches;
  key.row_step = *by_key.columns.step();
  for (size_t i = 0; i < scores.masks.size(); ++i) {
    scores.masks[i].batches = walks[Scores::kFirstMask + i].batches;
    scores.masks[i].rows = walks[Scores::kFirstMask + i].rows;
  }

  const int64_t value_size = mixing.sides[1 - side];
  std::optional<Matrices> value = mixing.read(scope, 1 - side, false);
  auto result = MatrixWalk::of(places, mixing.batches, rows, value_size, side == 1);
  constexpr float kLeastBeta = 1e-30F;  // Kernels divide by it.
  if (!has_runs(query) || !has_runs(key) || !value || !result ||
      !result->divide(rows, query_count) || !result->rows.step() || result->columns.step() != 1 ||
      !(scores.beta > kLeastBeta && std::isfinite(scores.beta)) || !is_moderate(scores.scale))
    return std::nullopt;
  std::swap(value->row_step, value->column_step);
  value->batches.append(Stride{rows / query_count, 0});
  return Attention{.batches = mixing.batches * (rows / query_count),
                   .query_count = query_count,
                   .key_count = keys,
                   .key_size = scores.depth,
                   .value_size = value_size,
                   .queries = query,
                   .keys = key,
                   .values = *value,
                   .result = {output, 0, result->batches, *result->rows.step(), 1, 1},
                   .scale = scores.scale,
                   .masks = std::move(scores.masks),
                   .beta = scores.beta,
                   .zeroes_filled = scores.zeroes_filled};
}

}  // namespace

std::optional<Attention> Attention::of(const Scope& scope, TensorId output) {
  const View mixed = views_of(scope, output).back();
  const Node* const node = scope.writer(mixed.source, OpCode::kBatchMatmul);
  if (node == nullptr || mixed.scale != 1 || scope.count(output) != scope.count(mixed.source))
    return std::nullopt;
  const std::optional<Product> mixing = Product::of(scope, *node);
  const std::optional<Walk> places = invert(mixed.walk, scope.count(output));
  for (int side = 0; mixing && places && side < 2; ++side) {
    if (auto attention = read_attention(scope, *mixing, side, output, *places)) return attention;
  }
  return std::nullopt;
}

std::vector<TensorId> Attention::sources() const {
  std::vector<TensorId> ids = {queries.source, keys.source, values.source};
  for (const Mask& mask : masks) ids.push_back(mask.source);
  return ids;
}

}  // namespace twite::internal::patterns
