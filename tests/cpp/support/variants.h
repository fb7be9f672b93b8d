// A back end's variants are its instruction sets.
#pragma once

#include "support/execution.h"

namespace twite::testing {

struct Variant {
  std::string name;
  std::shared_ptr<const Backend> backend;
};

std::vector<Variant> variants_of(std::string_view backend);

// Every variant, alone in its list, is within `steps` of `wanted`. All give the same integers,
// whatever the number of threads.
void expect_variants_agree(const GraphBuilder& builder, std::string_view backend,
                           const Result<std::vector<Bytes>>& wanted, int steps);

// Holds a float graph on `cpu` against `reference`, and gives the steps that it ran as.
std::vector<StepReport> expect_match(const GraphBuilder& builder);

}  // namespace twite::testing
