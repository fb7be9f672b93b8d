#include "passes/patterns/activation.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "ops/math/unary.h"
#include "passes/patterns/polynomial.h"

namespace twite::internal::patterns {
namespace {

using Function = Activation::Function;

// The variables: the input, the same once it is scaled and clamped, and the S-shaped function of
// it.
constexpr Polynomial::Powers kArgument = {1, 0, 0, 0};
constexpr Polynomial::Powers kCube = {3, 0, 0, 0};
constexpr Polynomial::Powers kClamped = {0, 1, 0, 0};
constexpr Polynomial::Powers kSigmoid = {0, 0, 1, 0};

constexpr int kMostActivationNodes = 48;

bool is_near(double value, double wanted) {
  return std::abs(value - wanted) <= 1e-6 * std::abs(wanted);
}

// Works out tensors as polynomials in one input and one S-shaped function of it.
class ActivationAlgebra {
 public:
  ActivationAlgebra(const Scope& scope, TensorId input) : scope_(scope), found_{input} {}

  std::optional<Activation> recognize(TensorId output) {
    const bool fits = evaluate(output) == Polynomial(1, {1, 0, 1, 0});
    return fits ? std::optional(found_) : std::nullopt;
  }

 private:
  Polynomial evaluate(TensorId id) {
    if (id == found_.input) return {1, kArgument};
    if (const std::optional<float> value = scope_.scalar(id)) return *value;
    if (const auto known = known_.find(id); known != known_.end()) return known->second;
    const Node* const node = scope_.writer(id);
    if (node == nullptr || --nodes_left_ < 0) return Polynomial::spoiled();
    Polynomial value = evaluate(*node);
    return known_[id] = std::move(value);
  }

  Polynomial evaluate(const Node& node) {
    const auto input = [&](int position) { return evaluate(node.inputs[position]); };
    switch (node.code) {
      case OpCode::kAdd:
        return input(0) + input(1);
      case OpCode::kSub:
        return input(0) - input(1);
      case OpCode::kMul:
        return input(0) * input(1);
      case OpCode::kSquare:
        return input(0) * input(0);
      case OpCode::kPow:
        return input(1) == 3.0 ? input(0) * input(0) * input(0) : Polynomial::spoiled();
      case OpCode::kLogistic:
        return logistic(input(0));
      case OpCode::kTanh:
        return logistic(input(0) * 2.0) * 2.0 - 1.0;
      case OpCode::kMinimum:
      case OpCode::kMaximum:
        return clamp(node);
      case OpCode::kDiv:
        return scope_.is_constant(node.inputs[1]) ? input(0) * (1 / input(1).scalar({}))
                                                  : error_function(node);
      case OpCode::kReluN1To1:
        return input(0) == Polynomial(2, kSigmoid) - 1.0 ? input(0) : Polynomial::spoiled();
      default:
        return Polynomial::spoiled();
    }
  }

  Polynomial sigmoid(Function function, double beta = 1) {
    if (std::exchange(has_sigmoid_, true)) return Polynomial::spoiled();
    found_.function = function;
    found_.beta = static_cast<float>(beta);
    return {1, kSigmoid};
  }

  Polynomial logistic(const Polynomial& x) {
    const double slope = x.scalar(kArgument);
    const double cubic = x.scalar(kCube);
    if (!(slope > 0) || x != Polynomial(slope, kArgument) + Polynomial(cubic, kCube))
      return Polynomial::spoiled();
    if (cubic == 0) return sigmoid(Function::kSilu, slope);
    const bool is_gelu =
        is_near(slope, std::sqrt(8 / std::numbers::pi)) && is_near(cubic, 0.044715 * slope);
    return is_gelu ? sigmoid(Function::kGeluTanh) : Polynomial::spoiled();
  }

  // x / sqrt(2), held within a range past which the error function is 1 or -1.
  Polynomial clamp(const Node& outer) {
    const Node* const inner = scope_.writer(
        outer.inputs[0], outer.code == OpCode::kMinimum ? OpCode::kMaximum : OpCode::kMinimum);
    if (inner == nullptr || bound_ != 0) return Polynomial::spoiled();
    const float limit = scope_.scalar(outer.inputs[1]).value_or(0);
    const Polynomial x = evaluate(inner->inputs[0]);
    bound_ = outer.code == OpCode::kMinimum ? limit : -limit;
    const bool fits = bound_ > 3.7 && bound_ <= 8 && scope_.scalar(inner->inputs[1]) == -limit &&
                      x.terms().size() == 1 &&
                      is_near(x.scalar(kArgument), 1 / std::numbers::sqrt2);
    return fits ? Polynomial(1, kClamped) : Polynomial::spoiled();
  }

