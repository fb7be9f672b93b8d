#include "backends/cpu/matmul/panel_packer.h"

#include <algorithm>

#include "backends/cpu/matmul/byte_sums.h"
#include "backends/cpu/matmul/compact_panels.h"
#include "backends/cpu/matmul/widening_weights.h"
#include "base/buffer.h"
#include "base/mapped_file.h"
#include "base/thread_pool.h"
#include "graph/constants.h"
#include "graph/features.h"
#include "graph/widening.h"

namespace twite::internal::cpu {
namespace {

// Letting go of pages interrupts every other thread, so smaller parts wait until those are
// done.
constexpr size_t kLeastReleasedBytes = 256 << 10;

std::span<const std::byte> source_of(const PackingJob& job, std::span<const Panel> panels) {
  const int64_t channel_bits = job.layout.weights_in_channel() * bits_of(job.source.stored_type);
  return {job.source.bytes.data() + panels.front().first_channel * channel_bits / 8,
          job.source.bytes.data() + panels.back().end_channel * channel_bits / 8};
}

// `weights` are the panel's own.
void pack_one(const PackingJob& job, const Panel& panel, const std::byte* weights,
              std::byte* packed) {
  const MatrixLayout& layout = job.layout;
  const DataType type = job.source.stored_type;
  const Panel by_itself = {0, panel.vectors, 0, panel.end_channel - panel.first_channel};
  if (kHasNarrowConstants && type == DataType::kFloat16 && layout.compact_bits == 0) {
    return pack_panel_of_halves(layout, by_itself, weights, packed);
  }
  pack_panel(layout, by_itself, weights, packed,
             (type == DataType::kUint8) != layout.is_centred() ? 128 : 0);
  if (job.terms.sums != nullptr && (!kHasFloats || layout.has_integer_sums())) {
    const int64_t depth = layout.weights_in_channel();
    for (int32_t i = 0; i < by_itself.end_channel; ++i) {
      const int64_t sum =
          sum_bytes(weights + i * depth, depth, type != DataType::kUint8) - depth * job.weight_zero;
      int32_t& entry = job.terms.sums[panel.first_channel + i];
      entry = static_cast<int32_t>(entry + sum * job.factor);
    }
  }
  if (kHasFloats && job.terms.block_scales != nullptr)
    pack_block_scales(job, panel, reinterpret_cast<const int8_t*>(weights));
  if (layout.is_widening) {
    const bool has_excess = layout.kind == MatrixKind::kBytes && layout.compact_bits == 0;
    arrange_for_widening(layout, panel, packed, has_excess ? job.terms.sums : nullptr);
  }
}

// Each goes by way of a byte for each weight.
void pack_fields(const PackingJob& job, std::span<const Panel> panels) {
  const MatrixLayout& layout = job.layout;
  const int64_t depth = layout.weights_in_channel();
  std::vector<std::byte> weights;
  std::vector<std::byte> wide;
  for (const Panel& panel : panels) {
    weights.resize((panel.end_channel - panel.first_channel) * depth);
    widen(job.source.stored_type, job.source.bytes.data(), panel.first_channel * depth,
          std::ssize(weights), weights.data());
    wide.assign(
        size_t{1} * panel.vectors * layout.lanes * layout.run_count * layout.padded_run_length, {});
    pack_one(job, panel, weights.data(), wide.data());
    join_fields(layout, panel, wide.data(), job.target + panel.offset);
  }
}

void pack(const PackingJob& job, std::span<const Panel> panels) {
  map_pages(source_of(job, panels));
  if (kHasNarrowConstants && job.layout.has_fields()) return pack_fields(job, panels);
  for (const Panel& panel : panels) {
    pack_one(job, panel, source_of(job, {&panel, 1}).data(), job.target + panel.offset);
    if (const auto finish = job.layout.engine().finish_panel) finish(job, panel);
  }
}

// Packs the panels that start from byte `first` to `end` - 1 of the job's.
void pack_part(const Graph& graph, const PackingJob& job, int64_t first, int64_t end) {
  const std::vector<Panel>& all = job.layout.panels;
  const auto at = [&](int64_t byte) {
    return std::partition_point(all.begin(), all.end(), [&](const Panel& panel) {
      return static_cast<int64_t>(panel.offset) < byte;
    });
  };
  const auto from = at(first);
  const auto to = at(end);
  if (from == to) return;
  fetch_pages(job.target + from->offset,
              (to == all.end() ? job.layout.bytes : to->offset) - from->offset);
  const std::span<const Panel> panels(&*from, to - from);
  pack(job, panels);
  const std::span<const std::byte> read = source_of(job, panels);
  if (read.size() >= kLeastReleasedBytes) release_constant(graph, job.source, read);
}

}  // namespace

void pack_at_once(const PackingJob& job) { pack(job, job.layout.panels); }

void PanelPacker::add(PackingJob job) {
  if (puts_off()) return waiting_.push_back(std::move(job));
  // A large matrix goes in parts, so that the file's copy of it is never resident whole.
  constexpr int64_t kPart = 4 << 20;
  const auto bytes = static_cast<int64_t>(job.layout.bytes);
  if (bytes <= 2 * kPart) return pack_at_once(job);
  for (int64_t first = 0; first < bytes; first += kPart)
    pack_part(graph_, job, first, first + kPart);
}

void PanelPacker::finish() {
  int64_t bytes = 0;
  for (const PackingJob& job : waiting_) bytes += static_cast<int64_t>(job.layout.bytes);
  const int chunks = waiting_.empty() ? 0 : 8 * threads_;
  ThreadPool(threads_).for_each(chunks, [&](int chunk, int /*thread*/) {
    int64_t first = bytes * chunk / chunks;
    int64_t end = bytes * (chunk + 1) / chunks;
    for (const PackingJob& job : waiting_) {
      const auto size = static_cast<int64_t>(job.layout.bytes);
      if (first < size && end > 0) pack_part(graph_, job, first, end);
      first -= size;
      end -= size;
    }
  });
  for (const PackingJob& job : waiting_) release_constant(graph_, job.source, job.source.bytes);
  waiting_.clear();
}

}  // namespace twite::internal::cpu
