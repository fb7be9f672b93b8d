#include "backends/cpu/isa.h"

#include <cstdlib>
#include <string_view>

#include "base/cpu_features.h"
#include "base/errors.h"

namespace twite::internal::cpu {
namespace {

bool can_run(Isa isa) {
  using enum CpuFeature;
  constexpr CpuFeatures kNeeds[] = {{}, {kAvx2},    {kAvx2, kAvxVnni},    {kAvx2, kAvx512},
                                    {}, {kNeonDot}, {kNeonDot, kNeonI8mm}};
  return cpu_features().has_all(kNeeds[static_cast<int>(isa)]);
}

template <Isa... Sets>
std::vector<Isa> list_of(IsaList<Sets...> /*sets*/) {
  return {Sets...};
}

}  // namespace

std::vector<Isa> available_isas() {
  std::vector<Isa> isas = list_of(BuiltIsas());
  std::erase_if(isas, [](Isa isa) { return !can_run(isa); });
  return isas;
}

bool has_byte_permutes() { return cpu_features().has(CpuFeature::kAvx512Vbmi); }

Result<Isa> choose_isa() {
  const char* variable = std::getenv("TWITE_ISA");
  const std::string_view cap = variable == nullptr ? "" : variable;
  Isa best = {};
  std::string names;
  for (const Isa isa : list_of(BuiltIsas())) {
    if (can_run(isa)) best = isa;
    if (traits_of(isa).name == cap) return best;
    append_item(names, traits_of(isa).name);
  }
  if (cap.empty()) return best;
  return invalid_argument({"TWITE_ISA is '", cap, "', and must be one of ", names});
}

}  // namespace twite::internal::cpu