  // TFLite has no such operator, so exporters write a ratio of polynomials. Those are of a low
  // degree, so one that is close on a fine grid is close everywhere.
  Polynomial error_function(const Node& ratio) {
    constexpr int kPoints = 128;
    const Polynomial sides[] = {evaluate(ratio.inputs[0]), evaluate(ratio.inputs[1])};
    for (int i = -kPoints; i <= kPoints; ++i) {
      const double y = bound_ * i / kPoints;
      double values[2] = {};
      for (int side = 0; side < 2; ++side) {
        for (const auto& [powers, coefficient] : sides[side].terms()) {
          if (powers != Polynomial::Powers{0, powers[1], 0, 0}) return Polynomial::spoiled();
          values[side] += coefficient.factor * std::pow(y, powers[1]);
        }
      }
      if (bound_ == 0 || !(std::abs(values[0] / values[1] - std::erf(y)) <= 5e-7))
        return Polynomial::spoiled();
    }
    return sigmoid(Function::kGelu) * 2.0 - 1.0;
  }

  const Scope& scope_;
  Activation found_;
  int nodes_left_ = kMostActivationNodes;
  std::map<TensorId, Polynomial> known_;
  bool has_sigmoid_ = false;
  double bound_ = 0;
};

// Whether one of the few nodes behind a tensor could be the S-shaped function.
bool has_sigmoid(const Scope& scope, TensorId id, int depth) {
  const Node* const node = depth == 0 ? nullptr : scope.writer(id);
  if (node == nullptr) return false;
  if (node->code == OpCode::kMul || node->code == OpCode::kAdd) {
    return has_sigmoid(scope, node->inputs[0], depth - 1) ||
           has_sigmoid(scope, node->inputs[1], depth - 1);
  }
  return node->code == OpCode::kLogistic || node->code == OpCode::kTanh ||
         node->code == OpCode::kDiv || node->code == OpCode::kReluN1To1;
}

// The input is a factor of the result, so it is one of the few that the last products take.
std::optional<Activation> find_input(const Scope& scope, TensorId output, TensorId factor,
                                     int depth) {
  if (scope.is_constant(factor)) return std::nullopt;
  if (factor != output) {
    if (const auto found = ActivationAlgebra(scope, factor).recognize(output)) return found;
  }
  const Node* const product = depth == 0 ? nullptr : scope.writer(factor, OpCode::kMul);
  if (product == nullptr) return std::nullopt;
  const auto found = find_input(scope, output, product->inputs[0], depth - 1);
  return found ? found : find_input(scope, output, product->inputs[1], depth - 1);
}

std::optional<Activation> expanded(const Scope& scope, TensorId output) {
  return has_sigmoid(scope, output, 4) ? find_input(scope, output, output, 2) : std::nullopt;
}

}  // namespace

std::optional<Activation> Activation::of(const Scope& scope, TensorId output) {
  const Node* const product = scope.writer(output, OpCode::kMul);
  if (product == nullptr) return std::nullopt;
  if (const auto whole = expanded(scope, output)) return whole;
  for (const int side : {0, 1}) {
    const TensorId active = product->inputs[side];
    const TensorId gate = product->inputs[1 - side];
    if (gate == active || scope.is_constant(gate) || scope.shape(gate) != scope.shape(active))
      continue;
    std::optional<Activation> found = expanded(scope, active);
    if (const Node* const gelu = scope.writer(active, OpCode::kGelu)) {
      found = {gelu->inputs[0], gelu->attributes_as<GeluAttributes>().approximate
                                    ? Function::kGeluTanh
                                    : Function::kGelu};
    }
    if (!found) continue;
    found->gate = gate;
    return found;
  }
  return std::nullopt;
}

std::vector<TensorId> Activation::sources() const {
  return gate == kNoTensor ? std::vector{input} : std::vector{input, gate};
}

}  // namespace twite::internal::patterns
