#include "backends/cpu/layout/transposition.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bit_cast.h"
#include "base/half.h"

namespace twite::internal::cpu {
namespace {

template <class Unit, int VectorBytes = 16>
struct Transposer {
  static constexpr int64_t kBytes = sizeof(Unit);
  static constexpr int kSide = VectorBytes / kBytes;
  using Vector [[gnu::vector_size(VectorBytes)]] = Unit;

  template <int First, int... Lane>
  static Vector interleave(Vector a, Vector b, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (First + Lane / 2 + Lane % 2 * kSide)...);
  }

  // Interleaving the two halves of the rows, once for each bit of an index, transposes them.
  template <int Rounds>
  [[gnu::always_inline]] static void shuffle(Vector (&rows)[kSide]) {
    constexpr auto kLanes = std::make_integer_sequence<int, kSide>();
    Vector mixed[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = interleave<0>(rows[i], rows[i + kSide / 2], kLanes);
      mixed[2 * i + 1] = interleave<kSide / 2>(rows[i], rows[i + kSide / 2], kLanes);
    }
    if constexpr (Rounds > 2) shuffle<Rounds / 2>(mixed);
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) rows[i] = mixed[i];
  }

  static void square(TargetRows target, SourceRows source, int64_t row, int64_t column, Unit flip) {
    Vector rows[kSide];
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) {
      std::memcpy(&rows[i], source.data + (row + i) * source.stride + column * sizeof(Unit),
                  VectorBytes);
    }
    shuffle<kSide>(rows);
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) {
      const Vector flipped = rows[i] ^ flip;
      std::memcpy(target.data + (column + i) * target.stride + row * sizeof(Unit), &flipped,
                  VectorBytes);
    }
  }

  static void thin(TargetRows target, SourceRows source, int64_t rows, int64_t columns, Unit flip) {
    const auto move = [&](int64_t row, int64_t column) {
      Unit unit;
      std::memcpy(&unit, source.data + row * source.stride + column * sizeof unit, sizeof unit);
      unit ^= flip;
      std::memcpy(target.data + column * target.stride + row * sizeof unit, &unit, sizeof unit);
    };
    // The long side is the inner loop.
    for (int64_t i = 0; i < std::min(rows, columns); ++i) {
      if (rows < columns) {
        for (int64_t column = 0; column < columns; ++column) move(i, column);
      } else {
        for (int64_t row = 0; row < rows; ++row) move(row, i);
      }
    }
  }

  // Where short pixels abut, a whole vector from each runs on into the next ones. Gives how many
  // were taken: all but those whose vectors would pass the last.
  template <bool Joins>
  static int64_t weave(TargetRows target, SourceRows source, int64_t pixels, int64_t planes,
                       Unit flip) {
    int64_t done = 0;
    for (; (pixels - done - kSide + 1) * planes >= kSide; done += kSide) {
      Vector rows[kSide];
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) {
        const int64_t at = Joins ? std::min<int64_t>(i, planes - 1) * source.stride + done * kBytes
                                 : (done + i) * source.stride;
        std::memcpy(&rows[i], source.data + at, 16);
      }
      shuffle<kSide>(rows);
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) {
        if (!Joins && i == planes) break;
        const Vector flipped = rows[i] ^ flip;
        const int64_t at = Joins ? (done + i) * target.stride : i * target.stride + done * kBytes;
        std::memcpy(target.data + at, &flipped, 16);
      }
    }
    return done;
  }

  static void run(TargetRows target, SourceRows source, int64_t rows, int64_t columns, Unit flip) {
    if (kSide > 4 && columns < kSide && source.stride == columns * kBytes) {
      const int64_t done = weave<false>(target, source, rows, columns, flip);
      return thin({target.data + done * kBytes, target.stride},
                  {source.data + done * source.stride, source.stride}, rows - done, columns, flip);
    }
    if (kSide > 4 && rows < kSide && target.stride == rows * kBytes) {
      const int64_t done = weave<true>(target, source, columns, rows, flip);
      return thin({target.data + done * target.stride, target.stride},
                  {source.data + done * kBytes, source.stride}, rows, columns - done, flip);
    }
    if (rows < kSide || columns < kSide) return thin(target, source, rows, columns, flip);
    // A band of rows is read side by side, and fills whole cache lines of the target. The last
    // square each way overlaps the one before.
    constexpr int64_t kBand = 4 * kSide;
    for (int64_t top = 0; top < rows; top += kBand) {
      // Where rows abut, as weights do, the next band is fetched at the pace that this one is read.
      const int64_t height = std::min(kBand, rows - top);
      uintptr_t ahead = reinterpret_cast<uintptr_t>(source.data) + (top + height) * source.stride;
      for (int64_t column = 0; column < columns; column += kSide) {
        for (int line = 0; line < height / 4; ++line, ahead += 64) {
          __builtin_prefetch(bit_cast<const void*>(ahead), 0, 2);
        }
        for (int64_t row = top; row < top + height; row += kSide) {
          square(target, source, std::min(row, rows - kSide), std::min(column, columns - kSide),
                 flip);
        }
      }
    }
  }
};

