#include "support/variants.h"

#include <optional>

#include "backends/cpu/cpu_backend.h"
#include "engine/backends.h"

namespace twite::testing {

std::vector<Variant> variants_of(std::string_view backend) {
  std::vector<Variant> variants;
  for (const BackendEntry& entry : built_backends()) {
    if (entry.name == backend && backend != "cpu")
      variants.push_back({std::string(backend), *entry.make({})});
  }
  if (backend != "cpu") return variants;
  for (const cpu::Isa isa : cpu::available_isas()) {
    variants.push_back({cpu::traits_of(isa).name, cpu::make_backend_for(isa)});
  }
  for (const CpuFeature unit : {CpuFeature::kAmx, CpuFeature::kSme, CpuFeature::kSpareAdders}) {
    if (!cpu_features().has(unit)) continue;
    variants.push_back(
        {"the last without its matrix unit or spare adders",
         cpu::make_backend_for(cpu::available_isas().back(), {}, cpu_features().without(unit))});
  }
  return variants;
}

void expect_variants_agree(const GraphBuilder& builder, std::string_view backend,
                           const Result<std::vector<Bytes>>& wanted, int steps) {
  std::optional<Result<std::vector<Bytes>>> first;
  for (const Variant& variant : variants_of(backend)) {
    for (const int threads : {1, 3}) {
      SCOPED_TRACE(concat({variant.name, " on ", threads, " threads"}));
      const auto session = open_session(builder, {{variant.backend}, threads});
      ASSERT_TRUE(session.ok()) << session.status().message() << builder.describe();
      const auto got = run(**session, builder.feeds, /*fence_starts=*/false);
      ASSERT_TRUE(agree(builder, got, wanted, steps));
      (*(*session)->graph(0))->reset_variables();
      // A second run finds the first one's leavings in the arena and the scratch.
      ASSERT_TRUE(agree(builder, run(**session, builder.feeds, /*fence_starts=*/true), got, 0));
      if (!first) first = got;
      ASSERT_TRUE(agree(builder, got, *first, 0));
    }
  }
}

std::vector<StepReport> expect_match(const GraphBuilder& builder) {
  expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 0);
  return (*open_session(builder, {{cpu_backend()}}))->report().steps;
}

}  // namespace twite::testing
