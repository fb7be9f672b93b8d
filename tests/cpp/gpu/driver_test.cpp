// Faults, forks, the embedded profile's limits, and each vendor's rules.
#include <sys/wait.h>
#include <unistd.h>

#include "engine/gpu_backends.h"
#include "gpu/applications.h"
#include "gpu/on_shimmed_driver.h"
#include "ops/neural/softmax.h"

namespace twite::testing {
namespace {

class GpuDriver : public OnShimmedDriver {
 protected:
  // Each is a dispatch, and all have one program.
  void add_reversals(int count) {
    TensorId last = builder.input({}, {3, 3});
    for (int i = 0; i < count; ++i) last = builder.node(kReverseV2, {last, builder.integers({1})});
    builder.output(last);
  }
};
TWITE_ON_EACH_API(GpuDriver);

TEST_P(GpuDriver, AFaultFailsItsRunAndTheNextSessionLeavesTheDevice) {
  add_reversals(1);
  for (const bool is_quiet : {false, true}) {
    shim.hides_reset_notification = is_quiet;
    restart();
    ASSERT_TRUE(is_right());
    shim.has_faulted = true;
    const Status failed = run(*session, builder.feeds).status();
    EXPECT_EQ(failed.code(), ErrorCode::kRunFailed);
    EXPECT_TRUE(mentions(failed.message(), "the GPU had a fault"));
    shim.has_faulted = false;
    EXPECT_TRUE(mentions(run(*session, builder.feeds).status().message(), "has had a fault"));
    EXPECT_TRUE(is_right());
    EXPECT_TRUE(mentions(account_of("REVERSE_V2"), "has had a fault"));
  }
}

TEST_P(GpuDriver, AQueueThatFailsWholeNeedsOnlyItsLastEvent) {
  add_reversals(3);
  claimed().rules = gpu::rules_for(GetParam(), "NVIDIA");
  ASSERT_TRUE(is_right());
  shim.has_faulted = true;
  EXPECT_TRUE(mentions(run(*session, builder.feeds).status().message(), "the GPU had a fault"));
}

TEST_P(GpuDriver, RunsThatDoNotWaitLearnOfAFaultToo) {
  add_reversals(1);
  const std::unique_ptr<Application> application = make_application(GetParam());
  const auto backend =
      make_gpu_backend(device->info().backend, {.gpu_context = application->context});
  const auto bound = open_session(builder, {{*backend}});
  GraphRunner& runner = **(*bound)->graph(0);
  for (const TensorId id : {builder.graph().inputs[0], builder.graph().outputs[0]})
    ASSERT_TRUE(runner.bind(id, application->make_buffer(builder.feeds[0])).ok());
  ASSERT_TRUE(runner.run().ok());
  shim.has_faulted = true;
  EXPECT_TRUE(mentions(runner.run().message(), "the GPU had a fault"));
}

TEST_P(GpuDriver, AForkedChildFallsBackAndNeverCallsTheDriver) {
  add_reversals(1);
  ASSERT_TRUE(is_right());
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const bool is_sound = mentions(run(*session, builder.feeds).status().message(), "forked") &&
                          mentions(gpu::open_device(GetParam()).status().message(), "forked") &&
                          is_right() && mentions(account_of("REVERSE_V2"), "forked");
    session.reset();
    device.reset();
    _exit(is_sound ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(run(*session, builder.feeds).ok());
}

TEST_P(GpuDriver, TheEmbeddedProfilesLeastLimitsHold) {
  claimed().max_argument_bytes = 256;
  claimed().max_shared_bytes = 1024;
  TensorId last = add_layer(add_image());
  for (int i = 0; i < 6; ++i) last = builder.node(kAdd, {last, builder.constant({}, {16, 1, 32})});
  builder.output(builder.node_with(kSoftmax, {last}, {}, SoftmaxAttributes{1}));
  EXPECT_TRUE(is_right());
  EXPECT_EQ(account_of("CONV_2D"), "conv 3x3, 4x4 tiles");
  EXPECT_TRUE(mentions(account_of("SOFTMAX"),
                       "2048 bytes of shared memory, and the device's limit is 1024"));
  for (const std::string& source : shim.sources) {
    EXPECT_FALSE(mentions(source, "long"));
    EXPECT_FALSE(mentions(source, is_gles() ? "parameters[15]" : "parameters15"));
  }
}

TEST_P(GpuDriver, AnOpenClDeviceWithoutIeeeArithmeticIsRefused) {
  if (is_gles()) GTEST_SKIP() << "OpenGL ES has no such query";
  constexpr uint64_t kInfNan = 1 << 1;
  constexpr uint64_t kRoundToNearest = 1 << 2;
  for (const auto& [feature, reason] : {std::pair(kInfNan, "has no infinities"),
                                        std::pair(kRoundToNearest, "does not round to nearest")}) {
    shim.lacking_float_features = feature;
    EXPECT_TRUE(mentions(gpu::open_device(GetParam()).status().message(), reason));
  }
}

TEST_P(GpuDriver, VendorsRulesReachTheDriver) {
  add_reversals(25);
  const auto flushes_as = [&](const char* name) {
    shim.device_name = name;
    restart();
    EXPECT_TRUE(is_right());
    shim.dispatches = 0;
    shim.flushes.clear();
    EXPECT_TRUE(run(*session, builder.feeds).ok());
    return shim.flushes;
  };
  using Counts = std::vector<int>;
  EXPECT_EQ(flushes_as("Adreno (TM) 505"), is_gles() ? (Counts{10, 20}) : Counts{16});
  EXPECT_EQ(bool(mentions(shim.sources.back(), "readonly")), is_gles());
  EXPECT_EQ(flushes_as("Mali-G72"), is_gles() ? Counts{} : Counts{24});
  EXPECT_FALSE(mentions(shim.sources.back(), "readonly"));
  constexpr uint32_t kStorageAndTextureFetch = 0x2008;
  EXPECT_EQ(shim.barrier_after_dispatch, is_gles() ? kStorageAndTextureFetch : 0);
}

TEST(GpuVendors, AreKnownByWhatTheirDriversSay) {
  const struct {
    const char* description;
    int opencl_period;
    int gles_period;
    bool stages;
  } cases[] = {{"Mali-G715-Immortalis MC11 r1p2", 24, 0, false},
               {"QUALCOMM Adreno(TM)\nQUALCOMM\nOpenCL 2.0 Adreno(TM) 618", 16, 1, false},
               {"Adreno (TM) 630", 0, 10, false},
               {"Adreno (TM) 740", 0, 1, false},
               {"Adreno", 0, 1, false},
               {"PowerVR Rogue GE8320", 4, 0, true},
               {"PowerVR GE8320", 4, 0, true},
               {"PowerVR Rogue GM9446", 16, 0, true},
               {"PowerVR B-Series BXM-8-256", 16, 0, true},
               {"Mali-G78\nOpenCL 3.0 clvk", 0, 0, false},
               {"Intel(R) UHD Graphics 630", 0, 0, true}};
  for (const auto& [description, opencl_period, gles_period, stages] : cases) {
    SCOPED_TRACE(description);
    EXPECT_EQ(gpu::rules_for(gpu::Api::kOpenCl, description).flush_period, opencl_period);
    EXPECT_EQ(gpu::rules_for(gpu::Api::kGles, description).flush_period, gles_period);
    EXPECT_EQ(gpu::rules_for(gpu::Api::kGles, description).stages_in_shared_memory, stages);
  }
  EXPECT_FALSE(gpu::rules_for(gpu::Api::kOpenCl, "Mali-T628").takes_profiling_queue);
  EXPECT_TRUE(gpu::rules_for(gpu::Api::kOpenCl, "NVIDIA H100").is_desktop);
}

}  // namespace
}  // namespace twite::testing
