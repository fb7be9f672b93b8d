// Which layers Winograd's method suits, and their weights for it.
#include <algorithm>
#include <cmath>

#include "backends/gpu/constants.h"
#include "backends/gpu/kernels/winograd.h"
#include "graph/constants.h"

namespace twite::internal::gpu {
namespace {

// With less, the transforms cost what the products save. With more, direct sums would loop too
// long.
constexpr int64_t kFewestChannels = 64;
constexpr int64_t kMostChannels = 1024;
constexpr int64_t kFewestTiles = 32;

bool has_suitable_shape(const Site& site, const Product& product) {
  const auto is_plain = [](const SlidingWindow::Axis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const auto is_wide = [](int64_t channels) {
    return channels >= kFewestChannels && channels <= kMostChannels && channels % kSlice == 0;
  };
  const DeviceInfo& device = site.pipeline.device.info();
  if (site.line.code != OpCode::kConv2D || site.packed == nullptr || !site.packed->holds_bias() ||
      product.window == nullptr || product.groups != 1 || device.max_buffers < 8 ||
      device.max_shared_bytes < shared_bytes(kTeamGroup, 2) ||
      site.input(0).encoding.is_quantized() ||
      site.graph.input_of(site.node.node(), 1).type != DataType::kFloat32)
    return false;
  const auto& [depth, down, across] = product.window->axes;
  const int64_t tiles =
      product.window->batches * divide_up(down.stops, 4) * divide_up(across.stops, 4);
  const int64_t widest = std::max(product.filter.inputs.size, product.filter.outputs.size);
  return is_plain(down) && is_plain(across) && std::min(down.stops, across.stops) >= 4 &&
         is_wide(product.filter.inputs.size) && is_wide(product.filter.outputs.size) &&
         tiles >= kFewestTiles &&
         static_cast<uint64_t>(36 * tiles * widest) <= device.max_buffer_bytes / sizeof(float);
}

// What each input channel counts for in the outputs, from 2^24 for the foremost down to 1. Empty if
// an output ignores much of its window, as a mask does, or if its direct sums would be exact.
std::vector<float> find_influences(std::span<const float> weights, int64_t inputs) {
  std::vector<float> shares(inputs);
  int64_t fewest_felt = 9 * inputs;
  for (; !weights.empty(); weights = weights.subspan(9 * inputs)) {
    const std::span<const float> channel = weights.first(9 * inputs);
    double magnitude = 0;
    for (const float weight : channel) magnitude += std::abs(weight);
    if (magnitude == 0) continue;
    const auto is_round = [](float weight) { return 256 * weight == std::trunc(256 * weight); };
    if (!(magnitude <= 0x1p30) || std::all_of(channel.begin(), channel.end(), is_round)) return {};
    int64_t felt = 0;
    for (size_t i = 0; i < channel.size(); ++i) {
      const double share = std::abs(channel[i]) / magnitude;
      felt += share * static_cast<double>(channel.size()) > 0x1p-12 ? 1 : 0;
      shares[i % inputs] += static_cast<float>(share);
    }
    fewest_felt = std::min(fewest_felt, felt);
  }
  // An input that every output ignores has its zeros, and is no mask.
  const float foremost = *std::max_element(shares.begin(), shares.end());
  const auto is_used = [&](float share) { return share > foremost * 0x1p-10F; };
  if (4 * fewest_felt < 3 * (9 * std::count_if(shares.begin(), shares.end(), is_used))) return {};
  for (float& share : shares) share = share > foremost * 0x1p-24F ? share / foremost * 0x1p24F : 1;
  return shares;
}

// The points are 0, +-a, +-b and infinity, with a = 1 / b = sqrt(1/2), as in the kernels.
std::array<double, 6> transformed(double g0, double g1, double g2) {
  const double a = std::sqrt(0.5);
  const auto at = [&](double x) { return g0 + x * (g1 + x * g2); };
  return {g0, at(a) * -2 / 3, at(-a) * -2 / 3, at(1 / a) / 6, at(-1 / a) / 6, g2};
}

void write_planes(const float* weights, int64_t inputs, int64_t outputs, float* planes) {
  for (int64_t k = 0; k < inputs; ++k) {
    for (int64_t n = 0; n < outputs; ++n) {
      const auto row = [&](int y) {
        const float* const g = weights + (9 * n + 3 * int64_t{y}) * inputs + k;
        return transformed(g[0], g[inputs], g[2 * inputs]);
      };
      const std::array rows = {row(0), row(1), row(2)};
      for (int x = 0; x < 6; ++x) {
        const std::array column = transformed(rows[0][x], rows[1][x], rows[2][x]);
        for (int y = 0; y < 6; ++y)
          planes[((6 * y + x) * inputs + k) * outputs + n] = static_cast<float>(column[y]);
      }
    }
  }
}

Result<PackedWeights::Winograd> pack_planes(const Site& site, const Filter& filter) {
  const TensorDecl& tensor = site.graph.input_of(site.node.node(), 1);
  TWITE_ASSIGN(const Value weights, decode_reals(tensor));
  PackedWeights::Winograd packed;
  std::vector<float> influences = find_influences(weights.elements<float>(), filter.inputs.size);
  if (!influences.empty()) {
    const int64_t count = 4 * weights.count();
    Buffer planes;
    TWITE_TRY(planes.reserve(count * sizeof(float)));
    write_planes(weights.elements<float>().data(), filter.inputs.size, filter.outputs.size,
                 planes.as<float>());
    Device& device = site.pipeline.device;
    TWITE_ASSIGN(packed.planes, upload_reals(device, std::span(planes.as<float>(), count)));
    TWITE_ASSIGN(packed.influences, upload_reals(device, influences));
  }
  release_constant(site.graph, tensor);
  return packed;
}

}  // namespace

Result<bool> prepare_winograd(const Site& site, const Product& product) {
  if (!has_suitable_shape(site, product)) return false;
  std::optional<PackedWeights::Winograd>& packed = site.packed->winograd;
  if (!packed) {
    TWITE_ASSIGN(packed, pack_planes(site, product.filter));
  }
  return packed->planes.memory != nullptr;
}

}  // namespace twite::internal::gpu
