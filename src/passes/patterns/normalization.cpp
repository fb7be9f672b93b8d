#include "passes/patterns/normalization.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "graph/constants.h"

namespace twite::internal::patterns {
namespace {

// The variables: the input, its mean, the mean of its squares, and one over its deviation.
constexpr Polynomial::Powers kInput = {1, 0, 0, 0};
constexpr Polynomial::Powers kMean = {0, 1, 0, 0};
constexpr Polynomial::Powers kSquaredMean = {0, 2, 0, 0};
constexpr Polynomial::Powers kMeanSquare = {0, 0, 1, 0};
constexpr Polynomial::Powers kInverse = {0, 0, 0, 1};
constexpr Polynomial::Powers kDeviation = {0, 0, 0, -1};

constexpr int64_t kShortestRow = 8;
constexpr int64_t kMostChannels = 1 << 16;
constexpr int kMostNodes = 40;

bool is_mean(const Node& node) { return node.code == OpCode::kMean || node.code == OpCode::kSum; }

bool is_arithmetic(const Node& node) {
  using enum OpCode;
  constexpr OpCode kCodes[] = {kAdd,     kSub, kMul,   kDiv,  kNeg,   kRelu,
                               kMaximum, kPow, kRsqrt, kSqrt, kSquare};
  return is_reshape(node) || std::count(std::begin(kCodes), std::end(kCodes), node.code) > 0;
}

// The last mean behind a tensor with a root between. An earlier one may be another norm's, whose
// result is part of this one's input.
const Node* find_variance(const Scope& scope, const Node& last) {
  std::map<const Node*, bool> has_roots = {{&last, false}};
  for (int visits = 0; visits < kMostNodes && !has_roots.empty(); ++visits) {
    const auto [node, has_root] = *has_roots.rbegin();
    has_roots.erase(node);
    if (is_mean(*node) && has_root) return node;
    if (!is_arithmetic(*node)) continue;
    const bool is_root =
        node->code == OpCode::kRsqrt || node->code == OpCode::kSqrt || node->code == OpCode::kPow;
    for (const TensorId input :
         std::span(node->inputs).first(is_reshape(*node) ? 1 : node->inputs.size())) {
      if (const Node* const writer = scope.writer(input)) has_roots[writer] |= has_root || is_root;
    }
  }
  return nullptr;
}

// What that mean's input is the square of, and what that in turn is a difference from.
std::vector<TensorId> guess_inputs(const Scope& scope, const Node& variance) {
  const auto larger_input = [&](const Node& node) {
    return node.inputs[scope.count(node.inputs.back()) > scope.count(node.inputs[0])
                           ? node.inputs.size() - 1
                           : 0];
  };
  const Node* const square = scope.writer(scope.unreshaped(variance.inputs[0]));
  if (square == nullptr || (square->code != OpCode::kSquaredDifference &&
                            (!is_arithmetic(*square) || is_reshape(*square))))
    return {};
  const TensorId base = scope.unreshaped(larger_input(*square));
  const Node* const difference = scope.writer(base, OpCode::kSub);
  if (difference == nullptr) return {base};
  return {scope.unreshaped(larger_input(*difference)), base};
}

// Works out tensors as polynomials in one input and its statistics.
class Algebra {
 public:
  Algebra(const Scope& scope, TensorId input, const Node* activation)
      : scope_(scope), input_(input), total_(scope.count(input)), norm_{.activation = activation} {}

  std::optional<Normalization> recognize(TensorId output) {
    const Formula result = evaluate(output);
    if (result.value.is_spoiled() || !has_deviation_ || result.span != Walk(total_, 1))
      return std::nullopt;
    const Polynomial scale = result.value.coefficient({1, 0, 0, 1});
    const Polynomial shift = result.value.coefficient({});
    const Polynomial centred = Polynomial(1, kInput) - Polynomial(norm_.is_centred ? 1 : 0, kMean);
    if (scale.terms().empty() || result.value != scale * centred * Polynomial(1, kInverse) + shift)
      return std::nullopt;
    if (!set_groups() || !set_channels(scale.coefficient({}), shift.coefficient({})))
      return std::nullopt;
    return norm_;
  }

 private:
  // `span` walks the input's elements that the tensor's own stand for.
  struct Formula {
    Polynomial value = Polynomial::spoiled();
    Walk span = {};
  };

  Formula evaluate(TensorId id) {
    if (const auto known = known_.find(id); known != known_.end()) return known->second;
    if (scope_.unreshaped(id) == input_) {
      norm_.aliases.push_back(id);
      return known_[id] = {{1, kInput}, Walk(total_, 1)};
    }
    const Node* const node = scope_.writer(id);
    if (node == nullptr || --nodes_left_ < 0) return {};
    Formula formula = evaluate(*node);
    return known_[id] = std::move(formula);
  }

