// Operators that scale each element by a total over its row, which a team finds together.
#include "ops/neural/normalization.h"

#include <algorithm>
#include <cmath>

#include "backends/gpu/kernels/matrices.h"
#include "backends/gpu/kernels/weights.h"
#include "base/integers.h"
#include "ops/neural/softmax.h"
#include "passes/patterns/normalization.h"

namespace twite::internal::gpu {
namespace {

// TERM and RESULT see x, each element's distance from the row's peak.
constexpr std::string_view kNormalize = R"(
  int start = job * columns;
  int leader = slot - member;
  float peak = 0.0f;
#if FINDS_PEAK
  float4 peaks = make_float4(-infinity());
  for (int i = 4 * member; i < columns; i += 4 * team) {
    peaks = fmax(peaks, padded(side * load_source(start + i, columns - i), columns - i, -infinity()));
  }
  partials[slot].x = fmax(fmax(peaks.x, peaks.y), fmax(peaks.z, peaks.w));
  synchronize();
  peak = partials[leader].x;
  for (int other = 1; other < team; ++other) peak = fmax(peak, partials[leader + other].x);
#endif

  float4 terms = make_float4(0.0f);
  for (int i = 4 * member; i < columns; i += 4 * team) {
    float4 x = side * load_source(start + i, columns - i) - peak;
    terms += padded(TERM, columns - i, 0.0f);
  }
  partials[GROUP_X + slot].x = (terms.x + terms.y) + (terms.z + terms.w);
  synchronize();
  if (is_spare) return;
  float total = 0.0f;
  for (int other = 0; other < team; ++other) total += partials[GROUP_X + leader + other].x;

  for (int i = 4 * member; i < columns; i += 4 * team) {
    float4 x = side * load_source(start + i, columns - i) - peak;
    store(start + i, i, min(columns - i, 4), RESULT);
  }
)";

constexpr std::string_view kStandardize = R"(
  int start = job * columns;
  int leader = slot - member;
  float mean = 0.0f;
#if IS_CENTRED
  float4 sums = make_float4(0.0f);
  for (int i = 4 * member; i < columns; i += 4 * team) {
    sums += padded(load_source(start + i, columns - i), columns - i, 0.0f);
  }
  partials[slot].x = (sums.x + sums.y) + (sums.z + sums.w);
  synchronize();
  for (int other = 0; other < team; ++other) mean += partials[leader + other].x;
  mean *= share;
#endif

  float4 squares = make_float4(0.0f);
  for (int i = 4 * member; i < columns; i += 4 * team) {
    float4 x = load_source(start + i, columns - i) - mean;
    squares += padded(x * x, columns - i, 0.0f);
  }
  partials[GROUP_X + slot].x = (squares.x + squares.y) + (squares.z + squares.w);
  synchronize();
  if (is_spare) return;
  float total = 0.0f;
  for (int other = 0; other < team; ++other) total += partials[GROUP_X + leader + other].x;
  float inverse = 1.0f / square_root(total * share + epsilon);

  for (int i = 4 * member; i < columns; i += 4 * team) {
    float4 x = (load_source(start + i, columns - i) - mean) * inverse;
    store(start + i, i, min(columns - i, 4), x * load_gains(i, columns - i) + load_shifts(i, columns - i));
  }
)";

constexpr std::string_view kLocalResponse = R"(
  float4 squares = make_float4(0.0f);
  for (int i = max(column - radius, 0); i < min(column + 4 + radius, columns); ++i) {
    float x = element_source(row * columns + i);
    int4 reach = make_int4(i - column + radius) - make_int4(0, 1, 2, 3);
    squares += make_float4(is_below(reach.x, span) ? x * x : 0.0f, is_below(reach.y, span) ? x * x : 0.0f,
                           is_below(reach.z, span) ? x * x : 0.0f, is_below(reach.w, span) ? x * x : 0.0f);
  }
  float4 base = bias + alpha * squares;
  store(index, column, lanes,
        load_source(index, lanes) * make_float4(power(base.x, -beta), power(base.y, -beta),
                                                power(base.z, -beta), power(base.w, -beta)));
)";

constexpr const char* kExponentials = "exponential4(beta * x)";

