#include "backends/cpu/norm/kernels/byte_softmax.h"

#include "backends/cpu/simd/factored_softmax.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// With the bits of `flip` inverted in each.
[[maybe_unused]] TWITE_INLINE uint8_t largest_byte(const uint8_t* bytes, int64_t count,
                                                   uint8_t flip) {
  using Bytes [[gnu::vector_size(16)]] = uint8_t;
  constexpr int kWidth = sizeof(Bytes);
  uint8_t peak = 0;
  if (count < kWidth) {
    TWITE_KEEP_ROLLED for (int i = 0; i < count; ++i) peak =
        greater<uint8_t>(peak, bytes[i] ^ flip);
    return peak;
  }
  Bytes peaks = {};
  for (int64_t i = 0; i < count; i += kWidth) {
    peaks = greater(peaks, read<Bytes>(bytes + lesser(i, count - kWidth)) ^ flip);
  }
  for (int lane = 0; lane < kWidth; ++lane) peak = greater<uint8_t>(peak, peaks[lane]);
  return peak;
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void softmax_bytes(uint8_t* output, const uint8_t* input, int64_t rows, int64_t length,
                   const ByteSoftmax& job) {
#if defined(__AVX2__)
  FactoredSoftmax(job).run(output, input, rows, length);
#else
  // Shares gather in a strip, which may hold many rows or part of one, and are encoded from there.
  constexpr int64_t kRoom = 1024;
  float strip[kRoom];
  int64_t held = 0;
  const uint8_t flip = job.flip;
  for (; rows > 0; --rows, input += length) {
    const ByteSoftmax::Term* const peak = job.terms + largest_byte(input, length, flip);
    const auto term = [&](int64_t i) TWITE_INLINE_LAMBDA { return peak - (input[i] ^ flip); };
    int64_t sum = 0;
    TWITE_KEEP_ROLLED for (int64_t i = 0; i < length; ++i) sum += term(i)->summand;
    const float scale = job.steps_in_one / static_cast<float>(sum);
    for (int64_t i = 0; i < length;) {
      const int64_t end = lesser(length, i + kRoom - held);
      TWITE_KEEP_ROLLED while (i < end) strip[held++] = term(i++)->weight * scale;
      if (held < kRoom && rows > 1) break;
      job.encode(output, strip, held, job.encoding);
      output += held * job.output_bytes;
      held = 0;
    }
  }
#endif
}

template void softmax_bytes<kIsa>(uint8_t*, const uint8_t*, int64_t, int64_t, const ByteSoftmax&);

}  // namespace twite::internal::cpu
