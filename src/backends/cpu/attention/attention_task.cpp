#include "backends/cpu/attention/attention_task.h"

#include <algorithm>

#include "backends/cpu/attention/kernels/attention.h"
#include "backends/cpu/attention/kernels/visibility.h"
#include "backends/cpu/layout/transposition.h"
#include "ops/operator.h"

namespace twite::internal::cpu {
namespace {

using patterns::Attention;

// Rows with other heads' between them fall into few of a cache's sets, and come from L2 unforeseen.
// From about this many queries and keys, it pays to put them side by side first.
constexpr int64_t kQueriesToGather = 128;
constexpr int64_t kKeysToGather = 320;

// With no more keys, even a few queries are quicker with a lane each.
constexpr int64_t kMostKeysForLanes = 128;

bool is_spread(const auto& matrix, int64_t size) {
  return matrix.column_step == 1 && matrix.row_step > size;
}

void gather(HeadMatrix& matrix, int64_t size, KeyRange rows, float* room) {
  if (!is_spread(matrix, size)) return;
  for (int64_t row = rows.first; row < rows.end; ++row)
    std::copy_n(matrix.data + row * matrix.row_step, size, room + row * size);
  matrix = {room, size, 1};
}

// The kernel holds scores with a row for each key. A small constant, such as a window's bias, is
// turned that way once and not for every head. Any other mask leaves `transposed` empty.
Status transpose_mask(Buffer& transposed, const Attention& problem, const Attention::Mask& mask,
                      const Value& source) {
  constexpr size_t kMostBytes = 1 << 20;
  const int64_t queries = problem.query_count;
  const int64_t keys = problem.key_count;
  bool suits = !mask.fill && source.decl->is_plain_constant() && source.bytes <= kMostBytes &&
               mask.rows == patterns::Walk(queries, keys) && mask.offset % (queries * keys) == 0 &&
               source.count() % (queries * keys) == 0;
  for (const patterns::Stride& loop : mask.batches.strides())
    suits = suits && loop.step % (queries * keys) == 0;
  if (!suits) return {};
  // Lanes past the last query read on.
  TWITE_TRY(transposed.reserve(source.bytes + Buffer::kAlignment));
  for (size_t at = 0; at < source.bytes; at += bytes_of_floats(queries * keys)) {
    transpose({transposed.data() + at, 4 * queries}, {source.data + at, 4 * keys}, queries, keys,
              sizeof(float));
  }
  return {};
}

// A unit of work is one of the batch, which is a head or a group of them, and a part of the
// queries.
class AttentionWork {
 public:
  AttentionWork(Isa isa, Attention problem, bool reads_cache, int threads)
      : isa_(isa), problem_(std::move(problem)), reads_cache_(reads_cache) {
    const int64_t queries = problem_.query_count;
    for (const Attention::Mask& mask : problem_.masks) {
      std::vector<int64_t>& offsets = mask_rows_.emplace_back(queries);
      for (int64_t row = 0; row < queries; ++row) offsets[row] = mask.rows.offset_of(row);
      has_own_masks_ |= problem_.batches > 1 && mask.batches.offset_of(1) != 0;
      // A milder fill, such as Keras's -10^9, hides a key only from scores that are known to be
      // tame.
      if (mask.fill.value_or(kHiddenScore) <= kHiddenScore) continue;
      reads_cache_ = false;
      largest_tame_score_ = *mask.fill / -2;
    }
    const IsaTraits traits = traits_of(isa);
    const int64_t left_over = queries % traits.lanes;
    few_from_ = queries <= kFewQueries && problem_.key_count > kMostKeysForLanes
                    ? 0
                    : queries - (4 * left_over <= traits.lanes ? left_over : 0);
    // Threads split the queries, as they do the rows of the layers on either side, so that a row's
    // data stays on one core.
    if (threads > 1) {
      const int64_t wanted = round_up(divide_up<int64_t>(4 * threads, problem_.batches), threads);
      parts_ = std::clamp<int64_t>(queries / most_queries_at_once(traits), 1, wanted);
    }
    gathered_at_ = attention_scratch(traits, problem_.key_size, problem_.value_size);
    gathers_ = queries / parts_ >= kQueriesToGather && problem_.key_count >= kKeysToGather &&
               (is_spread(problem_.keys, problem_.key_size) ||
                is_spread(problem_.values, problem_.value_size));
    const int64_t gathered =
        gathers_ ? problem_.key_count * (problem_.key_size + problem_.value_size) : 0;
    masks_at_ = round_up(bytes_of_floats(gathered_at_ + gathered), alignof(ScoreMask));
    ranges_at_ = masks_at_ + (problem_.masks.size() + 1) * sizeof(ScoreMask);
  }