  Formula evaluate(const Node& node) {
    if (is_mean(node)) return average(node);
    if (node.code == OpCode::kTranspose) return turn(node);
    if (&node == norm_.activation) return evaluate(node.inputs[0]);
    if (node.code != OpCode::kSquaredDifference && !is_arithmetic(node)) return {};
    if (node.inputs.size() == 2 && !is_reshape(node)) return combine(node);
    Formula x = evaluate(node.inputs[0]);
    if (scope_.count(node.inputs[0]) != scope_.count(node.outputs[0])) return {};
    if (node.code == OpCode::kNeg) x.value = x.value * -1.0;
    if (node.code == OpCode::kSquare) x.value = x.value * x.value;
    if (node.code == OpCode::kRelu) x.value = clip_at_zero(x.value);
    if (node.code == OpCode::kRsqrt) x.value = root(x.value, -1);
    if (node.code == OpCode::kSqrt) x.value = root(x.value, 1);
    return x;
  }

  Formula turn(const Node& node) {
    Formula x = evaluate(node.inputs[0]);
    return transpose(scope_, node, x.span) ? x : Formula{};
  }

  Formula combine(const Node& node) {
    Formula operands[2];
    const std::optional<Walk> span = line_up(node, operands);
    if (!span) return {};
    const Polynomial& a = operands[0].value;
    const Polynomial& b = operands[1].value;
    switch (node.code) {
      case OpCode::kAdd:
        return {a + b, *span};
      case OpCode::kSub:
        return {a - b, *span};
      case OpCode::kMul:
        return {a * b, *span};
      case OpCode::kSquaredDifference:
        return {(a - b) * (a - b), *span};
      case OpCode::kMaximum:
        return a == 0.0 || b == 0.0 ? Formula{clip_at_zero(a + b), *span} : Formula{};
      case OpCode::kPow:
        return b == 2.0    ? Formula{a * a, *span}
               : b == -0.5 ? Formula{root(a, -1), *span}
                           : Formula{};
      default:
        break;
    }
    if (b.terms().size() != 1) return {};
    const bool is_deviation = b.has(kDeviation);
    return {a * Polynomial(1 / b.scalar(is_deviation ? kDeviation : Polynomial::Powers{}),
                           is_deviation ? kInverse : Polynomial::Powers{}),
            *span};
  }

