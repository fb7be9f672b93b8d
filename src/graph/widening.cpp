#include "graph/widening.h"

#include <algorithm>
#include <cstring>

#include "base/half.h"
#include "base/integers.h"

namespace twite::internal {
namespace {

void widen_bfloats(const std::byte* stored, int64_t count, std::byte* wide) {
  const auto* from = reinterpret_cast<const Bfloat16*>(stored);
  auto* to = reinterpret_cast<float*>(wide);
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<float>(from[i]);
}

// Narrow integers fill each byte from its low bits up.
template <int Bits>
void widen_integers(uint8_t sign, const std::byte* stored, int64_t first, int64_t count,
                    std::byte* wide) {
  using Bytes [[gnu::vector_size(16)]] = uint8_t;
  constexpr int kInByte = 8 / Bits;
  constexpr uint8_t kMask = (1 << Bits) - 1;
  const int64_t end = first + count;
  const auto widen_until = [&](int64_t stop) {
    for (; first < stop; ++first) {
      const int field =
          std::to_integer<int>(stored[first / kInByte]) >> (first % kInByte * Bits) & kMask;
      *wide++ = static_cast<std::byte>((field ^ sign) - sign);
    }
  };
  // Each byte of the first half becomes two: its low `bits`, and those above them.
  const auto halve = [](Bytes bytes, int bits) {
    return __builtin_shufflevector(bytes, Bytes(bytes >> bits), 0, 16, 1, 17, 2, 18, 3, 19, 4, 20,
                                   5, 21, 6, 22, 7, 23);
  };
  widen_until(std::min(end, round_up(first, kInByte)));
  const auto put = [&](Bytes fields) {
    fields = ((fields & kMask) ^ sign) - sign;
    std::memcpy(wide, &fields, sizeof fields);
    wide += sizeof fields;
  };
  for (; Bits == 4 && first + 32 <= end; first += 32) {
    Bytes bytes;
    std::memcpy(&bytes, stored + first / kInByte, sizeof bytes);
    put(halve(bytes, 4));
    put(__builtin_shufflevector(bytes, Bytes(bytes >> 4), 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13,
                                29, 14, 30, 15, 31));
  }
  for (; first + 16 <= end; first += 16) {
    // By way of a number, since a vector would wait for the narrower store that it is loaded from.
    using Words [[gnu::vector_size(16)]] = uint64_t;
    uint64_t word = 0;
    std::memcpy(&word, stored + first / kInByte, 16 / kInByte);
    Bytes fields = halve(Bytes(Words{word, 0}), 4);
    if constexpr (Bits == 2) fields = halve(fields, 2);
    put(fields);
  }
  widen_until(end);
}

}  // namespace

void widen(DataType type, const std::byte* stored, int64_t first, int64_t count, std::byte* wide) {
  if (type == DataType::kFloat16) {
    widen_halves(reinterpret_cast<const Float16*>(stored) + first, count,
                 reinterpret_cast<float*>(wide));
  } else if (type == DataType::kBfloat16) {
    widen_bfloats(stored + first * sizeof(Bfloat16), count, wide);
  } else if (type == DataType::kInt2) {
    widen_integers<2>(2, stored, first, count, wide);
  } else {
    widen_integers<4>(type == DataType::kUint4 ? 0 : 8, stored, first, count, wide);
  }
}

void widen_and_scale(DataType type, const std::byte* stored, int64_t first, int64_t count,
                     float scale, int32_t zero_point, float* reals) {
  constexpr int64_t kPiece = 64;
  const int flip = type == DataType::kUint8 ? 0 : 128;
  for (; count > 0; first += kPiece, count -= kPiece, reals += kPiece) {
    const int64_t length = std::min(count, kPiece);
    std::byte widened[kPiece];
    if (bits_of(type) < 8) widen(type, stored, first, length, widened);
    const std::byte* const bytes = bits_of(type) < 8 ? widened : stored + first;
    for (int64_t i = 0; i < length; ++i) {
      const int64_t level = (std::to_integer<int>(bytes[i]) ^ flip) - flip - int64_t{zero_point};
      reals[i] = static_cast<float>(scale * static_cast<double>(level));
    }
  }
}

}  // namespace twite::internal
