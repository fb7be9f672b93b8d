#include "backends/cpu/matmul/packing.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/layout/kernels/line_transposition.h"
#include "backends/cpu/layout/transposition.h"
#include "base/integers.h"
#include "graph/features.h"

namespace twite::internal::cpu {
namespace {

// Panel widths, in vectors. The last is never 1 unless it is the only one: its last vector overlaps
// the one before, and both must be written by the same tile.
std::vector<int> panel_widths(int vectors, int best, int widest) {
  std::vector<int> widths(vectors / best, best);
  const int left = vectors % best;
  if (left == 0) return widths;
  if (!widths.empty() && best + left <= widest) {
    widths.front() += left;
  } else if (!widths.empty() && left + 1 < best) {
    // Two middling panels beat a full one and a thin one.
    widths.front() = (best + left + 1) / 2;
    widths.insert(widths.begin(), (best + left) / 2);
  } else {
    widths.insert(widths.begin(), left);
  }
  return widths;
}

std::vector<int> compact_widths(int full_vectors, int vectors, int best) {
  std::vector<int> widths(full_vectors / best, best);
  widths.resize(widths.size() + vectors - widths.size() * best, 1);
  return widths;
}

std::vector<int> widths_for(const MatrixLayout& layout, const IsaTraits& traits) {
  const int vectors = divide_up(layout.group_channels, layout.lanes);
  if (const int own = layout.engine().panel_vectors; kIsOnX86 && own != 0)
    return panel_widths(vectors, own, own);
  const int best = layout.is_deep                               ? 1
                   : layout.kind == MatrixKind::kUnpackedFloats ? kWidestUnpackedTile
                                                                : traits.panel_vectors;
  if (kHasEncodedConstants && layout.compact_bits != 0 && layout.compact_bits <= 8)
    return compact_widths(layout.group_channels / layout.lanes, vectors, best);
  return panel_widths(
      vectors, best, layout.has_integer_sums() ? best : std::max(widest_float_panel(traits), best));
}

// Consecutive channels, in consecutive columns of a panel.
struct Columns {
  int first_column;
  int32_t first_channel;
  int count;
};

// A panel is two such pieces when its last vector is moved back.
template <class Visit>
void for_columns(const MatrixLayout& layout, const Panel& panel, const Visit& visit) {
  const int channels = panel.end_channel - panel.first_channel;
  const int before_last = (panel.vectors - 1) * layout.lanes;
  if (!kHasFloats || layout.kind == MatrixKind::kBytes || before_last == 0 ||
      channels % layout.lanes == 0)
    return visit(Columns{0, panel.first_channel, channels});
  visit(Columns{0, panel.first_channel, before_last});
  visit(Columns{before_last, panel.end_channel - layout.lanes, layout.lanes});
}

void transpose_for(const MatrixLayout& layout, TargetRows target, SourceRows source, int64_t rows,
                   int64_t columns, int unit_bytes, uint8_t flip = 0) {
  if (const auto lines = line_transposition(layout.lanes, unit_bytes, std::min(rows, columns)))
    return lines(target.data, target.stride, source.data, source.stride, rows, columns, flip,
                 /*is_uncached=*/true);
  if constexpr (kHasFloats || traits_of(kLeastIsa).matrix_depth < 4) {
    if (unit_bytes < 4) return transpose(target, source, rows, columns, unit_bytes, flip);
  }
  transpose_groups(target, source, rows, columns, unit_bytes, flip);
}

void pack_narrow(const MatrixLayout& layout, const std::byte* weights, int64_t runs,
                 std::byte* packed, uint8_t flip) {
  const int64_t run_bytes = int64_t{layout.run_length} * layout.element_bytes;
  for (; runs > 0; --runs, packed += layout.padded_run_length * layout.element_bytes) {
    for (int64_t i = 0; i < run_bytes; ++i) packed[i] = *weights++ ^ std::byte{flip};
  }
}

}  // namespace

MatrixLayout::MatrixLayout(Isa isa, MatrixKind kind, const MatrixShape& shape)
    : MatrixShape(shape),
      kind(kind),
      lanes(traits_of(isa).lanes),
      element_bytes(compact_bits != 0                     ? divide_up(compact_bits, 8)
                    : kind <= MatrixKind::kUnpackedFloats ? 4
                    : kind == MatrixKind::kBfloats        ? 2
                                                          : 1),
      depth(has_integer_sums()             ? traits_of(isa).matrix_depth
            : kind == MatrixKind::kBfloats ? 2
                                           : 1) {
  const IsaTraits traits = traits_of(isa);
  const bool is_float = !has_integer_sums();
  const int lane_depth = is_float ? depth : traits.dot_depth;
  const int narrow_step = lanes * lane_depth;
  // Narrow panels save the unused lanes, and cost about this many steps to sum each channel's.
  // Their steps take half as long again, since each loads a whole vector of its row.
  const int fold_steps = kind == MatrixKind::kBytes ? 5 : 2;
  const int64_t vectors = int64_t{run_count} * divide_up(run_length, narrow_step);
  // Rows that outgrow L1 come from L2 again for each channel.
  const bool outgrows = kIsOnX86 && vectors * lanes > 1024;
  const int64_t narrow_steps = group_channels * (vectors + fold_steps) * (outgrows ? 6 : 3) / 2;
  steps = int64_t{run_count} * divide_up(run_length, lane_depth) * divide_up(group_channels, lanes);
  // Two steps of bytes share a vector that their channels would half fill: see paired_steps.h.
  if (isa == Isa::kAvx512 && !is_float && compact_bits == 0 && group_channels <= lanes / 2 &&
      pairs_steps(run_count, run_length))
    steps = steps * 2 / 3;
  const bool is_narrow =
      is_deep || (compact_bits == 0 && group_channels < lanes && narrow_steps < steps);
  if (is_narrow) steps = narrow_steps;
  is_widening = isa == Isa::kNeon && !is_float && !is_narrow;
  padded_run_length = round_up(run_length, is_narrow ? narrow_step : depth);
  size_t channel_bytes = window_bytes();
  if (kIsOnX86 && engine().channel_bytes != nullptr)
    channel_bytes = engine().channel_bytes(*this, channel_bytes);

  const std::vector<int> widths = widths_for(*this, traits);
  panels_in_group = static_cast<int>(widths.size());
  panels = std::vector<Panel>(widths.size() * groups);
  Panel* panel = panels.data();
  for (int32_t group = 0; group < groups; ++group) {
    int32_t channel = group * group_channels;
    for (const int width : widths) {
      const int32_t end = std::min(channel + width * lanes, (group + 1) * group_channels);
      *panel++ = {bytes, is_narrow ? Panel::kNarrow : width, channel, end};
      const size_t step_bytes = depth * element_bytes;
      bytes += (is_narrow ? end - channel : width * lanes) *
               (has_fields() ? divide_up(channel_bytes / step_bytes, 8 / compact_bits) * step_bytes
                             : channel_bytes);
      channel = end;
    }
  }
}

MatrixJob MatrixLayout::job(const std::byte* weights, const void* bias) const {
  static constexpr ptrdiff_t kOnlyRun = 0;
  return {.run_offsets = &kOnlyRun,
          .run_count = run_count,
          .run_length = round_up(run_length, depth),
          .weights = weights,
          .weight_bytes = bytes,
          .panels = panels.data(),
          .panel_count = static_cast<int>(panels.size()),
          .bias = bias,
          .weight_bits = compact_bits,
          .blocks = blocks()};
}

void pack_panel(const MatrixLayout& layout, const Panel& panel, const void* weights,
                std::byte* packed, uint8_t flip) {
  const int64_t channel_bytes = layout.weights_in_channel() * layout.element_bytes;
  const auto* source = static_cast<const std::byte*>(weights);
  if (panel.vectors == Panel::kNarrow) {
    return pack_narrow(layout, source + panel.first_channel * channel_bytes,
                       int64_t{panel.end_channel - panel.first_channel} * layout.run_count, packed,
                       flip);
  }
  const int unit = layout.depth * layout.element_bytes;
  const int64_t step_bytes = int64_t{panel.vectors} * layout.lanes * unit;
  const int tail = layout.run_length % layout.depth;
  // Runs of whole steps follow one another on both sides, and go as one.
  const int64_t runs = tail == 0 ? 1 : layout.run_count;
  const int64_t steps = layout.weights_in_channel() / runs / layout.depth;
  for_columns(layout, panel, [&](const Columns& columns) {
    const std::byte* from = source + columns.first_channel * channel_bytes;
    std::byte* to = packed + columns.first_column * unit;
    for (int64_t run = 0; run < runs; ++run) {
      transpose_for(layout, {to, step_bytes}, {from, channel_bytes}, columns.count, steps, unit,
                    flip);
      if (tail == 0) return;
      from += steps * unit;
      to += steps * step_bytes;
      for (int i = 0; i < columns.count * tail; ++i) {
        to[i / tail * unit + i % tail] =
            from[i / tail * channel_bytes + i % tail] ^ std::byte{flip};
      }
      from += tail;
      to += step_bytes;
    }
  });
}

void pack_panels(const MatrixLayout& layout, const void* weights, std::byte* packed, uint8_t flip) {
  for (const Panel& panel : layout.panels)
    pack_panel(layout, panel, weights, packed + panel.offset, flip);
}

void pack_panel_of_halves(const MatrixLayout& layout, const Panel& panel, const std::byte* halves,
                          std::byte* packed) {
  constexpr int64_t kBytes = sizeof(float);
  const int64_t depth = layout.weights_in_channel();
  for_columns(layout, panel, [&](const Columns& columns) {
    transpose_halves(
        {packed + columns.first_column * kBytes, panel.vectors * layout.lanes * kBytes},
        {halves + columns.first_channel * depth * 2, depth * 2}, columns.count, depth);
  });
}

void pack_strided_floats(const MatrixLayout& layout, const float* weights, int64_t step_stride,
                         int64_t channel_stride, std::byte* packed) {
  constexpr int64_t kBytes = sizeof(float);
  // Row i of the target takes `count` floats, `along` apart, from i * `across` in the source.
  const auto gather = [&](TargetRows target, const float* source, int64_t rows, int64_t across,
                          int64_t count, int64_t along) {
    if (along != 1) {
      return transpose_for(layout, target,
                           {reinterpret_cast<const std::byte*>(source), along * kBytes}, count,
                           rows, kBytes);
    }
    for (int64_t i = 0; i < rows; ++i) {
      std::memcpy(target.data + i * target.stride, source + i * across, count * kBytes);
    }
  };
  if (layout.is_narrow()) {
    return gather({packed, layout.padded_run_length * kBytes}, weights, layout.channels(),
                  channel_stride, layout.run_length, step_stride);
  }
  for (const Panel& panel : layout.panels) {
    for_columns(layout, panel, [&](const Columns& columns) {
      gather({packed + panel.offset + columns.first_column * kBytes,
              panel.vectors * layout.lanes * kBytes},
             weights + columns.first_channel * channel_stride, layout.run_length, step_stride,
             columns.count, channel_stride);
    });
  }
}

}  // namespace twite::internal::cpu