  Status transpose_masks(std::span<const Value> values) {
    for (const Attention::Mask& mask : problem_.masks) {
      Buffer& transposed = transposed_masks_.emplace_back();
      if (!may_skip() && few_from_ > 0)
        TWITE_TRY(transpose_mask(transposed, problem_, mask, values[mask.source]));
    }
    return {};
  }

  Workload load() const {
    const double products =
        static_cast<double>(problem_.batches * problem_.query_count * problem_.key_count) *
        static_cast<double>(problem_.key_size + problem_.value_size);
    const uint64_t ranges = may_skip() ? problem_.query_count : 0;
    return {.units = parts_ * problem_.batches,
            .cycles = products / 16,
            .scratch_each = ranges_at_ + ranges * sizeof(KeyRange),
            .multiply_adds = static_cast<int64_t>(std::min(products, 1e18))};
  }

  void operator()(std::span<Value> values, const Share& share) const {
    Visibility visibility = {.all = {0, problem_.key_count},
                             .each = reinterpret_cast<KeyRange*>(share.scratch + ranges_at_)};
    for (int64_t unit = share.first; unit < share.end; ++unit) {
      AttentionJob job = job_for(values, unit % problem_.batches, share.scratch);
      if (may_skip() && job.masks->data != visibility.mask) survey(*job.masks, visibility);
      job.seen = reads_cache_ ? visibility.all : KeyRange{0, problem_.key_count};
      if (gathers_) {
        float* const room = job.scratch + gathered_at_;
        gather(job.keys, job.key_size, job.seen, room);
        gather(job.values, job.value_size, job.seen, room + problem_.key_count * job.key_size);
      }
      const int64_t part = unit / problem_.batches;
      const int64_t first = start_of(part);
      const int64_t end = start_of(part + 1);
      if (visibility.varies && first < end &&
          TWITE_KERNEL(isa_, is_tame)(job, first, end, largest_tame_score_))
        job.seen_by_each = visibility.each;
      if (visibility.is_idle_within) job.unmasked = visibility.each;
      TWITE_KERNEL(isa_, attend)(job, first, end);
      if (part + 1 == parts_ && few_from_ < problem_.query_count)
        TWITE_KERNEL(isa_, attend_few)(job, few_from_, problem_.query_count);
    }
  }

 private:
  // Most heads have the mask of the one before.
  struct Visibility {
    const void* mask = nullptr;
    KeyRange all;
    KeyRange* each;
    bool varies = false;
    bool is_idle_within = false;
  };

  // A second mask could hide all that the first one shows, and then every key counts.
  bool may_skip() const {
    // To look through a window's own mask takes longer than skipping could save.
    constexpr int64_t kMostKeysInAWindow = 64;
    const bool repays = reads_cache_ || !has_own_masks_ || problem_.key_count > kMostKeysInAWindow;
    return problem_.masks.size() == 1 && repays &&
           largest_tame_score_ * problem_.beta >= kWeightlessGap;
  }

  void survey(const ScoreMask& mask, Visibility& visibility) const {
    visibility.mask = mask.data;
    visibility.all = TWITE_KERNEL(isa_, find_visible)(mask, problem_.query_count,
                                                      problem_.key_count, visibility.each);
    visibility.is_idle_within =
        TWITE_KERNEL(isa_, is_idle_within)(mask, few_from_, visibility.each);
    const int64_t read =
        reads_cache_ ? visibility.all.end - visibility.all.first : problem_.key_count;
    visibility.varies = std::any_of(visibility.each, visibility.each + few_from_,
                                    [&](KeyRange own) { return own.end - own.first < read; });
  }

