#pragma once

#include <cstdint>

namespace twite::internal {

// Even at -O2, compilers take a block of a fixed length as a vector.
template <class From, class To>
[[gnu::noinline]] void convert_run(const From* from, To* to, int64_t count) {
  constexpr int kBlock = 8;
  int64_t done = 0;
  for (; done + kBlock <= count; done += kBlock) {
#pragma GCC unroll 8
    for (int i = 0; i < kBlock; ++i) to[done + i] = static_cast<To>(from[done + i]);
  }
  for (; done < count; ++done) to[done] = static_cast<To>(from[done]);
}

}  // namespace twite::internal
