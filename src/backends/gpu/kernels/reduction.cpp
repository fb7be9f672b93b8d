// Reductions take a pass for each run of neighbouring axes. A team shares each total, and its
// members are placed so that neighbouring invocations read neighbouring slices. A total that is too
// long for one team is cut into chunks, which the next pass reduces.
#include "backends/gpu/kernels/reduction.h"

#include <algorithm>

#include "backends/gpu/kernels/formulas.h"
#include "base/integers.h"
#include "ops/checks.h"
#include "ops/math/reduce.h"

namespace twite::internal::gpu {
namespace {

// From [outer, extent, columns] to [outer, chunks, columns].
constexpr std::string_view kReduce = R"(
  int first = row % chunks * chunk;
  int end = min(first + chunk, extent);
  int start = row / chunks * extent * columns + column;
  number4 total = make_number4(INITIAL);
#if IS_LAST_AXIS
  for (int i = first + 4 * member; i < end; i += 4 * team) {
    total = combine4(total, padded(load_source(start + i, end - i), end - i, INITIAL));
  }
  total.x = combine(combine(total.x, total.y), combine(total.z, total.w));
#else
  for (int i = first + member; i < end; i += team) {
    total = combine4(total, load_source(start + i * columns, lanes));
  }
#endif
  partials[slot] = total;
  synchronize();
  if (member != 0 || is_spare) return;
  for (int other = 1; other < team; ++other) {
    total = combine4(total, partials[slot + other * spacing]);
  }
  store(index, column, lanes, total);
)";

// The first of equal elements wins.
constexpr std::string_view kSearch = R"(
  int start = job / inner * extent * inner + job % inner;
  int best = member;
  ELEMENT peak = element_source(start + best * inner);
  for (int i = member + team; i < extent; i += team) {
    ELEMENT rival = element_source(start + i * inner);
    if (BEATS(rival, peak)) {
      best = i;
      peak = rival;
    }
  }
  partials[slot] = make_int4(best);
  synchronize();
  if (member != 0 || is_spare) return;
  for (int other = 1; other < team; ++other) {
    int i = partials[slot + other * spacing].x;
    ELEMENT rival = element_source(start + i * inner);
    if (BEATS(rival, peak) || (!BEATS(peak, rival) && i < best)) {
      best = i;
      peak = rival;
    }
  }
  store(job, 0, 1, make_int4(best));
)";

// A second pass costs a dispatch, which pays if one team for each total would leave a desktop's GPU
// idle for long.
int64_t count_chunks(const DeviceInfo& device, int64_t totals, int64_t extent, int64_t inner) {
  constexpr int64_t kLongestChunk = 8192;
  constexpr int64_t kQuickChunk = int64_t{4} * kTeamGroup;
  const bool is_slow = device.rules.is_desktop && inner > 1 && extent > 4 * kQuickChunk &&
                       totals / kSlice * kTeamGroup < busy_invocations(device) / 8;
  return divide_up(extent, is_slow ? kQuickChunk : kLongestChunk);
}

// Totals between passes are neither rounded nor narrowed.
Array& reduce_run(Pipeline& pipeline, Array& source, int64_t extent, int64_t inner,
                  const Reducer& reducer) {
  const DeviceInfo& device = pipeline.device.info();
  const int64_t chunks = count_chunks(device, source.count / extent, extent, inner);
  const int64_t chunk = round_up(divide_up(extent, chunks), kSlice);
  const int64_t steps = inner == 1 ? chunk / kSlice : std::min(chunk, extent);
  Array& totals =
      pipeline.make_array({source.encoding.is_real() ? DataType::kFloat32 : DataType::kInt32},
                          source.count / extent * chunks);
  Kernel& kernel =
      pipeline.add_kernel(inner == 1 ? "reduce rows" : "reduce columns", kCompact<kReduce>, totals);
  kernel.write_each_slice(inner);
  kernel.form_teams((inner == 1 ? row_team_size : team_size)(device, kernel.jobs, steps),
                    /*is_interleaved=*/inner > 1, 1);
  kernel.iterations = steps / kernel.team + kernel.team + 2;
  kernel.keeps_float32 = true;
  kernel.read("source", source, (inner == 1 ? extent : inner) % kSlice == 0,
              std::min(chunk, extent) * std::min<int64_t>(inner, kSlice));
  kernel.define("IS_LAST_AXIS", inner == 1);
  kernel.define("INITIAL", reducer.initial);
  kernel.define("COMBINE", reducer.combine);
  kernel.set({{"extent", extent}, {"chunk", chunk}, {"chunks", chunks}});
  return chunks == 1 ? totals : reduce_run(pipeline, totals, chunks, inner, reducer);
}

