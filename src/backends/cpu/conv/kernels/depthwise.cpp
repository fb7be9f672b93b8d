#include "backends/cpu/conv/kernels/depthwise.h"

#include "backends/cpu/simd/finish.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

constexpr int kTallestTile = tallest_depthwise_tile(kTraits);

constexpr int kTapsOfAPiece = 4;

// With more, a tile's reads jump too far for the processor to foresee.
constexpr int64_t kMostForeseenChannels = 32;

// Fetching ahead pays for an input that is larger than L2. At a stride of 2 the reads alone keep L3
// busy, and it pays only for one in main memory.
constexpr int64_t most_floats_unfetched(int stride) { return stride == 1 ? 1 << 17 : 1 << 21; }

#if defined(__AVX512F__)
TWITE_INLINE Floats permute(Floats values, Ints sources) {
  return _mm512_permutexvar_ps(bit_cast<__m512i>(sources), values);
}
#elif defined(__AVX2__)
TWITE_INLINE Floats permute(Floats values, Ints sources) {
  return _mm256_permutevar8x32_ps(values, bit_cast<__m256i>(sources));
}
#endif

// A tile of `Rows` by `Pixels` outputs reads lines of adjacent input pixels, with `Taps` taps along
// each. A line is a row of the window or, for filters of other shapes, a single tap. In a dilated
// row, "adjacent" means a dilation apart, in the input and the output alike. A tile of several rows
// is for a square filter and stride, with no dilation. With kTapsOfAPiece, a line has any number of
// taps, which go that many at a time.
template <int Taps, int Stride, int Pixels, int Rows = 1, bool Partial = false,
          bool Grouped = false>
struct Tile {
  static constexpr int kColumns = (Pixels - 1) * Stride + Taps;
  static constexpr bool kIsInPieces = Taps == kTapsOfAPiece;

  TWITE_INLINE static int64_t columns_of(const Axis& x) {
    return kIsInPieces ? Pixels - 1 + x.taps : kColumns;
  }

  TWITE_INLINE static int64_t spread_of(const Axis& x) {
    return Taps == 1 || Rows > 1 ? 1 : x.dilation;
  }

  // Points at the inputs of the tile that starts at output (y, x).
  [[gnu::noinline]] static void locate(const DepthwiseJob& job, int64_t y, int64_t x,
                                       const float** table) {
    const Geometry shape = job.geometry;
    const float* const padding = job.padding;
    const int64_t step = Taps == 1 ? shape.x.stride : spread_of(shape.x);
    int64_t row = y * shape.y.stride - shape.y.padding;
    for (int64_t lines = shape.y.taps + (Rows - 1) * Stride; lines > 0;
         --lines, row += shape.y.dilation) {
      const float* pixels = padding;
      if (row >= 0 && row < shape.y.input) {
        const int64_t held = row < job.held_rows ? row : row % job.held_rows;
        pixels = job.input + held * shape.x.input * shape.channels;
      }
      for (int64_t tap_x = 0; tap_x < (Taps == 1 ? shape.x.taps : 1); ++tap_x) {
        int64_t column = x * shape.x.stride - shape.x.padding + tap_x * shape.x.dilation;
        for (int64_t i = 0; i < columns_of(shape.x); ++i, column += step) {
          const bool exists = static_cast<uint64_t>(column) < static_cast<uint64_t>(shape.x.input);
          *table++ = exists ? pixels + column * shape.channels : padding;
        }
      }
    }
  }

  // Adds a line to the tile's rows that read it. `weights` are for the first row, and the line is
  // `depth` into its window. In groups, each lane takes the input that `sources` names.
  TWITE_INLINE static void add_line(Floats (&sums)[Rows][Pixels], const float* const* line,
                                    int64_t at, int64_t lanes, const float* weights, int depth,
                                    [[maybe_unused]] Ints sources = Ints{}) {
    const auto weight_of = [&](int row, int tap) TWITE_INLINE_LAMBDA {
      return weights + ((depth - row * Stride) * Taps + tap) * kLanes;
    };
    const auto reads = [&](int row) TWITE_INLINE_LAMBDA {
      return depth >= row * Stride && depth < row * Stride + Taps;
    };
    // With too few registers for both, the second row's weights come straight from memory.
    const auto is_held = [&](int row) TWITE_INLINE_LAMBDA {
      return Rows * (Pixels + Taps) < kTraits.registers || row == 0 || !reads(0);
    };
    if (Rows > 1) weights = unforeseen(weights);
    Floats held[Rows][Taps];
    for_tile<Rows, Taps>(TWITE_TILE_STAGE {
      if (reads(m) && is_held(m)) held[m][n] = load(weight_of(m, n));
    });
    TWITE_UNROLL for (int column = 0; column < kColumns; ++column) {
      Floats input = load_up_to(line[column] + at, lanes);
#if defined(__AVX2__)
      if constexpr (Grouped) input = permute(input, sources);
#endif
      for_tile<Rows, Taps>([&](int row, int tap) TWITE_INLINE_LAMBDA {
        const int x = (column - tap) / Stride;
        if (!reads(row) || column < tap || (column - tap) % Stride != 0 || x >= Pixels) return;
        if (is_held(row)) return accumulate(sums[row][x], input, held[row][tap]);
        accumulate(sums[row][x], input, weight_of(row, tap));
      });
    }
  }

