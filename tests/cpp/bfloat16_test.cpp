#include <gtest/gtest.h>

#include <cstring>

#include "backends/cpu/cpu_backend.h"
#include "base/cpu_features.h"
#include "base/half.h"
#include "graph/constants.h"
#include "support/execution.h"
#include "support/random_nodes.h"

namespace twite::testing {
namespace {

Bytes rounded_to_bfloats(std::span<const std::byte> floats) {
  Bytes result(floats.begin(), floats.end());
  for (size_t at = 0; at < result.size(); at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, &result[at], sizeof value);
    value = static_cast<float>(Bfloat16(value));
    std::memcpy(&result[at], &value, sizeof value);
  }
  return result;
}

TEST(Bfloat16, RoundsBothOperandsAndKeepsSumsInFloat32) {
  if (!cpu_features().has(CpuFeature::kAvx512Bf16) && !may_use_amx())
    GTEST_SKIP() << "this processor has no bfloat16 products";
  const auto backend = cpu::make_backend_for(cpu::Isa::kAvx512, {Precision::kBfloat16});
  for (int seed = 0; seed < 55; ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder builder(seed);
    Random& random = builder.random;
    // The first seeds take each height of tile at each width.
    const bool is_listed = seed < 20;
    const bool is_shallow = seed == 23;
    const Shape image = {1 + seed / 40, seed < 40 ? 1 : random.between(1, 7),
                         std::array{1, 2, 3, 23}[seed % 4] + (seed / 20 == 1 ? 16 : 0),
                         is_shallow ? 4 : 2 * random.between(1, 40)};
    const Shape filter = {is_listed    ? 16 + seed / 4 * 16
                          : is_shallow ? 192
                                       : random.between(16, 90),
                          random.between(1, 2), random.between(1, 3), image[3]};
    const TensorId input = builder.input({}, image);
    const TensorId weights = builder.constant({.least = -0.1F, .most = 0.1F}, filter);
    builder.output(builder.node_with(
        OpCode::kConv2D, {input, weights, builder.constant({}, {filter[0]})}, {},
        ConvAttributes{Padding::kSame, {is_listed ? 1 : random.between(1, 2)}, {1}}));
    const auto session = open_session(builder, {{backend}, 1 + seed % 3});
    ASSERT_TRUE(session.ok()) << session.status().message();
    const auto got = run(**session, builder.feeds);
    // AMX leaves short sums in float32.
    if (!cpu_features().has(CpuFeature::kAvx512Bf16) && filter.count(1, 4) < 64) continue;
    EXPECT_NE((*session)->report().steps[0].kernel.find("bfloat16"), std::string::npos);

    Constant& stored = *builder.graph().tensors[weights].constant;
    stored = *make_constant(DataType::kFloat32, rounded_to_bfloats(stored.bytes));
    builder.feeds[0] = rounded_to_bfloats(builder.feeds[0]);
    EXPECT_TRUE(agree(builder, got, run(builder, {{reference_backend()}}), 0));
  }
}

}  // namespace
}  // namespace twite::testing
