// GELU for AVX-512, whose permutes look up 32 floats while the products go on.
#pragma once

#include "backends/cpu/simd/vectors.h"

#if defined(__AVX512F__)

namespace twite::internal::cpu::TWITE_ISA {

// The normal distribution's tail beyond each multiple of 1/4, as a quartic in the distance from
// there. Each is a least-squares fit at Chebyshev nodes, made again after each coefficient was
// rounded. The last is zero.
class TabledGelu {
 public:
  TWITE_INLINE TabledGelu() {
    TWITE_UNROLL for (int half = 0; half < 2; ++half) {
      terms_[0][half] = read<Floats>(kHighest + half * kLanes);
      TWITE_UNROLL for (int k = 0; k < 3; ++k) terms_[k + 1][half] =
          load(kLower[k] + half * kLanes);
    }
  }

  TWITE_INLINE Floats operator()(Floats x) const {
    constexpr int kLesserSize = 0b1010;
    constexpr int kToQuarters = 2 << 4 | _MM_FROUND_NO_EXC;
    const Floats size = _mm512_range_ps(x, splat(7.75F), kLesserSize);
    const Floats distance = _mm512_reduce_ps(size, kToQuarters);
    // Floats there are a quarter apart.
    const auto piece = bit_cast<__m512i>(size + 0x1.8p21F);
    const auto term = [&](int k) TWITE_INLINE_LAMBDA -> Floats {
      return _mm512_permutex2var_ps(terms_[k][0], piece, terms_[k][1]);
    };
    const Floats both = term(0);
    Floats tail = multiply_add(bit_cast<Floats>(bit_cast<Unsigneds>(both) << 16), distance, both);
    TWITE_UNROLL for (int k = 1; k < 4; ++k) tail = multiply_add(tail, distance, term(k));
    return x * (x > 0.0F ? 1.0F - tail : tail);
  }

 private:
  // The cube's coefficient, whose low 16 bits are the high ones of the fourth power's.
  static constexpr uint32_t kHighest[32] = {
      0x3d88bb48, 0x3d76bc44, 0x3d33bca4, 0x3cb3bcbc, 0x38a3bca5, 0xbc8bbc5d, 0xbcdbbbc6,
      0xbcf239c0, 0xbcdd3b92, 0xbcb03bc8, 0xbc7b3bc2, 0xbc233b9c, 0xbbc23b5a, 0xbb553b09,
      0xbad83a9b, 0xba4b3a21, 0xb9b13999, 0xb9103907, 0xb85a385b, 0xb79a37a6, 0xb6cb36e8,
      0xb5fb3618, 0xb5103538, 0xb41b3451, 0xb31d335e, 0xb214325a, 0xb103314a, 0xafd8302e,
      0xaea82f0c, 0xad732dd3, 0xac262c95, 0x00000000};
  static constexpr float kLower[3][32] = {
      {-4.2096262e-6F, 4.8336007e-2F,  8.801468e-2F,  1.1292741e-1F,
       1.2098547e-1F,  1.141529e-1F,   9.71376e-2F,   7.549278e-2F,
       5.399134e-2F,   3.5707407e-2F,  2.1910472e-2F, 1.2503516e-2F,
       6.647758e-3F,   3.2970512e-3F,  1.5271525e-3F, 6.610738e-4F,
       2.6765032e-4F,  1.01389574e-4F, 3.596045e-5F,  1.19424185e-5F,
       3.7161608e-6F,  1.0833387e-6F,  2.9608552e-7F, 7.5844774e-8F,
       1.8214328e-8F,  4.1038253e-9F,  8.667829e-10F, 1.7177346e-10F,
       3.19365e-11F,   5.5703827e-12F, 9.115321e-13F, 0},
      {-3.9894253e-1F, -3.866673e-1F,   -3.5206455e-1F,  -3.011372e-1F,
       -2.4197103e-1F, -1.8264894e-1F,  -1.2951857e-1F,  -8.627771e-2F,
       -5.3990502e-2F, -3.1739317e-2F,  -1.7528439e-2F,  -9.093536e-3F,
       -4.4318023e-3F, -2.0289475e-3F,  -8.726138e-4F,   -3.5255862e-4F,
       -1.3381754e-4F, -4.771049e-5F,   -1.5980939e-5F,  -5.028301e-6F,
       -1.4863458e-6F, -4.1264732e-7F,  -1.076563e-7F,   -2.638165e-8F,
       -6.070747e-9F,  -1.3127817e-9F,  -2.6661753e-10F, -5.089385e-11F,
       -9.119665e-12F, -1.5363533e-12F, -2.4291666e-13F, 0},
      {5.0e-1F,        4.0129367e-1F,  3.0853754e-1F,  2.2662735e-1F,
       1.5865526e-1F,  1.0564978e-1F,  6.68072e-2F,    4.0059157e-2F,
       2.2750132e-2F,  1.2224472e-2F,  6.2096654e-3F,  2.9797636e-3F,
       1.349898e-3F,   5.770253e-4F,   2.3262913e-4F,  8.841735e-5F,
       3.167125e-5F,   1.0688544e-5F,  3.3976755e-6F,  1.0170869e-6F,
       2.866522e-7F,   7.6050135e-8F,  1.8989647e-8F,  4.4622133e-9F,
       9.866065e-10F,  2.0522911e-10F, 4.0161114e-11F, 7.392493e-12F,
       1.2798551e-12F, 2.0839385e-13F, 3.1910523e-14F, 0}};

  Floats terms_[4][2];
};

}  // namespace twite::internal::cpu::TWITE_ISA

#endif
