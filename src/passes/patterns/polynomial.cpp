#include "passes/patterns/polynomial.h"

#include <algorithm>
#include <cmath>

namespace twite::internal::patterns {
namespace {

constexpr size_t kMostTerms = 12;
constexpr int kHighestPower = 16;

template <class ValueAt>
Coefficient tabulate(size_t count, int64_t step, const ValueAt& value_at) {
  const std::shared_ptr<void> channels = share_bytes(count * sizeof(double));
  auto* const values = static_cast<double*>(channels.get());
  double largest = 0;
  for (size_t i = 0; i < count; ++i) {
    const double size = std::abs(values[i] = value_at(i));
    if (size > largest || std::isnan(size)) largest = size;
  }
  return {1, {channels, count}, step, largest};
}

bool have_same_channels(const Coefficient& a, const Coefficient& b) {
  return a.step == b.step && a.channels.size() == b.channels.size();
}

// NaN if the two vary over different channels.
Coefficient combine(const Coefficient& a, const Coefficient& b, bool multiplies) {
  Coefficient result = a.is_scalar() ? b : a;
  if (multiplies ? a.is_scalar() || b.is_scalar() : a.is_scalar() && b.is_scalar()) {
    result.factor = multiplies ? a.factor * b.factor : a.factor + b.factor;
    return result;
  }
  if (!a.is_scalar() && !b.is_scalar() && !have_same_channels(a, b)) return {NAN};
  return tabulate(result.channels.size(), result.step,
                  [&](size_t i) { return multiplies ? a.at(i) * b.at(i) : a.at(i) + b.at(i); });
}

}  // namespace

bool Coefficient::operator==(const Coefficient& other) const {
  if (channels.data() == other.channels.data() && factor == other.factor) return true;
  if (is_scalar() || !have_same_channels(*this, other)) return false;
  for (size_t i = 0; i < channels.size(); ++i) {
    if (at(i) != other.at(i)) return false;
  }
  return true;
}

Coefficient coefficient_of(std::span<const float> values, int64_t step) {
  if (values.size() == 1) return {values[0]};
  return tabulate(values.size(), step, [data = values.data()](size_t i) { return data[i]; });
}

Polynomial Polynomial::spoiled() {
  Polynomial result;
  result.is_spoiled_ = true;
  return result;
}

size_t Polynomial::position_of(Powers powers) const {
  size_t position = 0;
  while (position < terms_.size() && terms_[position].powers != powers) ++position;
  return position;
}

Coefficient Polynomial::coefficient(Powers powers) const {
  return has(powers) ? terms_[position_of(powers)].coefficient : Coefficient{};
}

double Polynomial::scalar(Powers powers) const {
  const Coefficient found = coefficient(powers);
  return found.is_scalar() && !is_spoiled_ ? found.factor : NAN;
}

void Polynomial::add(Powers powers, Coefficient coefficient) {
  if (const size_t position = position_of(powers); position != terms_.size()) {
    coefficient = combine(terms_[position].coefficient, coefficient, /*multiplies=*/false);
    std::swap(terms_[position], terms_.back());
    terms_.pop_back();
  }
  is_spoiled_ = is_spoiled_ || terms_.size() > kMostTerms ||
                *std::max_element(powers.begin(), powers.end()) > kHighestPower ||
                !(std::abs(coefficient.factor) * coefficient.largest < 0x1p100);
  if (is_spoiled_) return terms_.clear();
  if (!coefficient.is_scalar() || coefficient.factor != 0)
    terms_.push_back({powers, std::move(coefficient)});
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  if (other.is_spoiled_) return other;
  Polynomial sum = *this;
  for (const auto& [powers, coefficient] : other.terms_) sum.add(powers, coefficient);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  if (is_spoiled_ || other.is_spoiled_) return spoiled();
  Polynomial product;
  for (const auto& [own_powers, own] : terms_) {
    for (const auto& [other_powers, coefficient] : other.terms_) {
      Powers powers = own_powers;
      for (size_t i = 0; i < powers.size(); ++i) powers[i] += other_powers[i];
      product.add(powers, combine(own, coefficient, /*multiplies=*/true));
    }
  }
  return product;
}

bool Polynomial::operator==(const Polynomial& other) const {
  const auto is_shared = [&](const Term& term) {
    return other.coefficient(term.powers) == term.coefficient;
  };
  return is_spoiled_ == other.is_spoiled_ && terms_.size() == other.terms_.size() &&
         std::all_of(terms_.begin(), terms_.end(), is_shared);
}

}  // namespace twite::internal::patterns