  TWITE_INLINE static void finish(Floats (&sums)[Rows][Pixels], const Epilogue& epilogue,
                                  const TilePlace<1>& place, int64_t width) {
    const auto for_rows = [&](const auto& stage) TWITE_INLINE_LAMBDA {
      TWITE_UNROLL for (int row = 0; row < Rows; ++row) {
        Floats own[Pixels][1];
        TilePlace<1> moved = place;
        moved.pixel += row * width;
        TWITE_UNROLL for (int x = 0; x < Pixels; ++x) own[x][0] = sums[row][x];
        stage(own, moved);
        TWITE_UNROLL for (int x = 0; x < Pixels; ++x) sums[row][x] = own[x][0];
      }
    };
    if (epilogue.residual != nullptr) [[unlikely]] {
      for_rows([&](auto& row, const TilePlace<1>& at)
                   TWITE_INLINE_LAMBDA { add_residual<Partial>(row, epilogue, at); });
    }
    apply_curve(sums, epilogue, [&](int /*n*/) TWITE_INLINE_LAMBDA {
      return load(epilogue.slopes + place.channel[0]);
    });
    const int64_t step = place.spread * epilogue.channels;
    float* first =
        static_cast<float*>(epilogue.output) + place.pixel * epilogue.channels + place.channel[0];
    TWITE_UNROLL for (int x = 0; x < Pixels; ++x, first = unforeseen(first + step)) {
      if (x > 0 && x == place.rows) break;
      TWITE_UNROLL for (int row = 0; row < Rows; ++row) {
        store_up_to(first + row * width * epilogue.channels, sums[row][x],
                    Partial ? place.partial_lanes : kLanes);
      }
    }
  }

  // Each vector of channels fetches its share of the next tile's output, and of the rows that only
  // that tile reads. Offsets are in floats.
  TWITE_INLINE static void fetch_next(bool streams, const DepthwiseJob& job,
                                      const float* const* table, int64_t offset, int64_t pixel,
                                      int64_t channel) {
    if (!streams) return;
    const int64_t channels = job.geometry.channels;
    const auto fetch = [&](const void* start, int64_t skipped, int pixels) TWITE_INLINE_LAMBDA {
      const uintptr_t share =
          bit_cast<uintptr_t>(start) + 4 * (skipped + pixels * (channels + channel));
      TWITE_UNROLL for (int i = 0; i < pixels * kLanes; i += 16) prefetch(share + 4 * i);
    };
    TWITE_UNROLL for (int line = Taps - Stride; line < (Rows - 1) * Stride + Taps; ++line) {
      fetch(table[line * kColumns + Taps / 2], offset, Pixels * Stride);
    }
    TWITE_UNROLL for (int row = 0; row < Rows; ++row)
        fetch(job.epilogue.output, (pixel + row * job.geometry.x.output) * channels, Pixels);
  }

