#include "passes/patterns/rotary.h"

#include <cmath>

#include "ops/layout/concatenation.h"

namespace twite::internal::patterns {
namespace {

// Reads tensors as they stand in one half of each of the output's rows.
class Half {
 public:
  Half(const Scope& scope, const Shape& whole, int which)
      : scope_(scope), whole_(whole), which_(which) {}

  std::optional<std::array<Matrices, 4>> read_sum(TensorId id) const {
    const Node* const sum = scope_.writer(inside_join(id));
    if (sum == nullptr || (sum->code != OpCode::kAdd && sum->code != OpCode::kSub))
      return std::nullopt;
    std::array<Matrices, 4> factors;
    for (int i = 0; i < 4; ++i) {
      const Node* const product = scope_.writer(sum->inputs[i / 2], OpCode::kMul);
      if (product == nullptr || scope_.shape(product->outputs[0]) != scope_.shape(sum->outputs[0]))
        return std::nullopt;
      const TensorId factor = product->inputs[i % 2];
      if (scope_.shape(factor).last() != scope_.shape(sum->outputs[0]).last()) return std::nullopt;
      const std::optional<Matrices> matrices = read_factor(inside_join(factor));
      if (!matrices) return std::nullopt;
      factors[i] = *matrices;
    }
    if (sum->code == OpCode::kSub) factors[2].scale *= -1;
    return factors;
  }

 private:
  // This half, if the tensor is two that are joined along the rows. Else the tensor.
  TensorId inside_join(TensorId id) const {
    const Node* join = scope_.writer(id, OpCode::kConcatenation);
    if (join == nullptr) join = stack_of_rows(id);
    if (join == nullptr || join->inputs.size() != 2 || scope_.shape(id).last() != whole_.last())
      return id;
    const bool has_halves = 2 * scope_.shape(join->inputs[0]).last() == whole_.last() &&
                            scope_.shape(join->inputs[0]) == scope_.shape(join->inputs[1]);
    return has_halves ? join->inputs[which_] : id;
  }

  // Keras stacks the halves before their last axis, and a reshape then joins them.
  const Node* stack_of_rows(TensorId id) const {
    const Node* const reshape = scope_.writer(id, OpCode::kReshape);
    const Node* const stack = reshape ? scope_.writer(reshape->inputs[0], OpCode::kPack) : nullptr;
    if (stack == nullptr) return nullptr;
    const Shape& half = scope_.shape(stack->inputs[0]);
    const int axis = stack->attributes_as<ConcatenationAttributes>().axis;
    if (half.rank() == 0 || (axis != -2 && axis != half.rank() - 1)) return nullptr;
    Shape joined = half;
    joined.set(half.rank() - 1, scope_.shape(id).last());
    return joined == scope_.shape(id) ? stack : nullptr;
  }

  // Of a tensor whose rows are whole ones, or halves.
  std::optional<Matrices> read_factor(TensorId id) const {
    const Shape& shape = scope_.shape(id);
    const int64_t half = whole_.last() / 2;
    if (shape.last() != half && shape.last() != whole_.last()) return std::nullopt;
    Shape spread = whole_;
    spread.set(spread.rank() - 1, shape.last());
    return read_through(scope_, id, [&](View view) -> std::optional<Matrices> {
      const std::optional<Walk> walk = view.walk.broadcast(shape, spread);
      if (!walk || std::abs(view.scale) != 1) return std::nullopt;
      view.walk = *walk;
      if (shape.last() != half) view.offset += which_ * half;
      const auto matrices = Matrices::of(view, spread.count(0, spread.rank() - 2),
                                         spread[spread.rank() - 2], spread.last());
      return matrices && matrices->column_step == 1 ? matrices : std::nullopt;
    });
  }

  const Scope& scope_;
  const Shape& whole_;
  int which_;
};

}  // namespace

std::optional<RotaryEmbedding> RotaryEmbedding::of(const Scope& scope, TensorId output) {
  const Shape& shape = scope.shape(output);
  if (shape.rank() < 2 || shape.last() % 2 != 0) return std::nullopt;
  const auto first = Half(scope, shape, 0).read_sum(output);
  const auto second = first ? Half(scope, shape, 1).read_sum(output) : std::nullopt;
  if (!second) return std::nullopt;
  const int64_t half = shape.last() / 2;
  const auto has_both_halves = [&](const std::array<Matrices, 4>& factors) {
    for (int i = 0; i < 4; ++i) {
      const Matrices& a = factors[i / 2];
      const Matrices& b = factors[2 + i % 2];
      if (a.source == b.source && std::abs(a.offset - b.offset) == half) return true;
    }
    return false;
  };
  if (!has_both_halves(*first) || !has_both_halves(*second)) return std::nullopt;
  return RotaryEmbedding{
      shape.count(0, shape.rank() - 2), shape[shape.rank() - 2], half, {*first, *second}};
}

std::vector<TensorId> RotaryEmbedding::sources() const {
  std::vector<TensorId> ids;
  for (const std::array<Matrices, 4>& half : factors) {
    for (const Matrices& factor : half) ids.push_back(factor.source);
  }
  return ids;
}

}  // namespace twite::internal::patterns
