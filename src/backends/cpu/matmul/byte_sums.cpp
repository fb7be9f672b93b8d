#include "backends/cpu/matmul/byte_sums.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cpu/matmul/layer.h"

namespace twite::internal::cpu {
namespace {

int64_t channels_of(const Graph& graph, const Node& node) {
  return graph.input_of(node, 1).shape[node.code == OpCode::kDepthwiseConv2D ? 3 : 0];
}

int64_t largest_sum_of(const Graph& graph, const Node& node) {
  const TensorDecl& weights = graph.input_of(node, 1);
  return weights.shape.count() / channels_of(graph, node) * 255 *
         (weights.type == DataType::kInt8 ? 128 : 255);
}

// Whether a channel gives the same steps, to within a half, once its bias is cut to `room`.
bool can_cut(double bias, double scale, double room, double largest_sum) {
  const double growth = bias / room;
  const bool saturates = (room - largest_sum) * scale * growth >= 256;
  return saturates || largest_sum * scale * (growth - 1) <= 0.5;
}

}  // namespace

int64_t sum_bytes(const void* bytes, int64_t count, bool is_signed) {
  const uint8_t flip = is_signed ? 128 : 0;
  const auto* next = static_cast<const uint8_t*>(bytes);
  int64_t sum = -128 * count;
#if defined(__SSE2__)
  __m128i halves = {};
  const __m128i flips = _mm_set1_epi8(static_cast<char>(flip));
  for (; count >= 64; count -= 64, next += 64) {
    __m128i line[4];
    std::memcpy(line, next, sizeof line);
    const auto sum_of = [&](int i) { return _mm_sad_epu8(line[i] ^ flips, __m128i{}); };
    halves += (sum_of(0) + sum_of(1)) + (sum_of(2) + sum_of(3));
  }
  for (; count >= 16; count -= 16, next += 16) {
    __m128i part;
    std::memcpy(&part, next, sizeof part);
    halves += _mm_sad_epu8(part ^ flips, __m128i{});
  }
  sum += halves[0] + halves[1];
#else
  using Pairs [[gnu::vector_size(16)]] = uint16_t;
  constexpr int64_t kMostVectors = 128;  // More could overflow a lane.
  while (count >= 16) {
    Pairs sums = {};
    for (int64_t left = std::min(count / 16, kMostVectors); left > 0;
         --left, count -= 16, next += 16) {
      Pairs pairs;
      std::memcpy(&pairs, next, sizeof pairs);
      pairs ^= static_cast<uint16_t>(flip * 0x0101);
      sums += (pairs & 0xff) + (pairs >> 8);
    }
    uint32_t total = 0;
    for (int lane = 0; lane < 8; ++lane) total += sums[lane];
    sum += total;
  }
#endif
  for (int64_t i = 0; i < count; ++i) sum += next[i] ^ flip;
  return sum;
}

float scale_of_sums(double input, double weight, double output) {
  // Past this, any sum but 0 saturates; an infinite scale would make that one NaN.
  return static_cast<float>(std::clamp(input * weight / output, -1024.0, 1024.0));
}

Result<ByteSums> read_byte_sums(const Graph& graph, const Node& node) {
  const int64_t channels = channels_of(graph, node);
  const int64_t largest_sum = largest_sum_of(graph, node);
  const int64_t room = INT32_MAX - largest_sum;

  ByteSums sums = {.scales = std::vector<float>(channels + kMostLanes), .fit = room > 0};
  TWITE_ASSIGN(sums.bias, read_bias<int32_t>(graph, node, channels));
  const auto size_of_bias = [&](int64_t channel) { return std::abs(int64_t{sums.bias[channel]}); };
  const float input_scale = graph.input_of(node, 0).quantization.scale();
  const float output_scale = graph.output_of(node).quantization.scale();
  const Quantization& weights = graph.input_of(node, 1).quantization;
  bool has_cuts = false;
  for (int64_t i = 0; i < channels; ++i) {
    sums.scales[i] = scale_of_sums(input_scale, weights.scale(i), output_scale);
    if (!sums.fit || size_of_bias(i) <= room) continue;
    has_cuts = true;
    sums.fit = can_cut(static_cast<double>(size_of_bias(i)), std::abs(sums.scales[i]),
                       static_cast<double>(room), static_cast<double>(largest_sum));
  }
  for (int64_t i = 0; has_cuts && sums.fit && i < channels; ++i) {
    if (size_of_bias(i) <= room) continue;
    sums.scales[i] *= static_cast<float>(size_of_bias(i)) / static_cast<float>(room);
    sums.bias[i] = static_cast<int32_t>(sums.bias[i] < 0 ? -room : room);
  }
  return sums;
}

bool byte_sums_fit(const Graph& graph, const Node& node) {
  const int64_t room = INT32_MAX - largest_sum_of(graph, node);
  if (room <= 0 || !node.has_input(2)) return room > 0;
  const Value bias = make_value(graph.input_of(node, 2));
  const auto fits = [&](int64_t entry) { return std::abs(entry) <= room; };
  if (bias.data != nullptr &&
      std::all_of(bias.elements<int32_t>().begin(), bias.elements<int32_t>().end(), fits))
    return true;
  const Result<ByteSums> sums = read_byte_sums(graph, node);
  return sums.ok() && sums->fit;
}

}  // namespace twite::internal::cpu