  // `tiles` follow one another along a row, and each has `count` pixels there.
  [[gnu::noinline]] static void compute(const DepthwiseJob& job, const float* const* table,
                                        int64_t offset, int64_t pixel, int count, int64_t tiles) {
    const Geometry& shape = job.geometry;
    const Epilogue& epilogue = job.epilogue;
    const int64_t channels = shape.channels;
    const int64_t width = shape.x.output;
    const int64_t lanes = Partial ? channels : kLanes;
    const float* const* table_end =
        table + shape.y.taps * (Taps == 1 ? shape.x.taps : 1) * columns_of(shape.x);
    const bool streams = channels > kMostForeseenChannels &&
                         job.held_rows * shape.x.input * channels > most_floats_unfetched(Stride);
    TilePlace<1> place = {pixel, count, {0}, static_cast<int>(channels), spread_of(shape.x)};
    for (; tiles > 0;
         --tiles, place.pixel += Pixels, offset += Pixels * shape.x.stride * channels) {
      const float* packed = job.weights;
      for (int64_t next = 0; next < channels; next += kLanes) {
        if (!Partial) place.channel[0] = lesser(next, channels - kLanes);
        const int64_t at = offset + place.channel[0];
        Floats sums[Rows][Pixels];
        for_tile<Rows, Pixels>(TWITE_TILE_STAGE { sums[m][n] = load(packed); });
        packed += kLanes;
        const float* const* line = table;
        if constexpr (Rows > 1) {
          fetch_next(streams, job, table, offset, place.pixel, next);
          for_tile<(Rows - 1) * Stride + Taps, 1>([&](int depth, int) TWITE_INLINE_LAMBDA {
            add_line(sums, line + depth * kColumns, at, lanes, packed, depth);
          });
          packed += Taps * Taps * kLanes;
        } else if constexpr (kIsInPieces) {
          do {
            int64_t left = shape.x.taps;
            for (; left >= Taps; left -= Taps, line += Taps, packed += Taps * kLanes)
              add_line(sums, line, at, lanes, packed, 0);
            TWITE_KEEP_ROLLED for (; left > 0; --left, ++line, packed += kLanes)
                Tile<1, 1, Pixels>::add_line(sums, line, at, lanes, packed, 0);
          } while ((line += Pixels - 1) != table_end);
        } else if constexpr (Grouped) {
          do {
            Ints sources = lane_numbers() & -job.group;
            for (int left = job.group; left > 0; --left, sources += 1, packed += Taps * kLanes)
              add_line(sums, unforeseen(line), at, lanes, packed, 0, sources);
          } while ((line += kColumns) != table_end);
        } else {
          do {
            add_line(sums, line, at, lanes, packed, 0);
            packed += Taps * kLanes;
          } while ((line += kColumns) != table_end);
        }
        finish(sums, epilogue, place, width);
      }
    }
  }

  // The job's rows from `row` on. The epilogue counts the first one's start as `pixel`.
  static void run(const DepthwiseJob& job, int64_t row, int64_t pixel, const float** table) {
    const Axis& axis = job.geometry.x;
    const int64_t spread = spread_of(axis);
    const int64_t reach = (Pixels - 1) * spread * axis.stride + (axis.taps - 1) * axis.dilation;
    const auto is_interior = [&](int64_t x) TWITE_INLINE_LAMBDA {
      const int64_t column = x * axis.stride - axis.padding;
      return column >= 0 && column + reach < axis.input && x + (Pixels - 1) * spread < axis.output;
    };
    int64_t located = -1;  // Where the table's tile starts, if it has no side padding.
    for (int64_t start = 0, tiles = 1; start < axis.output; start += tiles * Pixels * spread) {
      for (int64_t x = start; x < lesser(start + spread, axis.output); ++x) {
        const bool is_inside = is_interior(x);
        int64_t offset = 0;
        if (is_inside && located >= 0) {
          offset = (x - located) * axis.stride * job.geometry.channels;
        } else {
          locate(job, row, x, table);
          located = is_inside ? x : -1;
        }
        for (tiles = 1; is_inside && spread == 1 && is_interior(x + tiles * Pixels);) ++tiles;
        int count = Pixels;
        while (x + (count - 1) * spread >= axis.output) --count;
        compute(job, table, offset, pixel + x, count, tiles);
      }
    }
  }
};

// A filter of one column goes as one of a row would, with tiles that run down the image.
[[maybe_unused]] void convolve_down(const DepthwiseJob& job, int64_t first, int64_t end,
                                    const float** table) {
  using Column = Tile<kTapsOfAPiece, 1, kWidestDepthwiseTile>;
  const Geometry& shape = job.geometry;
  const int64_t width = shape.x.output;
  const int64_t spread = shape.y.dilation;
  DepthwiseJob turned = job;
  turned.geometry.y.taps = 1;
  turned.geometry.x.taps = shape.y.taps;
  turned.geometry.x.dilation = spread * width;
  for (int64_t start = first; start < end; start += kWidestDepthwiseTile * spread) {
    const int64_t height = lesser(end - start, kWidestDepthwiseTile * spread);
    for (int64_t top = start; top < start + lesser(spread, height); ++top) {
      const auto rows = static_cast<int>(divide_up(start + height - top, spread));
      for (int64_t i = 0; i < Column::columns_of(turned.geometry.x); ++i) {
        const int64_t row = top - shape.y.padding + i * spread;
        const bool is_read = row >= 0 && row < shape.y.input && i < rows + shape.y.taps - 1;
        table[i] = is_read ? job.input + row % job.held_rows * width * shape.channels : job.padding;
      }
      for (int64_t x = 0; x < width; ++x)
        Column::compute(turned, table, x * shape.channels, (top - first) * width + x, rows, 1);
    }
    apply_function(job.epilogue, (start - first) * width, height * width, 0, job.epilogue.channels);
  }
}