  // Broadcasts a node's operands against each other, and gives the span of its result. An axis that
  // only a constant has is taken to be next inside the one before. If that is wrong, it will not
  // line up with the input's own later on.
  std::optional<Walk> line_up(const Node& node, Formula (&operands)[2]) {
    const Shape& shape = scope_.shape(node.outputs[0]);
    std::vector<Walk> axes(shape.rank());
    Shape shapes[2];
    for (int side = 0; side < 2; ++side) {
      shapes[side] = scope_.shape(node.inputs[side]).padded_to(shape.rank());
      if (shapes[side].rank() != shape.rank()) return std::nullopt;
      if (scope_.is_constant(node.inputs[side])) continue;
      operands[side] = evaluate(node.inputs[side]);
      const auto own = operands[side].span.split(shapes[side]);
      if (!own || operands[side].value.is_spoiled()) return std::nullopt;
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shapes[side][axis] == 1) continue;
        if (shapes[side][axis] != shape[axis] ||
            (axes[axis] != Walk() && axes[axis] != (*own)[axis]))
          return std::nullopt;
        axes[axis] = (*own)[axis];
      }
    }
    Walk span;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t outer = span.strides().empty() ? total_ : span.strides().back().step;
      if (axes[axis] == Walk() && outer % shape[axis] != 0) return std::nullopt;
      if (axes[axis] == Walk()) axes[axis] = Walk(shape[axis], outer / shape[axis]);
      span.append(axes[axis]);
    }
    for (int side = 0; side < 2; ++side) {
      if (scope_.is_constant(node.inputs[side]))
        operands[side].value = read_constant(node.inputs[side], shapes[side], axes);
    }
    return span;
  }

  Polynomial read_constant(TensorId id, const Shape& shape, std::span<const Walk> axes) const {
    Walk channels;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] != 1) channels.append(axes[axis]);
    }
    const TensorDecl& tensor = scope_.graph.tensors[id];
    if (tensor.type != DataType::kFloat32 || shape.count() > kMostChannels || !channels.step() ||
        channels != Walk(shape.count(), *channels.step()))
      return Polynomial::spoiled();
    const Result<Value> value = decode_constant(tensor);
    if (!value.ok()) return Polynomial::spoiled();
    return coefficient_of(value->elements<float>(), *channels.step());
  }

  Formula average(const Node& node) {
    const Formula x = evaluate(node.inputs[0]);
    const Shape& shape = scope_.shape(node.inputs[0]);
    const auto reduced = scope_.integers(node.inputs[1]);
    const auto axes = x.span.split(shape);
    if (!reduced || x.value.is_spoiled() || !axes || shape.count() != total_) return {};
    Walk kept;
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const auto is_this = [&](int64_t other) {
        return other == axis || other == axis - shape.rank();
      };
      if (std::any_of(reduced->begin(), reduced->end(), is_this)) {
        count *= shape[axis];
      } else {
        kept.append((*axes)[axis]);
      }
    }
    if (kept_ && kept != *kept_) return {};
    kept_ = kept;
    Polynomial mean;
    for (const auto& [powers, coefficient] : x.value.terms()) {
      const auto [input, means, squares, inverses] = powers;
      if (input > 2 || !coefficient.is_scalar()) return {};
      mean = mean +
             Polynomial(coefficient, {0, means + (input == 1), squares + (input == 2), inverses});
    }
    return {node.code == OpCode::kSum ? mean * static_cast<double>(count) : mean, kept};
  }

  // Some exporters clip a variance, which only rounding can make negative.
  static Polynomial clip_at_zero(const Polynomial& x) {
    const double factor = x.scalar(kMeanSquare);
    return factor > 0 && x == (Polynomial(1, kMeanSquare) - Polynomial(1, kSquaredMean)) * factor
               ? x
               : Polynomial::spoiled();
  }

  // The square root of a variance and its epsilon, to the power of 1 or -1.
  Polynomial root(const Polynomial& x, int power) {
    const double factor = x.scalar(kMeanSquare);
    const double addend = x.scalar({});
    const bool is_centred = x.has(kSquaredMean);
    const Polynomial variance =
        Polynomial(1, kMeanSquare) - Polynomial(is_centred ? 1 : 0, kSquaredMean);
    if (has_deviation_ || !(factor > 0x1p-20 && addend >= 0) || x != variance * factor + addend)
      return Polynomial::spoiled();
    has_deviation_ = true;
    norm_.is_centred = is_centred;
    norm_.epsilon = static_cast<float>(addend / factor);
    return power < 0 ? Polynomial(1 / std::sqrt(factor), kInverse)
                     : Polynomial(std::sqrt(factor), kDeviation);
  }

  bool set_groups() {
    std::span<const Stride> kept = kept_->strides();
    norm_.length = total_;
    if (!kept.empty() && kept[0].size * kept[0].step == total_) {
      norm_.batches = kept[0].size;
      norm_.length = kept[0].step;
      kept = kept.subspan(1);
    }
    if (kept.empty()) return norm_.length >= kShortestRow;
    norm_.groups = kept[0].size;
    norm_.pixels = norm_.length / (kept[0].size * kept[0].step);
    norm_.length = kept[0].step;
    return kept.size() == 1;
  }

  bool set_channels(const Coefficient& scale, const Coefficient& shift) {
    const Coefficient& varying = scale.is_scalar() ? shift : scale;
    const int64_t row = norm_.groups * norm_.length;
    const bool is_uniform = varying.is_scalar();
    norm_.channel_step = !is_uniform                                ? varying.step
                         : row > kMostChannels && norm_.pixels == 1 ? row
                                                                    : 1;
    const int64_t channels = is_uniform ? row / norm_.channel_step : std::ssize(varying.channels);
    const bool fits = norm_.pixels > 1          ? norm_.channel_step == 1 && channels == row
                      : norm_.channel_step == 1 ? channels % row == 0
                                                : row % norm_.channel_step == 0;
    if (!fits || channels > kMostChannels) return false;
    for (const auto& [from, to] :
         {std::pair(&scale, &norm_.scale), std::pair(&shift, &norm_.shift)}) {
      if (!from->is_scalar() &&
          (from->step != varying.step || std::ssize(from->channels) != channels))
        return false;
      *to = std::vector<float>(channels);
      for (int64_t i = 0; i < channels; ++i) (*to)[i] = static_cast<float>(from->at(i));
    }
    return true;
  }

  const Scope& scope_;
  TensorId input_;
  int64_t total_;
  int nodes_left_ = kMostNodes;
  std::map<TensorId, Formula> known_;
  std::optional<Walk> kept_;  // What the means are not over.
  bool has_deviation_ = false;
  Normalization norm_;
};

}  // namespace

bool is_activation(const Node& node) {
  using enum OpCode;
  constexpr OpCode kCodes[] = {kRelu, kRelu6, kLeakyRelu, kGelu, kHardSwish, kElu, kTanh};
  return std::count(std::begin(kCodes), std::end(kCodes), node.code) > 0;
}

std::optional<Normalization> Normalization::of(const Scope& scope, TensorId output) {
  const Node* last = scope.writer(output);
  const bool is_turned = last != nullptr && last->code == OpCode::kTranspose;
  const Node* activation = nullptr;
  if (is_turned) {
    last = scope.writer(scope.unreshaped(last->inputs[0]));
    if (last != nullptr && is_activation(*last)) {
      activation = last;
      last = scope.writer(scope.unreshaped(last->inputs[0]));
    }
  }
  const Node* const variance =
      last == nullptr || is_reshape(*last) ? nullptr : find_variance(scope, *last);
  if (variance == nullptr) return std::nullopt;
  for (TensorId input : guess_inputs(scope, *variance)) {
    if (is_turned) {
      const Node* const entry = scope.writer(input, OpCode::kTranspose);
      if (entry == nullptr) continue;
      input = scope.unreshaped(entry->inputs[0]);
    }
    if (scope.count(input) != scope.count(output) || scope.is_constant(input)) continue;
    if (auto found = Algebra(scope, input, activation).recognize(output)) return found;
  }
  return std::nullopt;
}

}  // namespace twite::internal::patterns