template <const Reducer& TheReducer>
Status emit_reduction(const Site& site) {
  TWITE_REFUSE_UNLESS(site.input(0).count > 0, "an input is empty");
  TWITE_ASSIGN(const uint32_t axes, reduced_axes(site.node.input(1), site.input_shape(0).rank()));
  reduce(site, axes, TheReducer);
  return {};
}

// A NaN wins only in a line that holds nothing else.
Status emit_search(const Site& site) {
  const Shape& shape = site.input_shape(0);
  TWITE_ASSIGN(const int axis, resolve_axis(site.node.input(1).integer_at(0), shape.rank()));
  const int64_t inner = shape.count(axis + 1, shape.rank());
  const bool is_real = site.input(0).encoding.is_real();
  Kernel& kernel = site.pipeline.add_kernel("search", kCompact<kSearch>, site.output());
  kernel.jobs = site.output().count;
  kernel.form_teams(team_size(site.pipeline.device.info(), kernel.jobs, shape[axis]),
                    /*is_interleaved=*/inner > 1, 1);
  kernel.iterations = shape[axis] / kernel.team + kernel.team + 2;
  kernel.read("source", site.input(0), false, shape[axis] + kernel.team - 1);
  kernel.define("ELEMENT", is_real ? "float" : "int");
  kernel.define("IS_AHEAD(a, b)", site.line.formula);
  kernel.define("BEATS(a, b)",
                is_real ? "(!is_nan(a) && (is_nan(b) || IS_AHEAD(a, b)))" : "IS_AHEAD(a, b)");
  kernel.set({{"extent", shape[axis]}, {"inner", inner}});
  return {};
}

constexpr Reducer kRealSum = {"0.0f", "a + b"};
constexpr Reducer kRealProduct = {"1.0f", "a * b"};
constexpr Reducer kRealMaximum = {"-infinity()", kLarger};
constexpr Reducer kRealMinimum = {"infinity()", kSmaller};
constexpr Reducer kIntegerSum = {"0", kWrappingSum};
constexpr Reducer kIntegerProduct = {"1", kWrappingProduct};
constexpr Reducer kIntegerMaximum = {"int(0x80000000u)", "max(a, b)"};
constexpr Reducer kIntegerMinimum = {"0x7fffffff", "min(a, b)"};

// There is no int32 MEAN, whose sum needs 64 bits.
constexpr Lowering kReductionTable[] = {
    {OpCode::kMean, kRealTypes, emit_reduction<kAverage>},
    {OpCode::kSum, kRealTypes, emit_reduction<kRealSum>},
    {OpCode::kSum, DataType::kInt32, emit_reduction<kIntegerSum>},
    {OpCode::kReduceProd, DataType::kFloat32, emit_reduction<kRealProduct>},
    {OpCode::kReduceProd, DataType::kInt32, emit_reduction<kIntegerProduct>},
    {OpCode::kReduceMax, kRealTypes, emit_reduction<kRealMaximum>},
    {OpCode::kReduceMax, {DataType::kInt32, DataType::kBool}, emit_reduction<kIntegerMaximum>},
    {OpCode::kReduceMin, kRealTypes, emit_reduction<kRealMinimum>},
    {OpCode::kReduceMin, {DataType::kInt32, DataType::kBool}, emit_reduction<kIntegerMinimum>},
    {OpCode::kReduceAny, DataType::kBool, emit_reduction<kIntegerMaximum>},
    {OpCode::kReduceAll, DataType::kBool, emit_reduction<kIntegerMinimum>},
    {.code = OpCode::kArgMax,
     .types = kDeviceTypes,
     .emit = emit_search,
     .formula = "(a > b)",
     .takes_plain_integers = true},
    {.code = OpCode::kArgMin,
     .types = kDeviceTypes,
     .emit = emit_search,
     .formula = "(a < b)",
     .takes_plain_integers = true},
};

}  // namespace

void reduce(const Site& site, uint32_t axes, const Reducer& reducer) {
  const Shape& shape = site.input_shape(0);
  Pipeline& pipeline = site.pipeline;
  Array* totals = &site.input(0);
  int64_t inner = 1;
  int64_t extent = 1;
  for (int axis = shape.rank() - 1; axis >= -1; --axis) {
    if (axis >= 0 && ((axes >> axis & 1) != 0 || shape[axis] == 1)) {
      extent *= shape[axis];
      continue;
    }
    if (extent > 1) totals = &reduce_run(pipeline, *totals, extent, inner, reducer);
    extent = 1;
    if (axis >= 0) inner *= shape[axis];
  }
  Stage last = {"a", {whole(*totals)}, &site.output()};
  if (reducer.averages) {
    const int64_t count = site.input(0).count / totals->count;
    last.formula = "a / b";
    last.operands.push_back(whole(pipeline.real(static_cast<float>(count))));
  }
  pipeline.apply(std::move(last));
}

extern const LoweringFamily kReductionLowerings = selected<kReductionTable>();

}  // namespace twite::internal::gpu