// A team for each row, which it goes over two or three times.
Kernel& add_row_kernel(const Site& site, const char* name, std::string_view body, Array& source,
                       int64_t columns, int passes) {
  const int64_t steps = divide_up(columns, kSlice);
  Kernel& kernel = site.add_kernel(name, body);
  kernel.jobs = site.output().count / columns;
  kernel.write_rows(columns, columns);
  kernel.form_teams(row_team_size(site.pipeline.device.info(), kernel.jobs, steps),
                    /*is_interleaved=*/false, 2);
  kernel.iterations = 3 * (steps / kernel.team + kernel.team + 2);
  kernel.read("source", source, kernel.is_aligned, passes * columns);
  return kernel;
}

Status emit_layer_norm(const Site& site) {
  const Composite& composite = *site.composite;
  auto norm =
      patterns::Normalization::of({site.graph, composite, site.values}, composite.node.outputs[0]);
  TWITE_REFUSE_UNLESS(norm && norm->is_along_rows(), kMisfit);
  TWITE_ASSIGN(const Array gains, upload_reals(site.pipeline.device, norm->scale));
  TWITE_ASSIGN(const Array shifts, upload_reals(site.pipeline.device, norm->shift));
  Kernel& kernel =
      add_row_kernel(site, norm->is_centred ? "layer norm" : "RMS norm", kCompact<kStandardize>,
                     *site.arrays[norm->aliases[0]], norm->length, norm->is_centred ? 3 : 2);
  kernel.read("gains", site.pipeline.hold(gains), kernel.is_aligned, norm->length);
  kernel.read("shifts", site.pipeline.hold(shifts), kernel.is_aligned, norm->length);
  kernel.family = "norm";
  kernel.define("IS_CENTRED", norm->is_centred);
  kernel.set({{"columns", norm->length},
              {"share", 1 / static_cast<float>(norm->length)},
              {"epsilon", norm->epsilon}});
  return {};
}

Status normalize(const Site& site, const char* term, float beta) {
  const int64_t columns = site.output_shape().last();
  Kernel& kernel = add_row_kernel(site, "normalize rows", kCompact<kNormalize>, site.input(0),
                                  columns, term == kExponentials ? 3 : 2);
  kernel.define("FINDS_PEAK", term == kExponentials);
  kernel.define("TERM", term);
  kernel.define("RESULT", site.line.formula);
  kernel.set({{"columns", columns}, {"side", beta < 0 ? -1.0F : 1.0F}, {"beta", std::abs(beta)}});
  return {};
}

Status emit_softmax(const Site& site) {
  return normalize(site, kExponentials, site.node.attributes<SoftmaxAttributes>().beta);
}

Status emit_log_softmax(const Site& site) { return normalize(site, kExponentials, 1); }

Status emit_l2_normalization(const Site& site) { return normalize(site, "x * x", 1); }

Status emit_local_response(const Site& site) {
  const auto& attributes = site.node.attributes<LocalResponseAttributes>();
  const int64_t columns = site.output_shape().last();
  const int64_t radius = std::min<int64_t>(attributes.radius, columns);
  Kernel& kernel =
      site.pipeline.add_kernel("local response", kCompact<kLocalResponse>, site.output());
  kernel.write_each_slice(columns);
  kernel.iterations = 2 * radius + kSlice;
  kernel.read("source", site.input(0), false, kernel.iterations + kSlice);
  kernel.set({{"radius", radius},
              {"span", 2 * radius + 1},
              {"bias", attributes.bias},
              {"alpha", attributes.alpha},
              {"beta", attributes.beta}});
  return {};
}

// The reference's int16 softmax is a table that is many steps from the truth.
constexpr TypeSet kTypes = {DataType::kFloat32, kByteTypes};

constexpr Lowering kNormalizationTable[] = {
    {OpCode::kSoftmax, kTypes, emit_softmax, "exponential4(beta * x) / total"},
    {OpCode::kLogSoftmax, kTypes, emit_log_softmax, "x - keep_nan(total, log(total))"},
    {OpCode::kL2Normalization, DataType::kFloat32, emit_l2_normalization,
     "x / keep_nan(total, fmax(square_root(total), 1e-6f))"},
    {OpCode::kL2Normalization, kByteTypes, emit_l2_normalization,
     "x * (total > 0.0f ? rsqrt(total) : 0.0f)"},
    {OpCode::kLayerNorm, DataType::kFloat32, emit_layer_norm},
    {OpCode::kRmsNorm, DataType::kFloat32, emit_layer_norm},
    {OpCode::kLocalResponseNormalization, DataType::kFloat32, emit_local_response},
};

}  // namespace

extern const LoweringFamily kNormalizationLowerings = selected<kNormalizationTable>();

}  // namespace twite::internal::gpu
