// A driver that compiles wrongly, or dies compiling, must not give wrong results or die again.
#include <csignal>
#include <fstream>

#include "backends/gpu/crash_guard.h"
#include "gpu/on_shimmed_driver.h"

namespace twite::testing {
namespace {

using GpuSelfCheck = OnShimmedDriver;
TWITE_ON_EACH_API(GpuSelfCheck);

constexpr const char* kLastTerm = "x[p].w * w[3]";
constexpr const char* kWrongTerm = "x[p].w * w[2]";
constexpr const char* kFoundWrong = "the self-check found its kernel wrong on this driver: ";

bool shares_tiles(const std::string& source) { return source.find("FETCHES") != std::string::npos; }

TEST_P(GpuSelfCheck, AWrongKernelGivesWayToAnotherVariant) {
  builder.output(add_layer(add_image()));
  shim.miscompile(kLastTerm, kWrongTerm, shares_tiles);
  claimed().needs_self_check = false;
  pose_as_mobile();
  ASSERT_FALSE(is_right());
  restart();
  pose_as_mobile();
  EXPECT_TRUE(is_right());
  EXPECT_EQ(
      account_of("CONV_2D"),
      "conv 3x3, 4x4 split tiles, teams of 8, in place of a kernel that failed on this driver");
}

TEST_P(GpuSelfCheck, OnlyTheNodeAtFaultLeavesTheDeviceAndTheVerdictIsKept) {
  builder.output(builder.node(kFloor, {builder.node(kLogistic, {add_layer(add_image())})}));
  builder.output(builder.node(kAbs, {add_layer(builder.graph().inputs[0])}));
  shim.miscompile("1.0f + exp(-x)", "1.0f - exp(-x)");
  for (const bool is_warm : {false, true}) {
    restart(/*has_cache=*/true);
    shim.dispatches = 0;
    EXPECT_TRUE(is_right());
    EXPECT_TRUE(mentions(account_of("LOGISTIC"), kFoundWrong));
    EXPECT_TRUE(account_of("CONV_2D").starts_with("conv 3x3")) << account_of("CONV_2D");
    int in_a_run = 0;
    for (const StepReport& step : session->report().steps) in_a_run += step.dispatches;
    EXPECT_EQ(shim.dispatches == in_a_run, is_warm);
  }
}

TEST_P(GpuSelfCheck, SmallFaultsAreFound) {
  const std::pair<const char*, const char*> faults[] = {
      {"return a * b;", "return as_float(as_uint(a * b) & 0xfffff000u);"},
      {"if (invocation >= jobs)", "if (invocation >= jobs - 1)"}};
  builder.output(builder.node(kMul, {add_image(), add_image()}));
  for (const auto& [right, wrong] : faults) {
    shim.miscompile(right, wrong);
    restart();
    EXPECT_TRUE(is_right());
    EXPECT_TRUE(mentions(account_of("MUL"), kFoundWrong));
  }
}

TEST_P(GpuSelfCheck, QuantizedLayersAndIndicesAreCheckedToo) {
  const Kind bytes = kind_spanning(kInt8, -2, 2);
  const TensorId rows = builder.input(bytes, {1, 64});
  const TensorId indices = builder.input({kInt32}, {3}, bytes_of<int32_t>({0, 0, 0}));
  builder.output(builder.node(kGather, {rows, indices}, bytes));
  shim.miscompile("words >> 24u", "words >> 25u");
  EXPECT_TRUE(is_right());
  EXPECT_TRUE(mentions(account_of("GATHER"), kFoundWrong));
}

TEST_P(GpuSelfCheck, ANodeThatIsSpreadOverOtherNodesKernelsIsNoFalseAlarm) {
  std::vector<TensorId> terms(4);
  for (TensorId& term : terms) term = builder.node(kNeg, {add_image()});
  builder.output(builder.node(kAddN, terms));
  EXPECT_TRUE(is_right());
  for (const auto& [key, verdict] : device->verdicts()) EXPECT_EQ(verdict, gpu::kFoundRight);
}

TEST_P(GpuSelfCheck, RepeatedLayersAndLaterSessionsCostNothingMore) {
  builder.output(add_layer(add_layer(add_layer(add_image()))));
  EXPECT_TRUE(is_right());
  EXPECT_EQ(shim.dispatches, 1 + 3);
  EXPECT_TRUE(is_right());
  EXPECT_EQ(shim.dispatches, 1 + 3 + 3);
}

TEST_P(GpuSelfCheck, AKernelThatKilledTheLastProcessIsAvoided) {
  // The child starts the program anew, and has to find the same folder.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("TWITE_TEST_CACHE", cache.c_str(), /*replace=*/0);
  const std::filesystem::path root = cache = std::getenv("TWITE_TEST_CACHE");
  builder.output(builder.node(kNeg, {add_image()}));
  for (const bool dies_at_launch : {false, true}) {
    cache = root / (dies_at_launch ? "launch" : "compile");
    EXPECT_EXIT(
        {
          if (!dies_at_launch) shim.edit_source = [](std::string&) { std::raise(SIGKILL); };
          shim.before_dispatch = [] { std::raise(SIGKILL); };
          restart(/*has_cache=*/true);
          static_cast<void>(is_right());
        },
        ::testing::KilledBySignal(SIGKILL), "");
    restart(/*has_cache=*/true);
    EXPECT_TRUE(is_right());
    EXPECT_TRUE(
        mentions(account_of("NEG"), "an earlier process ended while the driver had its kernel"));
    EXPECT_EQ(shim.dispatches, 0);
  }
  cache = root;
  unsetenv("TWITE_TEST_CACHE");
}

TEST_P(GpuSelfCheck, OneDeathIsForgivenAfterADayAndALiveAttemptIsNone) {
  restart(/*has_cache=*/true);
  const gpu::DiskCache& files = device->cache();
  const auto may_try = [&] { return gpu::CrashGuard().begin(files, "key").ok(); };
  const auto record = [&](int deaths, int hours_ago) {
    std::ofstream(files.path_of(gpu::DiskCache::kAttempt, "key"))
        << files.contents_for("key", concat({deaths, " ", std::time(nullptr) - 3600 * hours_ago}));
  };
  record(1, 23);
  EXPECT_FALSE(may_try());
  record(2, 1000);
  EXPECT_FALSE(may_try());
  record(1, 25);
  {
    gpu::CrashGuard live;
    EXPECT_TRUE(live.begin(files, "key").ok());
    EXPECT_TRUE(may_try());
    EXPECT_EQ(files.find(gpu::DiskCache::kAttempt, "key").at(0), std::byte{'2'});
  }
  EXPECT_TRUE(std::filesystem::is_empty(cache));
}

}  // namespace
}  // namespace twite::testing
