// What Winograd's transforms share, whatever they compute in: see conv/kernels/winograd.h.
#pragma once

#include "backends/cpu/conv/kernels/winograd.h"
#include "backends/cpu/simd/finish.h"

namespace twite::internal::cpu::TWITE_ISA {

// Applies a transform down the columns and then along the rows. `take(y, x)` gives an element, and
// `give(y, row)` gets a row of the result.
template <int From, int To, auto Transform, class Take, class Give>
TWITE_INLINE void transform_square(const Take& take, const Give& give) {
  using Vector = decltype(take(0, 0));
  Vector half_done[To][From];
  for (int x = 0; x < From; ++x) {
    Vector column[From];
    Vector result[To];
    TWITE_UNROLL for (int y = 0; y < From; ++y) column[y] = take(y, x);
    Transform(column, result);
    TWITE_UNROLL for (int y = 0; y < To; ++y) half_done[y][x] = result[y];
  }
  for (int y = 0; y < To; ++y) {
    Vector result[To];
    Transform(half_done[y], result);
    give(y, result);
  }
}

// Gives each element of a square to a plane of its own, `at` words in.
template <int Size>
TWITE_INLINE auto store_in(Planes planes, int64_t at) {
  return [=](int y, const auto& row) TWITE_INLINE_LAMBDA {
    TWITE_UNROLL for (int x = 0; x < Size; ++x) {
      write(planes.data + (y * Size + x) * planes.stride + at, row[x]);
    }
  };
}

// A tile's first output.
struct Corner {
  Corner(const Geometry& shape, int side, int64_t tile) {
    const int64_t across = divide_up(shape.x.output, side);
    const int64_t down = divide_up(shape.y.output, side);
    x = tile % across * side;
    y = tile / across % down * side;
    image = tile / across / down;
  }

  int64_t image;
  int64_t y;
  int64_t x;
};

// Where each pixel that a tile reads is.
template <int Side, class Element>
struct InputTile {
  TWITE_INLINE InputTile(const WinogradJob& job, int64_t tile) {
    const Geometry& shape = job.geometry;
    const Corner corner(shape, Side, tile);
    for (int y = 0; y < Side + 2; ++y) {
      for (int x = 0; x < Side + 2; ++x) {
        const int64_t row = corner.y + y - shape.y.padding;
        const int64_t column = corner.x + x - shape.x.padding;
        const bool exists =
            row >= 0 && row < shape.y.input && column >= 0 && column < shape.x.input;
        const int64_t pixel = (corner.image * shape.y.input + row) * shape.x.input + column;
        pixels[y][x] = exists ? static_cast<const Element*>(job.input) + pixel * shape.channels
                              : static_cast<const Element*>(job.padding);
        real_pixels |= uint64_t{exists} << (y * (Side + 2) + x);
      }
    }
  }

  const Element* pixels[Side + 2][Side + 2];
  uint64_t real_pixels = 0;  // A bit for each that is not padding.
};

// The part of a tile that lies in the output.
struct OutputTile {
  TWITE_INLINE OutputTile(const Geometry& shape, int side, int64_t tile) : width(shape.x.output) {
    const Corner corner(shape, side, tile);
    first_pixel = (corner.image * shape.y.output + corner.y) * width + corner.x;
    rows = static_cast<int>(lesser<int64_t>(side, shape.y.output - corner.y));
    columns = static_cast<int>(lesser<int64_t>(side, width - corner.x));
  }

  TWITE_INLINE int64_t row_start(int y) const { return first_pixel + y * width; }

  int64_t width;
  int64_t first_pixel;
  int rows;
  int columns;
};

template <int Side>
TWITE_INLINE void finish_row(const WinogradJob& job, const OutputTile& output, int y,
                             int64_t channel, const Floats (&row)[Side]) {
  if (y >= output.rows) return;
  const Floats bias = load(static_cast<const float*>(job.bias) + channel);
  Floats sums[Side][1];
  for_tile<Side, 1>(TWITE_TILE_STAGE { sums[m][n] = row[m] + bias; });
  finish_floats<false>(sums, job.epilogue, {output.row_start(y), output.columns, {channel}, 0});
}

TWITE_INLINE void apply_function_to(const WinogradJob& job, const OutputTile& output) {
  for (int y = 0; y < output.rows; ++y)
    apply_function(job.epilogue, output.row_start(y), output.columns, 0, job.epilogue.channels);
}

}  // namespace twite::internal::cpu::TWITE_ISA