  int64_t start_of(int64_t part) const {
    const int lanes = traits_of(isa_).lanes;
    return std::min(divide_up(few_from_, lanes) * part / parts_ * lanes, few_from_);
  }

  AttentionJob job_for(std::span<Value> values, int64_t batch, std::byte* scratch) const {
    const auto head_of = [&](const patterns::Matrices& matrices) {
      return HeadMatrix{data_of<float>(values[matrices.source]) + matrices.start_of(batch),
                        matrices.row_step, matrices.column_step};
    };
    auto* const masks = reinterpret_cast<ScoreMask*>(scratch + masks_at_);
    for (size_t i = 0; i < problem_.masks.size(); ++i) {
      const Attention::Mask& mask = problem_.masks[i];
      const Value& source = values[mask.source];
      const int64_t start = mask.offset + mask.batches.offset_of(batch);
      const float* const transposed = transposed_masks_[i].as<float>();
      masks[i] = {source.data + start * source.element_bytes(),
                  mask_rows_[i].data(),
                  mask.fill.has_value(),
                  mask.filled_where,
                  mask.fill.value_or(0),
                  transposed != nullptr ? transposed + start : nullptr,
                  problem_.query_count};
    }
    ScoreMask* const zeroing = problem_.zeroes_filled ? masks + problem_.masks.size() : nullptr;
    if (zeroing != nullptr) (*zeroing = zeroing[-1]).fill = 0;
    return {.queries = head_of(problem_.queries),
            .keys = head_of(problem_.keys),
            .values = head_of(problem_.values),
            .result = head_of(problem_.result),
            .key_size = problem_.key_size,
            .value_size = problem_.value_size,
            .scale = problem_.scale,
            .beta = problem_.beta,
            .masks = masks,
            .mask_count = static_cast<int>(problem_.masks.size()),
            .zeroing = zeroing,
            .scratch = reinterpret_cast<float*>(scratch)};
  }

  Isa isa_;
  Attention problem_;
  bool reads_cache_;
  float largest_tame_score_ = kLargestTameScore;
  std::vector<std::vector<int64_t>> mask_rows_;
  std::vector<Buffer> transposed_masks_;  // Empty for those that are not.
  bool has_own_masks_ = false;            // Each head has, as with a bias for relative positions.
  int64_t parts_ = 1;                     // Of the queries.
  int64_t few_from_;  // Queries from here on are too few to be worth a lane each.
  bool gathers_;
  int64_t gathered_at_;  // In floats, into a thread's scratch.
  size_t masks_at_;      // In bytes.
  size_t ranges_at_;
};

}  // namespace

bool is_cache(const Graph& graph, TensorId id, NodeId before) {
  constexpr NodeId kReach = 4096;
  for (NodeId at = before - 1; at >= std::max(before - kReach, 0); --at) {
    const Node& node = graph.nodes[at];
    if (std::find(node.outputs.begin(), node.outputs.end(), id) == node.outputs.end()) continue;
    if (node.code == OpCode::kUpdateKvCache || (node.op != nullptr && node.op->updates_first_input))
      return true;
    if (node.code != OpCode::kReshape && node.code != OpCode::kTranspose &&
        node.code != OpCode::kBroadcastTo) {
      return false;
    }
    id = node.inputs[0];
  }
  return false;
}

[[gnu::cold]] TaskResult make_attention_task(const PlanContext& context, Isa isa, Attention problem,
                                             bool reads_cache) {
  // A score is one chain of additions, whose roundings would add up in a longer one.
  constexpr int64_t kDeepestKey = 1 << 14;
  TWITE_REFUSE_UNLESS(
      problem.key_count > 0 && problem.key_size > 0 && problem.key_size <= kDeepestKey,
      "its keys are empty, or too long");
  AttentionWork work(isa, std::move(problem), reads_cache, context.threads);
  TWITE_TRY(work.transpose_masks(context.values));
  const Workload load = work.load();
  return make_task(context, load, std::move(work));
}

}  // namespace twite::internal::cpu
