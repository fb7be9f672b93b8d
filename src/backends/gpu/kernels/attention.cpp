// Attention with no scores in memory. attention_bodies.h has the kernels.
#include "passes/patterns/attention.h"

#include <algorithm>
#include <bit>

#include "backends/gpu/kernels/attention_bodies.h"
#include "backends/gpu/kernels/matrices.h"
#include "base/integers.h"

namespace twite::internal::gpu {
namespace {

constexpr int kKeys = 4;  // Of a member, in a block.
constexpr int kAttentionSlices = kKeys + 1;
constexpr int kQueries = 4;

struct MaskNames {
  const char* offset;
  WalkNames batches;
  WalkNames rows;
  const char* fill;
  const char* input;
  const char* macro;
};

constexpr MatrixNames kQueryNames = {
    "query_matrix", {"query_sizes", "query_steps"}, "queries", "QUERY(at, lanes, gap)"};
constexpr MatrixNames kKeyNames = {
    "key_matrix", {"key_sizes", "key_steps"}, "keys", "KEY(at, lanes, gap)"};
constexpr MatrixNames kValueNames = {
    "value_matrix", {"value_sizes", "value_steps"}, "values", "VALUE(at, lanes, gap)"};
constexpr MatrixNames kResultNames = {"result_matrix", {"result_sizes", "result_steps"}};
constexpr MaskNames kMaskNames[] = {{"mask_offset",
                                     {"mask_sizes", "mask_steps"},
                                     {"mask_row_sizes", "mask_row_steps"},
                                     "mask_fill",
                                     "mask",
                                     "MASKED(score, at)"},
                                    {"other_mask_offset",
                                     {"other_mask_sizes", "other_mask_steps"},
                                     {"other_mask_row_sizes", "other_mask_row_steps"},
                                     "other_mask_fill",
                                     "other_mask",
                                     "MASKED_AGAIN(score, at)"}};

// Defines a macro for the slice of a row whose elements are `gap` apart.
Status read_matrices(const Site& site, Kernel& kernel, const MatrixNames& names,
                     const patterns::Matrices& matrices, int64_t columns, double loads_of_a_job) {
  const bool is_aligned = are_aligned(matrices, columns);
  TWITE_ASSIGN(Array* const array, array_of(site, matrices.source));
  kernel.read(names.input, *array, is_aligned, loads_of_a_job);
  std::string lanes;
  for (int i = 0; i < kSlice; ++i) {
    append_item(lanes,
                concat({"lanes > ", i, " ? element_", names.input, "(at + ", i, " * gap) : 0.0f"}));
  }
  kernel.define(names.macro, (is_aligned ? concat({"load_", names.input, "(at, lanes)"})
                                         : concat({"make_float4(", lanes, ")"}))
                                 .c_str());
  return set_matrices(kernel, names, matrices);
}

Status read_mask(const Site& site, Kernel& kernel, const MaskNames& names,
                 const patterns::Attention::Mask& mask, bool zeroes, double loads_of_a_job) {
  TWITE_ASSIGN(Array* const array, array_of(site, mask.source));
  kernel.read(names.input, *array, false, loads_of_a_job);
  const std::string element = concat({"element_", names.input, "(at)"});
  const char* const comparison = mask.filled_where ? " != 0 ? " : " == 0 ? ";
  kernel.define(names.macro,
                (mask.fill ? concat({"(", element, comparison, names.fill, " : score)"})
                           : concat({"(score + ", element, ")"}))
                    .c_str());
  if (zeroes) {
    kernel.define("NEGATED(weight, at)",
                  concat({"(", element, comparison, "-weight : weight)"}).c_str());
  }
  kernel.set({{names.offset, mask.offset}, {names.fill, mask.fill.value_or(0)}});
  TWITE_TRY(set_walk(kernel, names.batches, mask.batches));
  return set_walk(kernel, names.rows, mask.rows);
}

// How the work is divided among invocations.
struct Division {
  Division(const patterns::Attention& problem, const DeviceInfo& device) {
    constexpr int64_t kMostRanges = 8;
    constexpr int64_t kShortestRange = 128;
    const int64_t slices = divide_up(problem.value_size, kSlice);
    crew = static_cast<int>(std::bit_ceil<uint32_t>(std::min<int64_t>(slices, kTeamGroup)));
    panels = divide_up(slices, crew);
    tiles = divide_up(problem.query_count, kQueries);
    jobs = problem.batches * tiles * panels;

    // A group is on one compute unit, so decoding would leave most of them idle.
    const int widest = widest_group(device, kAttentionSlices);
    const int64_t wanted = std::min({busy_invocations(device) / (4 * jobs * widest),
                                     problem.key_count / kShortestRange, kMostRanges});
    range_keys = round_up(divide_up(problem.key_count, std::max<int64_t>(wanted, 1)), kKeys);
    ranges = divide_up(problem.key_count, range_keys);
    jobs *= ranges;

    neighbours = tiles > 1 && crew < widest ? 2 : 1;
    team = crew;
    while (team * neighbours < widest && jobs * team < busy_invocations(device) &&
           2 * range_keys > int64_t{3} * kKeys * team)
      team *= 2;
  }

