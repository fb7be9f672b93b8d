// What multiplies a layer's panels, and all that it asks of the layout, the packer and the task.
// Each engine but the plain one is described beside its rows, in conv/*_layers.cpp.
#pragma once

#include <cstddef>
#include <cstdint>

namespace twite::internal::cpu {

struct MatrixLayout;
struct PackingJob;
struct Panel;

struct MatrixEngine {
  const char* suffix = "";        // Of a step's kernel name.
  const char* panels = "panels";  // Engines with one name here share their packed weights.

  // The layout. A width of 0 is the instruction set's own, and any other is also for weights that
  // stay narrow. `channel_bytes` is given what the plain layout takes.
  int panel_vectors = 0;
  size_t (*channel_bytes)(const MatrixLayout&, size_t plain) = nullptr;

  // The packer calls this on each panel, once it is laid out. It may leave a note for each channel.
  void (*finish_panel)(const PackingJob&, const Panel&) = nullptr;
  bool has_notes = false;

  // For bytes that it flips and sums by itself: see kernels/short_sums.h.
  bool has_short_sums = false;
  bool is_centred = false;

  // The task. Short bands of rows are a multiple of `tile_rows`.
  int tile_rows = 2;
  bool is_unit = false;       // AMX or SME.
  bool surveys_rows = false;  // It looks through a block of rows first, for work that it can spare.
  int64_t (*rows_in_block)(const MatrixLayout&, int64_t rows_left) = nullptr;
  int64_t (*scratch_bytes)(const MatrixLayout&, int64_t band_rows) = nullptr;
};

inline constexpr MatrixEngine kVectorEngine;

}  // namespace twite::internal::cpu