// The last square each way overlaps the one before.
template <class Unit>
void transpose_small_squares(TargetRows target, SourceRows source, int64_t rows, int64_t columns) {
  using Small = Transposer<Unit, 8>;
  for (int64_t row = 0; row < rows; row += Small::kSide) {
    for (int64_t column = 0; column < columns; column += Small::kSide) {
      Small::square(target, source, std::min(row, rows - Small::kSide),
                    std::min(column, columns - Small::kSide), 0);
    }
  }
}

}  // namespace

void transpose(TargetRows target, SourceRows source, int64_t rows, int64_t columns, int unit_bytes,
               uint8_t flip) {
  if (unit_bytes == 1) return Transposer<uint8_t>::run(target, source, rows, columns, flip);
  if (unit_bytes == 2)
    return Transposer<uint16_t>::run(target, source, rows, columns, flip * 0x0101U);
  transpose_groups(target, source, rows, columns, unit_bytes, flip);
}

void transpose_groups(TargetRows target, SourceRows source, int64_t rows, int64_t columns,
                      int unit_bytes, uint8_t flip) {
  if (unit_bytes == 8)
    return Transposer<uint64_t>::run(target, source, rows, columns, flip * 0x0101010101010101U);
  Transposer<uint32_t>::run(target, source, rows, columns, flip * 0x01010101U);
}

void transpose_small(TargetRows target, SourceRows source, int64_t rows, int64_t columns,
                     int unit_bytes) {
  (unit_bytes == 1 ? transpose_small_squares<uint8_t>
                   : transpose_small_squares<uint16_t>)(target, source, rows, columns);
}

void transpose_halves(TargetRows target, SourceRows source, int64_t rows, int64_t columns) {
  constexpr int64_t kRows = 16;
  constexpr int64_t kColumns = 256;
  float piece[kRows][kColumns + 16];  // Padded, so that the rows fall in different cache sets.
  for (int64_t top = 0; top < rows; top += kRows) {
    for (int64_t left = 0; left < columns; left += kColumns) {
      const int64_t height = std::min(kRows, rows - top);
      const int64_t width = std::min(kColumns, columns - left);
      for (int64_t row = 0; row < height; ++row) {
        const std::byte* from = source.data + (top + row) * source.stride;
        widen_halves(reinterpret_cast<const Float16*>(from) + left, width, piece[row]);
      }
      transpose({target.data + left * target.stride + top * sizeof(float), target.stride},
                {reinterpret_cast<const std::byte*>(piece), sizeof piece[0]}, height, width,
                sizeof(float));
    }
  }
}

}  // namespace twite::internal::cpu
