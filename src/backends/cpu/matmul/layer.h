// What the steps with weights share: checking and reading the weights, and fusing what follows.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/conv/kernels/geometry.h"
#include "backends/cpu/matmul/kernels/epilogue.h"
#include "backends/cpu/pointwise/elementwise.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/tasks.h"
#include "ops/neural/window.h"

namespace twite::internal::cpu {

// Per-channel arrays have this many elements to spare, so that any vector can be loaded whole.
inline constexpr int kMostLanes = 16;

// Input 1 is constant weights of the given type, and the bias, if there is one, is constant too.
Status accepts_weights(const Graph& graph, const Node& node, DataType weight_type,
                       DataType bias_type, int bias_input = 2);

// As `accepts`, for a layer whose input, weights and output have one type.
Status accepts_layer(const Graph& graph, const Node& node);

// The bias as float or int32, padded by kMostLanes, and zeros if there is none.
template <class T>
Result<std::vector<T>> read_bias(const Graph& graph, const Node& node, int64_t channels,
                                 int input = 2);

Axis make_axis(const WindowAxis& window, Padding padding, int64_t input, int64_t taps);

// Whether a convolution runs down an image that is always one pixel wide, as one over a sound may.
// Kernels go along rows, so they take it as one.
bool has_column_input(const Graph& graph, const Node& node);
inline constexpr const char* kNoLongerAColumn = "its weights were packed for one column";

// Where a layer finds its input: the whole batch, or else row r of one image at r modulo
// `ring_rows`.
struct RowSource {
  const std::byte* data = nullptr;
  int64_t ring_rows = 0;
};

// Output rows `first` to `end` - 1 of one image.
struct RowRange {
  int64_t image = 0;
  int64_t first = 0;
  int64_t end = 0;
};

// A layer planned to compute a few rows at a time, on one thread.
class RowPlan {
 public:
  virtual ~RowPlan() = default;

  // `target` is the layer's epilogue, bound so that its pixels count from the range's first.
  virtual void run(RowSource source, RowRange rows, const Epilogue& target,
                   std::byte* scratch) const = 0;

  Geometry geometry;
  Epilogue epilogue;
  size_t scratch_bytes = 0;
  int64_t multiply_adds = 0;
};

using RowPlanResult = Result<std::unique_ptr<RowPlan>>;

// A step that ends in an Epilogue.
class LayerStep : public Step {
 public:
  // What the layer can be in a band (see bands.cpp).
  enum class Role : uint8_t { kNone, kConvolution, kPointwise, kDepthwise };

  // For ranges of up to `most_rows`, in a layer that has a role and an output that is not empty.
  virtual RowPlanResult plan_rows(const PlanContext& /*context*/, int64_t /*most_rows*/) const {
    return unsupported({"it runs only whole"});
  }

  // Takes the node, and then as many of those after it as the epilogue can do.
  Status take_with_followers(Builder& builder, const Node& node, int64_t channels);

  // All but the addresses. Fails if the shapes show that a fused node broadcasts.
  Result<Epilogue> plan_epilogue(std::span<const Value> values) const;
  // Pixels then count from `first_pixel` of the output. `elsewhere`, if given, takes the results.
  void bind(Epilogue& epilogue, std::span<const Value> values, int64_t first_pixel = 0,
            std::byte* elsewhere = nullptr) const;

  // For an input that nothing else reads: has its writer store bytes as this layer's kernel takes
  // them, which may save staging them.
  virtual void agree_on_bytes(LayerStep& /*writer*/) {}
  void flip_output(uint8_t flip);

  Role role = Role::kNone;
  int64_t reach = 1;         // How many input rows an output row spans.
  int64_t rows_at_once = 1;  // Ranges are best a multiple of this many rows.

 protected:
  // Lets the epilogue take this many pixels as one.
  void repeat_channels(int64_t times);

  TensorId sums_ = kNoTensor;  // The first node's output, which has a shape and perhaps no memory.
  TensorId residual_ = kNoTensor;

 private:
  Status fuse_floats(Builder& builder);
  Status fuse_bytes(Builder& builder, const Node& node);
  void fuse_reshapes(Builder& builder);
  void fuse_function(StripCall call);
  bool adds_one_to_one(const Shape& a, const Shape& b, const Shape& sum) const;
  bool fuse_residual(Builder& builder);
  void fuse_channel_padding(Builder& builder);
  Status fuse_leak(Builder& builder, const Node& next);

  Epilogue epilogue_;
  int element_bytes_ = 0;
  bool is_dense_ = false;  // A FULLY_CONNECTED that gives floats.
  bool is_reshaped_ = false;
  TensorId augend_ = kNoTensor;  // What the residual is added to.
  TensorId addend_ = kNoTensor;  // The residual, after any padding of its channels.
  std::vector<float> per_channel_;
};

}  // namespace twite::internal::cpu
