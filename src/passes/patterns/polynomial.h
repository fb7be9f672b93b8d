// Patterns do algebra on what the nodes compute, so they match any way of writing one formula.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/shared_array.h"

namespace twite::internal::patterns {

// A number, or a number times one for each channel: element i of the pattern's input has
// factor * channels[i / step % size].
struct Coefficient {
  bool is_scalar() const { return channels.empty(); }
  double at(size_t channel) const { return is_scalar() ? factor : factor * channels[channel]; }
  bool operator==(const Coefficient& other) const;

  double factor = 0;
  SharedArray<double> channels = {};
  int64_t step = 1;
  double largest = 1;  // Of the channels' sizes. NaN if one is.
};

// For values of which there may be just one.
Coefficient coefficient_of(std::span<const float> values, int64_t step);

// In four variables, whose meaning is the pattern's own.
class Polynomial {
 public:
  using Powers = std::array<int, 4>;

  struct Term {
    Powers powers;
    Coefficient coefficient;
  };

  Polynomial() = default;
  Polynomial(Coefficient coefficient, Powers powers = {}) { add(powers, std::move(coefficient)); }
  Polynomial(double coefficient, Powers powers = {})
      : Polynomial(Coefficient{coefficient}, powers) {}

  // Coefficients for different channels cannot be combined, and a large result is of no use. Either
  // spoils the result, and all that is made from it.
  bool is_spoiled() const { return is_spoiled_; }
  static Polynomial spoiled();

  // That of a term, and 0 if there is no such term. As a number, NaN if it is not one.
  Coefficient coefficient(Powers powers) const;
  double scalar(Powers powers) const;

  bool has(Powers powers) const { return position_of(powers) != terms_.size(); }
  std::span<const Term> terms() const { return terms_; }

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator*(const Polynomial& other) const;
  Polynomial operator-(const Polynomial& other) const { return *this + other * -1.0; }
  bool operator==(const Polynomial& other) const;

 private:
  size_t position_of(Powers powers) const;
  void add(Powers powers, Coefficient coefficient);

  std::vector<Term> terms_;  // In no order.
  bool is_spoiled_ = false;
};

}  // namespace twite::internal::patterns