using RowKernel = void (*)(const DepthwiseJob&, int64_t, int64_t, const float**);

// `pair` may be null.
struct RowKernels {
  RowKernel single;
  RowKernel pair = nullptr;
};

template <int Taps, int Stride>
TWITE_INLINE RowKernels choose_tiles(const Geometry& shape) {
  const Axis& x = shape.x;
  const int64_t spread = Tile<Taps, Stride, 4>::spread_of(x);
  // Narrow tiles waste less of a row, but load more for each output.
  const auto cost = [&](int64_t pixels) TWITE_INLINE_LAMBDA {
    const int64_t group = pixels * spread;
    return (x.output / group * spread + lesser(x.output % group, spread)) * (pixels + 1);
  };
  RowKernels kernels = {cost(4) < cost(8) ? Tile<Taps, Stride, 4>::run
                                          : Tile<Taps, Stride, kWidestDepthwiseTile>::run};
  if constexpr (kTallestTile == 1) {
    if (cost(7) <= cost(4) && cost(7) < cost(8)) kernels.single = Tile<Taps, Stride, 7>::run;
  } else if constexpr (Taps > 1) {
    if (shape.y.taps == Taps && shape.y.stride == Stride && shape.y.dilation * x.dilation == 1) {
      kernels.pair = Tile<Taps, Stride, 4, kTallestTile>::run;
      // Wide tiles load less from L2, except where a stride leaves their windows little to share.
      if constexpr (kTraits.registers >= 32 && Taps > Stride + 1) {
        if (cost(7) <= cost(4)) kernels.pair = Tile<Taps, Stride, 7, kTallestTile>::run;
        if (cost(8) < cost(7) && cost(8) <= cost(4))
          kernels.pair = Tile<Taps, Stride, 8, kTallestTile>::run;
      }
    }
  }
  return kernels;
}

template <int Stride>
TWITE_INLINE RowKernels choose_grouped_tiles(const Axis& x) {
  return {round_up<int64_t>(x.output, 7) <= round_up<int64_t>(x.output, 8)
              ? Tile<3, Stride, 7, 1, false, true>::run
              : Tile<3, Stride, 8, 1, false, true>::run};
}

TWITE_INLINE RowKernels choose_kernels(const Geometry& shape, [[maybe_unused]] int group) {
  const Axis& x = shape.x;
#if defined(__AVX2__)
  if (group > 1) return x.stride == 1 ? choose_grouped_tiles<1>(x) : choose_grouped_tiles<2>(x);
#endif
  if (shape.channels < kLanes) return {Tile<1, 1, 8, 1, true>::run};
  // Pixels share no input in a filter of one column, and many at once crowd the same cache sets.
  if (kIsOnX86 && kLanes >= 8 && x.taps == 1) return {Tile<1, 1, 2>::run};
  if (x.dilation == 1 || x.stride == 1) {
    if (x.taps == 3 && x.stride == 1) return choose_tiles<3, 1>(shape);
    if (x.taps == 3 && x.stride == 2) return choose_tiles<3, 2>(shape);
    if (x.taps == 5 && x.stride == 1) return choose_tiles<5, 1>(shape);
    if (x.taps == 5 && x.stride == 2) return choose_tiles<5, 2>(shape);
    if (x.taps == 7 && x.stride == 1) return {Tile<7, 1, 7>::run};
    if (x.taps >= kTapsOfAPiece && x.stride == 1)
      return {Tile<kTapsOfAPiece, 1, kWidestDepthwiseTile>::run};
  }
  return choose_tiles<1, 1>(shape);
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void convolve_depthwise(const DepthwiseJob& job, int64_t first, int64_t end, const float** table) {
  const Geometry& shape = job.geometry;
  if (kIsOnX86 && shape.x.taps == 1 && shape.x.input == shape.x.output && shape.x.stride == 1 &&
      shape.y.taps >= 3 && shape.y.stride == 1 && shape.channels >= kLanes &&
      end - first >= kWidestDepthwiseTile / 2 * shape.y.dilation)
    return convolve_down(job, first, end, table);
  const RowKernels kernels = choose_kernels(job.geometry, job.group);
  const int64_t width = job.geometry.x.output;
  for (int64_t row = first, rows = 0; row < end; row += rows) {
    rows = kernels.pair != nullptr && row + kTallestTile <= end ? kTallestTile : 1;
    const int64_t pixel = (row - first) * width;
    (rows > 1 ? kernels.pair : kernels.single)(job, row, pixel, table);
    apply_function(job.epilogue, pixel, rows * width, 0, job.epilogue.channels);
  }
}

template void convolve_depthwise<kIsa>(const DepthwiseJob&, int64_t, int64_t, const float**);

}  // namespace twite::internal::cpu
