// Lays out a weight matrix as matmul/kernels/matrix.h reads it.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/matmul/kernels/matrix.h"
#include "backends/cpu/matmul/matrix_engine.h"
#include "graph/features.h"

namespace twite::internal::cpu {

// Each output channel's weights are `run_count` runs of `run_length`, one after another.
struct MatrixShape {
  int32_t group_channels = 0;
  int32_t run_length = 0;
  int32_t run_count = 1;
  int32_t groups = 1;
  int32_t pixels = 1;    // The channels are those of this many pixels: see folding.h.
  bool is_deep = false;  // For bytes: see matmul/kernels/dot/deep_sums.h.
  const MatrixEngine* multiplied_by = &kVectorEngine;

  // For panels that keep weights as narrow as they are stored (kernels/compact_matrix.h). Else 0.
  int32_t compact_bits = 0;
  bool runs_are_blocks = false;

  // Away from x86 the other engines take only floats, so a cut build may do without them.
  const MatrixEngine& engine() const {
    return kIsOnX86 || kHasFloats ? *multiplied_by : kVectorEngine;
  }
  bool uses_short_sums() const { return kIsOnX86 && engine().has_short_sums; }
  bool is_centred() const { return kIsOnX86 && engine().is_centred; }
  int32_t blocks() const { return runs_are_blocks ? run_count : 1; }
  int32_t channels() const { return groups * group_channels; }
  int64_t weights_in_channel() const { return int64_t{run_count} * run_length; }
};

enum class MatrixKind : uint8_t { kFloats, kUnpackedFloats, kBfloats, kBytes, kHybrid };

struct MatrixLayout : MatrixShape {
  MatrixLayout(Isa isa, MatrixKind kind, const MatrixShape& shape);

  MatrixKind kind;
  int lanes;
  int element_bytes;  // Of a weight, before any fields are put together.
  int depth;          // Elements in one step.
  int32_t padded_run_length = 0;
  bool is_widening = false;  // See widening_weights.h.

  // No panel spans two groups, and every group has the same number.
  std::vector<Panel> panels;
  int panels_in_group = 0;
  size_t bytes = 0;
  int64_t steps = 0;  // What one row of one group costs, in steps of one vector.

  bool has_integer_sums() const { return kind >= MatrixKind::kBytes; }
  int64_t window_bytes() const { return int64_t{run_count} * padded_run_length * element_bytes; }
  bool has_fields() const { return compact_bits != 0 && compact_bits < 8; }
  bool is_narrow() const { return panels[0].vectors == Panel::kNarrow; }

  // A job with everything that the layout settles.
  MatrixJob job(const std::byte* weights, const void* bias) const;
};

// Packs one panel at `packed`, from weights that hold one channel after another. The bits of `flip`
// are inverted, which makes uint8 weights signed. Padding is not written: it must be zeros already.
void pack_panel(const MatrixLayout& layout, const Panel& panel, const void* weights,
                std::byte* packed, uint8_t flip = 0);
void pack_panels(const MatrixLayout& layout, const void* weights, std::byte* packed,
                 uint8_t flip = 0);

// One panel of floats, from float16 weights. It is not narrow.
void pack_panel_of_halves(const MatrixLayout& layout, const Panel& panel, const std::byte* halves,
                          std::byte* packed);

// All the panels for one run of floats. One of the strides, which are in elements, is 1.
void pack_strided_floats(const MatrixLayout& layout, const float* weights, int64_t step_stride,
                         int64_t channel_stride, std::byte* packed);

}  // namespace twite::internal::cpu
