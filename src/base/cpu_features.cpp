// Not by cpuinfo: Debian 12's knows neither AVX-VNNI nor i8mm, and a cut build has no room for it.
#include "base/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#if defined(__linux__) && !defined(__ANDROID__)
#include <sys/syscall.h>
#include <unistd.h>
#define TWITE_ASKS_FOR_AMX
#endif
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace twite::internal {
namespace {

using enum CpuFeature;

#if defined(__aarch64__)

// Only for a processor that has SME.
[[maybe_unused]] bool suits_sme_kernels() {
  uint64_t vector_bytes = 0;
  // rdsvl x0, #1, which Clang 14 cannot spell.
  __asm__ volatile(".inst 0x04bf5820\nmov %0, x0" : "=r"(vector_bytes) : : "x0");
  return vector_bytes == 64;
}

#endif

#if defined(__x86_64__)

// Each of these traps in a virtual machine, so none is asked for twice.
struct Leaf {
  explicit Leaf(unsigned number, unsigned part = 0) {
    __cpuid_count(number, part, eax, ebx, ecx, edx);
  }

  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

// Of the processors with AVX-512, only AMD's are of these families.
constexpr unsigned kZen4 = 0x19;
constexpr unsigned kZen5 = 0x1a;

unsigned family_of(const Leaf& basics) {
  return (basics.eax >> 8 & 0xf) + (basics.eax >> 20 & 0xff);
}

CpuFeatures detect() {
  CpuFeatures features;
  __builtin_cpu_init();
  const Leaf basics(1);
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        (basics.ecx & bit_F16C) != 0;
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  // Older compilers have no names for these. They need no registers beyond those checked above.
  const unsigned extensions = has_avx2 ? Leaf(7, 1).eax : 0;
  features.set(kAvx2, has_avx2);
  features.set(kAvxVnni, (extensions & (1U << 4)) != 0);
  features.set(kAvx512, has_avx512);
  features.set(kAvx512Vnni, has_avx512 && __builtin_cpu_supports("avx512vnni"));
  features.set(kAvx512Vbmi, has_avx512 && __builtin_cpu_supports("avx512vbmi"));
  // Intel's cores have the instruction too, but it does less than their float32 one in a cycle.
  features.set(kAvx512Bf16, __builtin_cpu_is("amd") && has_avx512 && (extensions & (1U << 5)) != 0);
  features.set(kSplitAvx512, has_avx512 && family_of(basics) == kZen4);
  features.set(kSpareAdders, has_avx512 && family_of(basics) == kZen5);
#if defined(TWITE_ASKS_FOR_AMX)
  constexpr unsigned kAmxBits = 1U << 22 | 1U << 24 | 1U << 25;  // BF16, TILE and INT8.
  features.set(kAmx, features.has(kAvx512Vnni) && (extensions & (1U << 5)) != 0 &&
                         (Leaf(7).edx & kAmxBits) == kAmxBits);
#endif
  return features;
}

#elif defined(__aarch64__) && defined(__linux__)

CpuFeatures detect() {
  // HWCAP_ASIMDHP, HWCAP_ASIMDDP, HWCAP2_I8MM and HWCAP2_SME, which old headers lack.
  CpuFeatures features;
  features.set(kNeonFp16, (getauxval(AT_HWCAP) & (1UL << 10)) != 0);
  features.set(kNeonDot, (getauxval(AT_HWCAP) & (1UL << 20)) != 0);
  features.set(kNeonI8mm, (getauxval(AT_HWCAP2) & (1UL << 13)) != 0);
  features.set(kSme, (getauxval(AT_HWCAP2) & (1UL << 23)) != 0 && suits_sme_kernels());
  return features;
}

#elif defined(__aarch64__) && defined(__APPLE__)

bool has(const char* feature) {
  int present = 0;
  size_t size = sizeof present;
  return sysctlbyname(feature, &present, &size, nullptr, 0) == 0 && present != 0;
}

CpuFeatures detect() {
  CpuFeatures features;
  features.set(kNeonFp16, has("hw.optional.arm.FEAT_FP16"));
  features.set(kNeonDot, has("hw.optional.arm.FEAT_DotProd"));
  features.set(kNeonI8mm, has("hw.optional.arm.FEAT_I8MM"));
  features.set(kSme, has("hw.optional.arm.FEAT_SME") && suits_sme_kernels());
  return features;
}

#else

CpuFeatures detect() { return {}; }

#endif

}  // namespace

CpuFeatures cpu_features() {
  static const CpuFeatures features = detect();
  return features;
}

bool may_use_amx() {
#if defined(TWITE_ASKS_FOR_AMX)
  constexpr long kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr long kTileData = 18;
  static const bool is_granted =
      cpu_features().has(kAmx) && syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  return is_granted;
#else
  return false;
#endif
}

}  // namespace twite::internal
