#include "passes/patterns/attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/neural/batch_matmul.h"
#include "ops/neural/softmax.h"

namespace twite::internal::patterns {
namespace {

// One side of a BATCH_MATMUL, as matrices with `rows` of `columns`: the other way round from the
// tensor's last two axes if `is_turned`.
std::optional<Matrices> read_operand(const Scope& scope, const Node& product, int side,
                                     bool is_turned, int64_t rows, int64_t columns,
                                     bool may_scale) {
  if (scope.graph.input_of(product, side).type != DataType::kFloat32) return std::nullopt;
  if (is_turned) std::swap(rows, columns);
  const Shape& shape = scope.shape(product.inputs[side]);
  Shape whole = batch_axes(scope.shape(product.outputs[0]));
  const int64_t batches = whole.count();
  whole.append(rows);
  whole.append(columns);
  if (shape.rank() < 2 || shape[shape.rank() - 2] != rows || shape.last() != columns ||
      !byte_size(DataType::kFloat32, whole).ok())
    return std::nullopt;
  return read_through(scope, product.inputs[side], [&](View view) -> std::optional<Matrices> {
    const std::optional<Walk> walk = view.walk.broadcast(shape, whole);
    if (!walk || (view.scale != 1 && !may_scale)) return std::nullopt;
    view.walk = *walk;
    std::optional<Matrices> matrices = Matrices::of(view, batches, rows, columns);
    if (!matrices || (matrices->row_step != 1 && matrices->column_step != 1)) return std::nullopt;
    if (is_turned) std::swap(matrices->row_step, matrices->column_step);
    return matrices;
  });
}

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

// The scores, and what is done to them on the way to the softmax.
class Scores {
 public:
  Scores(const Scope& scope, const Shape& shape) : scope_(scope), shape_(shape) {}

  // Works back to the product, and gives null if it finds none.
  const Node* trace(TensorId id, int steps_left = 16) {
    const Node* const node = scope_.writer(id);
    if (node == nullptr || steps_left == 0 || scope_.count(id) != shape_.count()) return nullptr;
    if (node->code == OpCode::kBatchMatmul) return node;
    if (node->code == OpCode::kFullyConnected)
      return node->has_input(2) || scope_.is_constant(node->inputs[1]) ? nullptr : node;
    if (is_reshape(*node)) return trace(node->inputs[0], steps_left - 1);
    if (const auto scaling = scope_.scaling(*node)) {
      const Node* const product = trace(scaling->input, steps_left - 1);
      if (product != nullptr) (masks.empty() ? scale : beta) *= scaling->factor;
      return product;
    }
    const bool selects = node->code == OpCode::kSelectV2;
    if (!selects && node->code != OpCode::kAdd) return nullptr;
    // Both sides are tried, so there are few steps left for either.
    for (const int side : {0, 1}) {
      const TensorId other = node->inputs[selects + 1 - side];
      const std::optional<float> fill = selects ? scope_.scalar(other) : std::nullopt;
      if (selects && !fill) continue;
      const Node* const product = trace(node->inputs[selects + side], std::max(steps_left - 3, 0));
      if (product == nullptr) continue;
      const auto mask = read_mask(selects ? node->inputs[0] : other, scope_.shape(id));
      if (!mask || beta != 1) return fail();
      masks.push_back({mask->source, mask->offset, {}, mask->walk, fill, side == 1});
      return product;
    }
    return nullptr;
  }

  float scale = 1;
  std::vector<Attention::Mask> masks;
  float beta = 1;

 private:
  const Node* fail() {
    beta = NAN;
    return nullptr;
  }

  // Its walk is over the rows.
  std::optional<View> read_mask(TensorId id, const Shape& masked) const {
    return read_through(scope_, id, [&](View view) -> std::optional<View> {
      const int64_t sizes[] = {shape_.count() / shape_.last(), shape_.last()};
      const std::optional<Walk> walk = view.walk.broadcast(scope_.shape(id), masked);
      const auto parts = walk ? walk->split(sizes) : std::nullopt;
      if (!parts || (*parts)[1].step() != 1 || view.scale != 1) return std::nullopt;
      view.walk = (*parts)[0];
      return view;
    });
  }

  const Scope& scope_;
  const Shape& shape_;
};

}  // namespace

std::optional<Attention> Attention::of(const Scope& scope, TensorId output) {
  const View mixed = views_of(scope, output).back();
  const Node* const mixing = scope.writer(mixed.source, OpCode::kBatchMatmul);
  if (mixing == nullptr || mixed.scale != 1 || scope.count(output) != scope.count(mixed.source))
    return std::nullopt;
  const View weights = views_of(scope, mixing->inputs[0]).back();
  const Node* const softmax = scope.writer(weights.source, OpCode::kSoftmax);
  if (softmax == nullptr || weights.scale != 1 ||
      weights.walk != Walk(scope.count(weights.source), 1))
    return std::nullopt;
  Scores scores(scope, scope.shape(weights.source));
  const Node* const scoring = scores.trace(softmax->inputs[0]);
  if (scoring == nullptr) return std::nullopt;

  const auto& first = product_attributes(*scoring);
  const auto& second = mixing->attributes_as<BatchMatMulAttributes>();
  const Shape& square = scope.shape(scoring->outputs[0]);
  const Shape& left = scope.shape(scoring->inputs[0]);
  const Shape& mixture = scope.shape(mixed.source);
  if (std::min({square.rank(), left.rank(), mixture.rank()}) < 2 || second.transpose_left)
    return std::nullopt;
  const int64_t batches = batch_axes(square).count();
  const int64_t rows = square[square.rank() - 2];
  const int64_t keys = square.last();
  const int64_t key_size = left[left.rank() - (first.transpose_left ? 2 : 1)];
  if (scope.shape(weights.source).last() != keys || scope.shape(mixing->inputs[0]).last() != keys ||
      mixture[mixture.rank() - 2] != rows || batch_axes(mixture).count() != batches) {
    return std::nullopt;
  }
  const auto query = read_operand(scope, *scoring, 0, first.transpose_left, rows, key_size, true);
  const auto key = read_operand(scope, *scoring, 1, !first.transpose_right, keys, key_size, true);
  const auto value =
      read_operand(scope, *mixing, 1, second.transpose_right, keys, mixture.last(), false);
  const std::optional<Walk> places = invert(mixed.walk, mixture.count());
  const auto result =
      places ? Matrices::of({output, 0, *places}, batches, rows, mixture.last()) : std::nullopt;
  constexpr float kLeastBeta = 1e-30F;  // Kernels divide by it.
  const float beta = scores.beta * softmax->attributes_as<SoftmaxAttributes>().beta;
  if (!query || !key || !value || !result || result->column_step != 1 ||
      !(beta > kLeastBeta && std::isfinite(beta)))
    return std::nullopt;
  const float scale = scores.scale * query->scale * key->scale;
  if (!is_moderate(scale)) return std::nullopt;
  for (Mask& mask : scores.masks) {
    const auto walks = mask.rows.split(std::array{batches, rows});
    if (!walks) return std::nullopt;
    mask.batches = (*walks)[0];
    mask.rows = (*walks)[1];
  }
  return Attention{batches, rows,   keys,    key_size, mixture.last(),          *query,
                   *key,    *value, *result, scale,    std::move(scores.masks), beta};
}

std::vector<TensorId> Attention::sources() const {
  std::vector<TensorId> ids = {queries.source, keys.source, values.source};
  for (const Mask& mask : masks) ids.push_back(mask.source);
  return ids;
}

}  // namespace twite::internal::patterns
