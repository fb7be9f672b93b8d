#include "backends/cpu/pointwise/kernels/int16.h"

#include "backends/cpu/conv/kernels/taps.h"
#include "backends/cpu/simd/coding.h"
#include "backends/cpu/simd/shorts.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

TWITE_INLINE Ints finish(Floats sums, const ChannelCoding& coding, int64_t channel) {
  const Floats steps = (sums + load(coding.bias + channel)) * load(coding.scales + channel);
  return bit_cast<Ints>(round_and_clamp(steps, coding.encoding));
}

// One output pixel's window, clipped to the image.
struct Window {
  TapRange down;
  TapRange across;
  int64_t top;  // The row of tap 0, among those of all the images.
};

// Takes `Width` vectors of channels, of which only the last may be short.
template <int Width>
TWITE_INLINE void slide(const SlideJob& job, const Window& window, int64_t channel,
                        int64_t last_lanes, int16_t* output) {
  const auto& [batch, y, x, channels] = job.geometry;
  // Lanes past the last channel are never stored, so they may read on into the next pixels.
  const int16_t* const end = job.input + batch * y.input * x.input * channels;
  Ints totals[Width] = {};
  for (int64_t i = window.down.first; i < window.down.end; ++i) {
    const int64_t row = (window.top + i * y.dilation) * x.input + window.across.start;
    for (int64_t j = window.across.first; j < window.across.end; ++j) {
      const int16_t* const pixel = job.input + (row + j * x.dilation) * channels + channel;
      TWITE_UNROLL for (int n = 0; n < Width; ++n) {
        totals[n] +=
            multiply_shorts(load_shorts(pixel + n * kLanes, Width > 1 ? kLanes : end - pixel),
                            load(job.weights + (i * x.taps + j) * channels + channel + n * kLanes));
      }
    }
  }
  TWITE_UNROLL for (int n = 0; n < Width; ++n) {
    store_up_to(output + channel + n * kLanes,
                finish(to_floats(totals[n]), job.coding, channel + n * kLanes),
                n == Width - 1 ? last_lanes : kLanes);
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void decode_shorts(float* output, const uint8_t* input, int64_t count, Decoding coding) {
  // Shorts are signed already, so the flip is taken out of the offset.
  const float offset = coding.offset - static_cast<float>(coding.flip);
  for_vectors(
      count, TWITE_VECTOR_STEP {
        const Ints stored = load_up_to(reinterpret_cast<const int16_t*>(input) + i, lanes);
        store_up_to(output + i, (to_floats(stored) - offset) * coding.scale, lanes);
      });
}

template <Isa I>
void encode_shorts(uint8_t* output, const float* input, int64_t count, Encoding coding) {
  for_vectors(
      count, TWITE_VECTOR_STEP {
        store_up_to(reinterpret_cast<int16_t*>(output) + i,
                    encode_any(load_up_to(input + i, lanes), coding), lanes);
      });
}

template <Isa I>
void add_shorts(int16_t* output, const int16_t* a, const int16_t* b, int64_t count, ShortSum sum) {
  // Each lane holds two neighbours, which are taken in turn from its top half.
  for (; count >= 2 * kLanes; count -= 2 * kLanes, a += 2 * kLanes, b += 2 * kLanes) {
    const auto add = [&](Unsigneds first, Unsigneds second) TWITE_INLINE_LAMBDA {
      const Floats steps = to_floats(bit_cast<Ints>(first)) * (sum.a_factor * 0x1p-16F) +
                           to_floats(bit_cast<Ints>(second)) * (sum.b_factor * 0x1p-16F);
      return bit_cast<Unsigneds>(round_and_clamp(steps, sum.encoding));
    };
    const auto first = read<Unsigneds>(a);
    const auto second = read<Unsigneds>(b);
    write(output, (add(first << 16, second << 16) & 0xffff) |
                      add(first & 0xffff0000, second & 0xffff0000) << 16);
    output += 2 * kLanes;
  }
  for_vectors(
      count, TWITE_VECTOR_STEP {
        const Floats steps = to_floats(load_up_to(a + i, lanes)) * sum.a_factor +
                             to_floats(load_up_to(b + i, lanes)) * sum.b_factor;
        store_up_to(output + i, bit_cast<Ints>(round_and_clamp(steps, sum.encoding)), lanes);
      });
}

template <Isa I>
void split_shorts(uint8_t* high, uint8_t* low, const int16_t* input, int64_t count) {
  // The compiler makes vectors of a whole block.
  constexpr int kBlock = 4 * kLanes;
  int64_t i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    TWITE_INDEPENDENT for (int n = 0; n < kBlock; ++n) {
      high[i + n] = static_cast<uint8_t>(input[i + n] >> 8);
      low[i + n] = static_cast<uint8_t>(input[i + n] ^ 128);
    }
  }
  for (; i < count; i += kLanes) {
    const Ints values = load_up_to(input + i, count - i);
    store_up_to(high + i, values >> 8, count - i);
    store_up_to(low + i, values ^ 128, count - i);
  }
}

template <Isa I>
void finish_sums(int16_t* output, const float* sums, int64_t pixels, const ChannelCoding& given) {
  const ChannelCoding coding = given;  // Stores cannot change a copy.
  for (; coding.channels == 1 && pixels >= kLanes; pixels -= kLanes, output += kLanes) {
    const Floats steps = (load(sums) + coding.bias[0]) * coding.scales[0];
    store_up_to(output, bit_cast<Ints>(round_and_clamp(steps, coding.encoding)), kLanes);
    sums += kLanes;
  }
  for (; pixels > 0; --pixels, output += coding.channels, sums += coding.channels) {
    for (int64_t c = 0; c < coding.channels; c += kLanes) {
      store_up_to(output + c, finish(load(sums + c), coding, c), coding.channels - c);
    }
  }
}

template <Isa I>
void slide_over_shorts(const SlideJob& given, int64_t first, int64_t end) {
  constexpr int kWidth = 4;
  const SlideJob job = given;
  const auto& [batch, y, x, channels] = job.geometry;
  for (int64_t row = first; row < end; ++row) {
    Window window = {taps_inside(y, row % y.output)};
    window.top = row / y.output * y.input + window.down.start;
    for (int64_t column = 0; column < x.output; ++column) {
      window.across = taps_inside(x, column);
      int16_t* const output = job.output + (row * x.output + column) * channels;
      int64_t c = 0;
      for (; c + kWidth * kLanes <= channels; c += kWidth * kLanes) {
        slide<kWidth>(job, window, c, kLanes, output);
      }
      for (; c < channels; c += kLanes) slide<1>(job, window, c, channels - c, output);
    }
  }
}

template void decode_shorts<kIsa>(float*, const uint8_t*, int64_t, Decoding);
template void encode_shorts<kIsa>(uint8_t*, const float*, int64_t, Encoding);
template void add_shorts<kIsa>(int16_t*, const int16_t*, const int16_t*, int64_t, ShortSum);
template void split_shorts<kIsa>(uint8_t*, uint8_t*, const int16_t*, int64_t);
template void finish_sums<kIsa>(int16_t*, const float*, int64_t, const ChannelCoding&);
template void slide_over_shorts<kIsa>(const SlideJob&, int64_t, int64_t);

}  // namespace twite::internal::cpu
