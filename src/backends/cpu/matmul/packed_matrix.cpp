#include "backends/cpu/matmul/packed_matrix.h"

#include <algorithm>

#include "backends/cpu/matmul/byte_sums.h"
#include "backends/cpu/matmul/compact_panels.h"
#include "backends/cpu/matmul/kernels/compact_matrix.h"
#include "backends/cpu/matmul/kernels/dot/deep_sums.h"
#include "backends/cpu/matmul/kernels/dot/rounding.h"
#include "backends/cpu/matmul/kernels/dot/staging.h"
#include "backends/cpu/matmul/kernels/short_sums.h"
#include "backends/cpu/matmul/layer.h"
#include "base/cpu_features.h"
#include "graph/constants.h"
#include "graph/features.h"

namespace twite::internal::cpu {
namespace {

// Only their weights have a zero point.
constexpr bool kHasWeightZeros = build_runs(OpCode::kConv2D, DataType::kUint8) ||
                                 build_runs(OpCode::kDepthwiseConv2D, DataType::kUint8) ||
                                 build_runs(OpCode::kFullyConnected, DataType::kUint8) ||
                                 build_runs(OpCode::kTransposeConv, DataType::kUint8) ||
                                 build_runs(OpCode::kBatchMatmul, kByteTypes);

size_t bytes_of_terms(const MatrixShape& shape) {
  return round_up(bytes_of_floats(shape.channels() + kMostLanes), Buffer::kAlignment);
}

// Both kinds of bias have 32 bits.
void repeat_for_pixels(const void* bias, const MatrixShape& shape, std::byte* target) {
  const size_t pixel_bytes = bytes_of_floats(shape.channels() / shape.pixels);
  for (int32_t pixel = 0; pixel < shape.pixels; ++pixel) {
    std::copy_n(static_cast<const std::byte*>(bias), pixel_bytes, target + pixel * pixel_bytes);
  }
}

// Sums of 16 bits take bytes as AVX-VNNI does, and that set's rounding and staging are plain AVX2.
Isa isa_of_bytes(Isa isa, const MatrixShape& shape) {
  return shape.uses_short_sums() ? Isa::kAvxVnni : isa;
}

Result<PackedMatrix> start_packing(Isa isa, MatrixKind kind, const MatrixShape& shape) {
  TWITE_REFUSE_UNLESS(!shape.is_deep || shape.weights_in_channel() <= kDeepestByteSum,
                      "each of its sums has over 2^23 terms");
  return PackedMatrix{isa, MatrixLayout(isa_of_bytes(isa, shape), kind, shape)};
}

// Short sums are mostly loads and stores, which are cheaper whole than masked.
bool is_thin(int64_t channels, int64_t depth) {
  return channels == traits_of(Isa::kAvx2).lanes && depth <= 16;
}

Result<PackedMatrix> start_with_float_bias(const Builder& builder, const Node& node,
                                           MatrixKind kind, const MatrixShape& shape) {
  Isa isa = builder.isa;
  if (kind == MatrixKind::kFloats)
    isa = isa_for_floats(isa, shape.group_channels, shape.weights_in_channel());
  if (kind == MatrixKind::kHybrid && isa == Isa::kAvx512 && shape.compact_bits == 0 &&
      is_thin(shape.group_channels, shape.weights_in_channel()) &&
      cpu_features().has(CpuFeature::kAvxVnni))
    isa = Isa::kAvxVnni;
  TWITE_ASSIGN(PackedMatrix matrix, start_packing(isa, kind, shape));
  TWITE_ASSIGN(const std::vector<float> bias,
               read_bias<float>(builder.graph, node, shape.channels()));
  const bool is_in_pieces = kind == MatrixKind::kFloats && shape.multiplied_by == &kVectorEngine &&
                            shape.compact_bits == 0 &&
                            shape.weights_in_channel() > kDeepestFloatSum;
  const size_t bytes = bytes_of_terms(shape);
  TWITE_TRY(matrix.own_bias.reserve(is_in_pieces ? 2 * bytes : bytes));
  if (is_in_pieces) matrix.zeros = reinterpret_cast<float*>(matrix.own_bias.data() + bytes);
  repeat_for_pixels(bias.data(), shape, matrix.own_bias.data());
  matrix.bias = matrix.own_bias.data();
  return matrix;
}

// Takes the panels, and gives the `term_bytes` that follow them.
Result<Weights> take_panels(const Builder& builder, const WeightKey& key, PackedMatrix& matrix,
                            size_t term_bytes = 0) {
  const size_t panel_bytes = round_up(matrix.layout.bytes, Buffer::kAlignment);
  TWITE_ASSIGN(const Weights all,
               builder.store.take(key, panel_bytes + term_bytes, builder.packer.puts_off()));
  matrix.panels = all.data;
  return Weights{all.data + panel_bytes, all.is_blank};
}

Status fill_panels(const Builder& builder, const PackedMatrix& matrix, const TensorDecl& weights,
                   PackingJob job) {
  job.source = *weights.constant;
  job.target = const_cast<std::byte*>(matrix.panels);
  // Panels of float32 are made straight from float16, with no whole copy between.
  const bool widens_halves = job.source.stored_type == DataType::kFloat16 &&
                             job.source.sparsity == nullptr &&
                             job.layout.group_channels >= kMostLanes;
  if (!weights.is_plain_constant() && job.layout.compact_bits == 0 && !widens_halves) {
    TWITE_ASSIGN(Value decoded, decode_constant(weights));
    job.source = *into_constant(std::move(decoded)).constant;
  }
  // A copy is not kept waiting.
  if (job.source.owner != nullptr) {
    pack_at_once(job);
  } else {
    builder.packer.add(std::move(job));
  }
  return {};
}

Result<PackedMatrix> finish_packing(const Builder& builder, PackedMatrix matrix,
                                    const TensorDecl& weights) {
  const size_t term_bytes = matrix.layout.engine().has_notes ? bytes_of_terms(matrix.layout) : 0;
  TWITE_ASSIGN(const Weights rest,
               take_panels(builder, key_of(matrix, weights), matrix, term_bytes));
  if (term_bytes != 0) matrix.terms.sums = rest.as<int32_t>();
  if (rest.is_blank)
    TWITE_TRY(
        fill_panels(builder, matrix, weights, {.layout = matrix.layout, .terms = matrix.terms}));
  return matrix;
}

// For integers with scales by the block, or by the channel.
Result<PackedMatrix> finish_scaled(const Builder& builder, PackedMatrix matrix,
                                   const TensorDecl& weights, const SharedArray<float>& scales) {
  const MatrixLayout& layout = matrix.layout;
  const bool has_halves = are_halves(scales);
  const size_t term_bytes = layout.has_integer_sums() ? bytes_of_terms(layout) : 0;
  const size_t scale_bytes =
      size_t{has_halves ? 2U : 4U} * round_up(layout.channels(), layout.lanes) * layout.blocks();
  TWITE_ASSIGN(const Weights rest,
               take_panels(builder, key_of(matrix, weights), matrix, 2 * term_bytes + scale_bytes));
  matrix.terms = {.sums = term_bytes != 0 && layout.blocks() == 1 ? rest.as<int32_t>() : nullptr,
                  .scales = reinterpret_cast<float*>(rest.data + term_bytes),
                  .block_scales = rest.data + 2 * term_bytes,
                  .scales_are_halves = has_halves};
  if (rest.is_blank)
    TWITE_TRY(fill_panels(builder, matrix, weights,
                          {.layout = layout, .terms = matrix.terms, .scales = scales}));
  return matrix;
}

void stage_as(PackedMatrix& matrix, Isa isa, const Decoding& input) {
  matrix.stage = TWITE_KERNEL_THAT_NEEDS(kDotProducts, isa, stage_activations);
  matrix.staging = Staging(isa, input);
}

void quantize_input(PackedMatrix& matrix, Isa isa) {
  // A pixel of half a vector is quicker as a whole one of AVX2, which is all that that set's
  // rounding needs.
  const bool is_half = isa == Isa::kAvx512 && matrix.layout.weights_in_channel() == 8;
  matrix.quantize =
      TWITE_KERNEL_THAT_NEEDS(kDotProducts, is_half ? Isa::kAvxVnni : isa, quantize_rows);
  stage_as(matrix, isa, {.flip = 128, .offset = 128});
  matrix.staging.flip = 0;  // Rows are quantized as the dot product takes them.
}

}  // namespace

WeightKey key_of(const PackedMatrix& matrix, const TensorDecl& weights) {
  const MatrixLayout& layout = matrix.layout;
  return {weights,
          layout.engine().panels,
          {static_cast<int>(matrix.isa), static_cast<int>(layout.kind), layout.group_channels,
           layout.run_length, layout.run_count, layout.groups, layout.is_deep, layout.compact_bits,
           layout.runs_are_blocks}};
}

Isa isa_for_floats(Isa isa, int64_t channels, int64_t depth) {
  if (isa != Isa::kAvx512) return isa;
  if (is_thin(channels, depth)) return Isa::kAvx2;
  // Where 512-bit vectors are no faster than two of 256, half of one is not worth wasting.
  const bool wastes_lanes = round_up(channels, 8) * 8 < round_up(channels, 16) * 7;
  return wastes_lanes && cpu_features().has(CpuFeature::kSplitAvx512) ? Isa::kAvx2 : isa;
}

Result<PackedMatrix> pack_floats(const Builder& builder, const Node& node, const MatrixShape& shape,
                                 const TensorDecl& weights) {
  TWITE_ASSIGN(PackedMatrix matrix,
               start_with_float_bias(builder, node, MatrixKind::kFloats, shape));
  matrix.multiply = TWITE_KERNEL(matrix.isa, multiply_floats);
  return finish_packing(builder, std::move(matrix), weights);
}

Result<PackedMatrix> pack_compact_floats(const Builder& builder, const Node& node,
                                         const MatrixShape& shape, const TensorDecl& weights) {
  TWITE_ASSIGN(PackedMatrix matrix,
               start_with_float_bias(builder, node, MatrixKind::kFloats, shape));
  if (const auto& scaling = weights.constant->scaling; kHasScaledConstants && scaling != nullptr) {
    matrix.multiply = matrix.layout.has_fields()
                          ? TWITE_KERNEL(matrix.isa, multiply_by_integers, true)
                          : TWITE_KERNEL(matrix.isa, multiply_by_integers, false);
    return finish_scaled(builder, std::move(matrix), weights, scaling->scales);
  }
  matrix.multiply = TWITE_KERNEL(matrix.isa, multiply_by_halves);
  return finish_packing(builder, std::move(matrix), weights);
}

Result<PackedMatrix> leave_unpacked(const Builder& builder, const Node& node,
                                    const MatrixShape& shape, const TensorDecl& weights) {
  TWITE_ASSIGN(PackedMatrix matrix,
               start_with_float_bias(builder, node, MatrixKind::kUnpackedFloats, shape));
  matrix.multiply = TWITE_KERNEL(builder.isa, multiply_unpacked);
  TWITE_ASSIGN(const Weights elements, builder.store.decode(weights));
  matrix.panels = elements.data;
  return matrix;
}

Result<PackedMatrix> pack_bfloats([[maybe_unused]] const Builder& builder,
                                  [[maybe_unused]] const Node& node,
                                  [[maybe_unused]] const MatrixShape& shape,
                                  [[maybe_unused]] const TensorDecl& weights) {
#if defined(__x86_64__)
  TWITE_ASSIGN(PackedMatrix matrix,
               start_with_float_bias(builder, node, MatrixKind::kBfloats, shape));
  matrix.multiply = multiply_bfloats<Isa::kAvx512>;
  matrix.stage = round_to_bfloats<Isa::kAvx512>;
  matrix.staging.element_bytes = 2;
  TWITE_ASSIGN(const Weights rest, take_panels(builder, key_of(matrix, weights), matrix));
  if (!rest.is_blank) return matrix;
  TWITE_ASSIGN(const Value floats, decode_constant(weights));
  const TensorDecl bfloats = {.type = DataType::kBfloat16};
  Value rounded = make_value(bfloats);
  TWITE_TRY(rounded.allocate(floats.shape));
  matrix.stage(rounded.data, data_of<uint8_t>(floats), floats.count(), 0);
  TWITE_TRY(fill_panels(builder, matrix, into_constant(std::move(rounded)), {matrix.layout}));
  return matrix;
#else
  return unsupported({"no bfloat16 kernel for this processor"});
#endif
}

MatrixKernel byte_kernel_for(const PackedMatrix& matrix) {
  return matrix.layout.is_deep
             ? TWITE_KERNEL_THAT_NEEDS(kDotProducts, matrix.isa, multiply_deep_bytes)
             : TWITE_KERNEL_THAT_NEEDS(kByteMatrices, matrix.isa, multiply_bytes, true);
}

// With staged activations a and packed weights w, whose zero points are a0 and w0:
//   sum (a - a0)(w - w0)  =  sum a w  -  w0 sum a  -  a0 sum (w - w0)
// The kernel takes the first term, sum_rows the second, and the bias the third, unless it is deep.
Result<PackingJob> prepare_for_bytes(PackedMatrix& matrix, const TensorDecl& input,
                                     const TensorDecl& weights, int32_t* terms) {
  const MatrixLayout& layout = matrix.layout;
  stage_as(matrix, isa_of_bytes(matrix.isa, layout), decoding_of(input));
  matrix.bias = terms;
  matrix.terms.sums = terms + (layout.is_deep ? layout.channels() + kMostLanes : 0);
  matrix.weight_zero =
      weights.quantization.zero_point() - (weights.type == DataType::kUint8 ? 128 : 0);
  int32_t factor = layout.is_deep ? 1 : -matrix.staging.zero;
  if (layout.uses_short_sums()) {
    // Its kernel flips and sums the rows itself.
    if (layout.is_centred()) factor += centre_for(matrix.staging.zero);
    matrix.staging.zero = static_cast<int16_t>(matrix.staging.zero ^ matrix.staging.flip);
    matrix.staging.flip = 0;
  } else if (matrix.weight_zero != 0) {
    if constexpr (!kHasWeightZeros) return left_out("uint8 weights");
    matrix.sum_rows = TWITE_KERNEL_THAT_NEEDS(kDotProducts, matrix.isa, sum_rows);
    matrix.ones.assign(layout.run_length, 1);
    matrix.ones.resize(layout.run_length + (layout.lanes + 1) * layout.depth);
  }
  return PackingJob{
      .layout = layout, .terms = matrix.terms, .factor = factor, .weight_zero = matrix.weight_zero};
}

Result<PackedMatrix> pack_bytes(const Builder& builder, const Node& node, const MatrixShape& shape,
                                const TensorDecl& weights) {
  const TensorDecl& input = builder.graph.input_of(node, 0);
  TWITE_ASSIGN(const ByteSums sums, read_byte_sums(builder.graph, node));
  MatrixShape summed = shape;
  summed.is_deep = !sums.fit;
  TWITE_ASSIGN(PackedMatrix matrix, start_packing(builder.isa, MatrixKind::kBytes, summed));
  WeightKey key = key_of(matrix, weights);
  key.fold_in(sums.bias);
  key.fold_in(input.quantization.zero_points);
  TWITE_ASSIGN(const Weights terms,
               take_panels(builder, key, matrix, (summed.is_deep ? 2 : 1) * bytes_of_terms(shape)));
  TWITE_ASSIGN(PackingJob job, prepare_for_bytes(matrix, input, weights, terms.as<int32_t>()));
  if (!terms.is_blank) return matrix;
  repeat_for_pixels(sums.bias.data(), shape, terms.data);
  TWITE_TRY(fill_panels(builder, matrix, weights, std::move(job)));
  return matrix;
}

Result<PackedMatrix> pack_hybrid(const Builder& builder, const Node& node, const MatrixShape& shape,
                                 const TensorDecl& weights) {
  MatrixShape summed = shape;
  summed.is_deep = shape.weights_in_channel() > kDeepestHybridSum;
  TWITE_ASSIGN(PackedMatrix matrix,
               start_with_float_bias(builder, node, MatrixKind::kHybrid, summed));
  matrix.multiply = summed.is_deep
                        ? TWITE_KERNEL_THAT_NEEDS(kDotProducts, builder.isa, multiply_deep_hybrid)
                        : TWITE_KERNEL_THAT_NEEDS(kByteMatrices, matrix.isa, multiply_hybrid);
  quantize_input(matrix, isa_of_bytes(matrix.isa, shape));
  const size_t term_bytes = bytes_of_terms(shape);
  TWITE_ASSIGN(const Weights rest,
               take_panels(builder, key_of(matrix, weights), matrix, 2 * term_bytes));
  matrix.terms = {rest.as<int32_t>(), reinterpret_cast<float*>(rest.data + term_bytes)};
  if (!rest.is_blank) return matrix;
  for (int32_t i = 0; i < shape.channels(); ++i)
    matrix.terms.scales[i] = weights.quantization.scale(i % (shape.channels() / shape.pixels));
  TWITE_TRY(
      fill_panels(builder, matrix, weights, {.layout = matrix.layout, .terms = matrix.terms}));
  return matrix;
}

Result<PackedMatrix> pack_compact_hybrid(const Builder& builder, const Node& node,
                                         const MatrixShape& shape, const TensorDecl& weights) {
  TWITE_ASSIGN(PackedMatrix matrix,
               start_with_float_bias(builder, node, MatrixKind::kHybrid, shape));
  matrix.multiply = TWITE_KERNEL_THAT_NEEDS(kByteMatrices, builder.isa, multiply_compact_hybrid);
  quantize_input(matrix, matrix.isa);
  return finish_scaled(builder, std::move(matrix), weights, weights.quantization.scales);
}

Result<PackedMatrix> pack_nibbles([[maybe_unused]] const Builder& builder,
                                  [[maybe_unused]] const Node& node,
                                  [[maybe_unused]] const MatrixShape& shape,
                                  [[maybe_unused]] const TensorDecl& weights) {
#if defined(__x86_64__)
  TWITE_ASSIGN(PackedMatrix matrix,
               start_with_float_bias(builder, node, MatrixKind::kHybrid, shape));
  matrix.multiply = shape.run_length == kNibblesAtOnce && shape.blocks() == shape.run_count
                        ? multiply_by_nibbles<Isa::kAvx2, true>
                        : multiply_by_nibbles<Isa::kAvx2, false>;
  // That set's rounding and staging are plain AVX2.
  matrix.layout = MatrixLayout(Isa::kAvxVnni, MatrixKind::kHybrid, shape);
  quantize_input(matrix, Isa::kAvxVnni);
  return finish_scaled(builder, std::move(matrix), weights, weights.quantization.scales);
#else
  return unsupported({"no such kernel for this processor"});
#endif
}

}  // namespace twite::internal::cpu
