// 3x3 convolutions with a stride of 1, in a quarter to a half of the multiplications: what the
// steps for floats and for bytes share.
#pragma once

#include <vector>

#include "backends/cpu/conv/kernels/winograd.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/matmul/packed_matrix.h"
#include "base/mapped_file.h"

namespace twite::internal::cpu {

// How many tiles of this side cover an image of the declared output, or 0 if the method does not
// fit the layer. Larger tiles save more arithmetic, but their weights are larger, and each weight
// must be used by enough tiles to pay for fetching it.
int64_t count_winograd_tiles(const Graph& graph, const Node& node, int side);

// `plane` is the layout of one plane's weights.
double winograd_cost(const MatrixLayout& plane, int side, int64_t tiles);

// Planes are an odd number of cache lines apart, so that they do not fall in the same sets.
constexpr int64_t spread_planes(uint64_t words) {
  return static_cast<int64_t>(divide_up(words, kMostLanes) | 1) * kMostLanes;
}

// What a float layer needs to tell which tiles the method would spoil, and to do those directly.
struct DirectSums {
  const float* influences = nullptr;   // As in WinogradJob.
  const std::byte* weights = nullptr;  // Unpacked. A file's stay on disk until a tile needs them.
  void (*gather)(const WinogradJob&, int64_t, float*) = nullptr;
  MatrixKernel multiply = nullptr;
  void (*finish)(const WinogradJob&, int64_t, Planes) = nullptr;
};

// What a dynamic-range layer needs. Its input is quantized to unsigned bytes.
struct HybridTerms {
  Isa isa = kLeastIsa;
  decltype(PackedMatrix::quantize) quantize = nullptr;
  std::vector<float> scales;  // Of each output channel's weights,
  std::vector<int32_t> sums;  // and their sum.
};

// A filter, transformed, and the kernels that go with it.
struct WinogradFilter {
  int side;
  MatrixLayout layout;  // Of one plane's weights.
  bool (*transform_input)(const WinogradJob&, int64_t, Planes);
  MatrixKernel multiply;
  void (*transform_output)(const WinogradJob&, int64_t, Planes);
  DirectSums direct;
  HybridTerms hybrid;

  Weights weights;
  Buffer bias;
  Buffer padding;  // As in WinogradJob, with `flip`.
  uint8_t flip = 0;

  int planes() const { return (side + 2) * (side + 2); }
  int64_t plane_words() const { return spread_planes(layout.bytes / sizeof(float)); }

  // Takes the memory for the weights, and for a bias and padding of zeros.
  Status allocate(const Builder& builder, const Node& node);

  // The transform is the same for every weight, so it is done on panels that are packed already.
  // Calls transform(target, taps, count) on the 9 planes of `count` weights that each panel has.
  template <class Transformer>
  Status fill(const MatrixLayout& taps, const Value& filter, const Transformer& transform) {
    if (!weights.is_blank) return {};
    map_pages(filter.elements<std::byte>());
    Buffer packed;
    for (size_t i = 0; i < taps.panels.size(); ++i) {
      const int64_t count = int64_t{taps.panels[i].vectors} * taps.lanes * taps.run_length;
      TWITE_TRY(packed.reserve(9 * count * taps.element_bytes));
      pack_panel(taps, taps.panels[i], filter.data, packed.data(),
                 filter.type() == DataType::kUint8 ? 128 : 0);
      auto* const panel = reinterpret_cast<float*>(weights.data + layout.panels[i].offset);
      transform(Planes{panel, plane_words()}, packed, count);
    }
    return {};
  }
};

StepResult build_winograd(Builder& builder, const Node& node, WinogradFilter filter);

}  // namespace twite::internal::cpu
