// TWITE_TEST_ROUNDS multiplies the number of random cases that a test tries.
#pragma once

#include <cmath>
#include <cstdlib>
#include <string>

namespace twite::testing {

inline const char* const kRoundsFactor = std::getenv("TWITE_TEST_ROUNDS");

inline int rounds(int usual) {
  if (kRoundsFactor == nullptr) return usual;
  return static_cast<int>(std::ceil(usual * std::stod(kRoundsFactor)));
}

}  // namespace twite::testing
