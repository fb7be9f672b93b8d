#include "backends/cpu/matmul/deep_floats.h"

#include <algorithm>
#include <span>

namespace twite::internal::cpu {
namespace {

constexpr int kPieceTerms = 1024;

// The panel's weights are `step_bytes` for each term.
void add_up(MatrixKernel multiply, const MatrixJob& whole, Panel panel, size_t step_bytes,
            int padded_run_length, const float* zeros) {
  Epilogue epilogue = *whole.epilogue;
  MatrixJob job = whole;
  job.panels = &panel;
  job.panel_count = 1;
  job.epilogue = &epilogue;
  const size_t start = panel.offset;
  const int runs_at_once = std::max(kPieceTerms / whole.run_length, 1);
  for (int run = 0; run < whole.run_count; run += runs_at_once) {
    job.run_count = std::min(runs_at_once, whole.run_count - run);
    for (int done = 0; done < whole.run_length; done += kPieceTerms) {
      const ptrdiff_t within_run = whole.run_offsets[run] + done;
      job.run_offsets = done == 0 ? whole.run_offsets + run : &within_run;
      job.run_length = std::min(whole.run_length - done, kPieceTerms);
      panel.offset = start + (static_cast<size_t>(run) * padded_run_length + done) * step_bytes;
      const bool is_last =
          run + job.run_count == whole.run_count && done + job.run_length == whole.run_length;
      epilogue.curve = is_last ? whole.epilogue->curve : Curve::kNone;
      multiply(job);
      job.bias = zeros;
      epilogue.residual = epilogue.output;
      epilogue.residual_channels = epilogue.channels;
    }
  }
}

}  // namespace

void multiply_in_pieces(MatrixKernel multiply, const MatrixLayout& layout, const MatrixJob& job,
                        const float* zeros) {
  const size_t channel_bytes = sizeof(float) * layout.run_count * layout.padded_run_length;
  for (const Panel& panel : std::span(job.panels, job.panel_count)) {
    if (!layout.is_narrow()) {
      add_up(multiply, job, panel, sizeof(float) * panel.vectors * layout.lanes,
             layout.padded_run_length, zeros);
      continue;
    }
    for (int32_t channel = panel.first_channel; channel < panel.end_channel; ++channel) {
      const size_t offset = panel.offset + (channel - panel.first_channel) * channel_bytes;
      add_up(multiply, job, {offset, Panel::kNarrow, channel, channel + 1}, sizeof(float),
             layout.padded_run_length, zeros);
    }
  }
}

}  // namespace twite::internal::cpu