  int crew;        // It has a member for each slice of a result, or of a panel of a wide one.
  int team;        // More crews, if there are too few queries to fill the device.
  int neighbours;  // Teams whose members alternate, since their queries want the same keys.
  int64_t panels;
  int64_t tiles;
  int64_t range_keys;
  int64_t ranges;
  int64_t jobs;
};

// A cache may hold each column's values together, and then one load serves four keys.
Status read_values(const Site& site, Kernel& kernel, const patterns::Attention& problem,
                   double loads_of_a_job) {
  patterns::Matrices turned = problem.values;
  std::swap(turned.row_step, turned.column_step);
  const bool turns = are_aligned(turned, problem.key_count);
  kernel.define("TURNS_VALUES", turns);
  TWITE_TRY(
      read_matrices(site, kernel, kValueNames, problem.values, problem.value_size, loads_of_a_job));
  if (turns) kernel.inputs.back().is_aligned = true;
  return {};
}

Status add_scoring(const Site& site, Kernel& kernel, const patterns::Attention& problem,
                   const Division& division) {
  const auto [crew, team, neighbours, panels, tiles, range_keys, ranges, jobs] = division;
  const int64_t depth = problem.key_size;
  kernel.jobs = jobs;
  kernel.iterations =
      divide_up(range_keys, kKeys * team) * (divide_up(depth, kSlice) + 2 * crew + 8) + 6 * team +
      16;
  kernel.multiply_adds = static_cast<int64_t>(
      std::min(static_cast<double>(problem.batches * problem.query_count * problem.key_count) *
                   static_cast<double>(depth + problem.value_size),
               1e18));
  kernel.form_teams(team, /*is_interleaved=*/neighbours > 1, kAttentionSlices, neighbours);
  kernel.define("HAS_RANGES", ranges > 1);
  kernel.define("MASKS", static_cast<int>(problem.masks.size()));
  kernel.define("STEPS", depth % (2 * kSlice) == 0 ? 2 : 1);
  kernel.define("ACROSS(lane)", "make_float4(y[0].lane, y[1].lane, y[2].lane, y[3].lane)");
  kernel.define("OF_QUERY(all)", "(q == 0 ? all.x : q == 1 ? all.y : q == 2 ? all.z : all.w)");
  kernel.define("ALL_MASKED(MASK, of, rows, at)",
                "make_float4(MASK(of.x, rows[0] + at), MASK(of.y, rows[1] + at), "
                "MASK(of.z, rows[2] + at), MASK(of.w, rows[3] + at))");
  kernel.set({{"tiles", tiles},
              {"panels", panels},
              {"crew", crew},
              {"range_keys", range_keys},
              {"key_count", problem.key_count},
              {"depth", depth},
              {"scale", problem.scale}});
  const auto scored = static_cast<double>(range_keys);
  TWITE_TRY(read_matrices(site, kernel, kQueryNames, problem.queries, depth,
                          kQueries * scored / kKeys * depth));
  TWITE_TRY(read_matrices(site, kernel, kKeyNames, problem.keys, depth, scored * depth));
  TWITE_TRY(read_values(site, kernel, problem, scored * problem.value_size / panels));
  const size_t zeroing = problem.zeroes_filled ? problem.masks.size() : 0;
  kernel.define("ZEROING_MASK", static_cast<int>(zeroing));
  for (size_t i = 0; i < problem.masks.size(); ++i) {
    TWITE_TRY(read_mask(site, kernel, kMaskNames[i], problem.masks[i], i + 1 == zeroing,
                        kQueries * scored));
  }
  return {};
}

Status emit_attention(const Site& site) {
  const Composite& composite = *site.composite;
  const auto problem =
      patterns::Attention::of({site.graph, composite, site.values}, composite.node.outputs[0]);
  TWITE_REFUSE_UNLESS(problem && problem->masks.size() <= std::size(kMaskNames), kMisfit);
  const int64_t keys = problem->key_count;
  const int64_t depth = problem->key_size;
  const int64_t columns = problem->value_size;
  TWITE_REFUSE_UNLESS(keys > 0 && depth > 0 && std::max({keys, depth, columns}) <= kMostElements,
                      kMisfit);

  const Division division(*problem, site.pipeline.device.info());
  const int64_t rows = problem->batches * problem->query_count;
  const int64_t width = round_up(columns, kSlice) + kSlice;
  const auto add_kernel = [&](std::string_view body, Array* partial,
                              int64_t row_length) -> Kernel& {
    Kernel& kernel = site.add_kernel("attention", body, partial);
    kernel.write_rows(row_length, row_length);
    kernel.set({{"query_count", problem->query_count},
                {"columns", columns},
                {"ranges", division.ranges},
                {"width", width},
                {"beta", problem->beta}});
    return kernel;
  };
  if (division.ranges == 1) {
    Kernel& kernel = add_kernel(kCompact<kAttention>, nullptr, columns);
    TWITE_TRY(add_scoring(site, kernel, *problem, division));
    return set_matrices(kernel, kResultNames, problem->result);
  }
  Array& shares = site.pipeline.make_array({}, rows * division.ranges * width);
  Kernel& scoring = add_kernel(kCompact<kAttention>, &shares, width);
  scoring.keeps_float32 = true;
  TWITE_TRY(add_scoring(site, scoring, *problem, division));
  Kernel& merging = add_kernel(kCompact<kMergeRanges>, nullptr, columns);
  merging.jobs = rows * divide_up(columns, kSlice);
  merging.iterations = division.ranges;
  merging.read("shares", shares, true, 2.0 * kSlice * division.ranges);
  return set_matrices(merging, kResultNames, problem->result);
}

constexpr Lowering kAttentionTable[] = {{OpCode::kAttention, DataType::kFloat32, emit_attention}};

}  // namespace

extern const LoweringFamily kAttentionLowerings = selected<kAttentionTable>();

}  // namespace twite::internal::gpu
