// ARG_MAX, ARG_MIN, TOPK_V2 and the post-processing of detections.
#include "backends/cpu/reduce/kernels/search.h"

#include <algorithm>
#include <functional>
#include <limits>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/variant.h"
#include "backends/shared/detector.h"
#include "backends/shared/short_copies.h"
#include "backends/shared/strided_copy.h"
#include "base/bit_cast.h"
#include "ops/checks.h"

namespace twite::internal::cpu {
namespace {

using SearchKernel = void (*)(const SearchJob&);

// A key and an index in one number, which is larger for the first of equal keys.
int64_t make_entry(int32_t key, int64_t index) {
  return (int64_t{key} << 32) + (INT32_MAX - index);
}
int32_t key_of(int64_t entry) { return static_cast<int32_t>(entry >> 32); }
int32_t index_of(int64_t entry) { return INT32_MAX - static_cast<int32_t>(entry); }

class SearchStep : public Step {
 public:
  SearchStep(Isa isa, const Node& node, DataType type)
      : node_(node), key_columns_(TWITE_KERNEL(isa, search_columns, int32_t)) {
    if (type == DataType::kFloat32) {
      take_kernels<float>(isa);
    } else if (type == DataType::kInt32) {
      take_kernels<int32_t>(isa);
    } else if (build_has(DataType::kInt16) && type == DataType::kInt16) {
      take_kernels<int16_t>(isa);
    } else {
      take_kernels<uint8_t>(isa);
    }
    flip_ = type == DataType::kInt8 ? 128 : 0;
    if (node.code == OpCode::kArgMin) flip_ ^= type == DataType::kFloat32 ? INT32_MIN : -1;
  }

 protected:
  // A search from an element of a tensor on.
  SearchJob job_from(const Value& value, int64_t first) const {
    return {.values = plain_elements(value).from(first).data,
            .readable = value.count() - first,
            .flip = flip_};
  }

  // Entries for the `wanted` largest keys and some others, in no order. Laid out in twice that many
  // columns, the keys have `wanted` column maxima at or above the median one, and few other keys
  // are.
  std::span<int64_t> shortlist(std::span<const int32_t> keys, int64_t wanted, int32_t* maxima,
                               int64_t* entries) const {
    const int64_t columns = 2 * wanted;
    const int64_t rows = std::ssize(keys) / columns;
    int32_t cut = INT32_MIN;
    if (rows > 1) {
      key_columns_({keys.data(), std::ssize(keys), columns, rows, columns, 0, maxima});
      std::nth_element(maxima, maxima + wanted, maxima + columns);
      cut = maxima[wanted];
    }
    size_t count = 0;
    constexpr int kBlock = 16;
    for (int64_t first = 0; first < std::ssize(keys); first += kBlock) {
      const int64_t end = std::min<int64_t>(first + kBlock, std::ssize(keys));
      // Most blocks have none, which the compiler finds with vectors.
      if (end == first + kBlock) {
        int32_t below = 0;
        for (int i = 0; i < kBlock; ++i) below += keys[first + i] < cut ? 1 : 0;
        if (below == kBlock) continue;
      }
      for (int64_t i = first; i < end; ++i) {
        if (keys[i] >= cut) entries[count++] = make_entry(keys[i], i);
      }
    }
    return {entries, count};
  }

  const Node& node_;
  SearchKernel rows_ = nullptr;
  SearchKernel columns_ = nullptr;
  int32_t flip_ = 0;

 private:
  template <class T>
  void take_kernels(Isa isa) {
    rows_ = TWITE_KERNEL(isa, search_rows, T);
    columns_ = TWITE_KERNEL(isa, search_columns, T);
  }

  SearchKernel key_columns_;
};

// Scratch for the shortlist of this many keys.
struct Ranking {
  explicit Ranking(int64_t count)
      : keys(layout.add<int32_t>(count)),
        maxima(layout.add<int32_t>(count / 2)),
        entries(layout.add<int64_t>(count)) {}

  ScratchLayout layout;
  ScratchLayout::Part<int32_t> keys;
  ScratchLayout::Part<int32_t> maxima;
  ScratchLayout::Part<int64_t> entries;
};

class ArgExtremeStep final : public SearchStep {
 public:
  static constexpr const char* kName = "search";
  using SearchStep::SearchStep;

  TaskResult plan(const PlanContext& context) const override {
    const Shape& shape = context.values[inputs[0]].shape;
    if (shape.count() == 0) return make_idle_task(context);
    TWITE_ASSIGN(const int axis,
                 resolve_axis(context.values[inputs[1]].integer_at(0), shape.rank()));
    const int64_t length = shape[axis];
    const int64_t inner = shape.count(axis + 1, shape.rank());
    return make_task(context, {shape.count() / length, static_cast<double>(shape.count()) / 4},
                     [=, this](std::span<Value> values, const Share& share) {
                       for (int64_t line = share.first; line < share.end;) {
                         line += search(values, length, inner, line, share.end - line);
                       }
                     });
  }

 private:
  // Takes some of `most` lines, and says how many.
  int64_t search(std::span<Value> values, int64_t length, int64_t inner, int64_t line,
                 int64_t most) const {
    constexpr int64_t kLines = 256;
    int32_t keys[kLines];
    int32_t places[kLines];
    SearchJob job = job_from(values[inputs[0]], line / inner * inner * length + line % inner);
    job.lines = std::min({kLines, most, inner == 1 ? most : inner - line % inner});
    job.length = length;
    job.stride = inner == 1 ? length : inner;
    job.keys = keys;
    job.places = places;
    (inner == 1 ? rows_ : columns_)(job);
    const Value& output = values[outputs[0]];
    if (output.type() == DataType::kInt32) {
      std::copy_n(places, job.lines, data_of<int32_t>(output) + line);
    } else {
      std::copy_n(places, job.lines, data_of<int64_t>(output) + line);
    }
    return job.lines;
  }
};

class TopStep final : public SearchStep {
 public:
  static constexpr const char* kName = "top k";
  using SearchStep::SearchStep;

  TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    const int64_t length = input.shape.last();
    const int64_t together = divide_up<int64_t>(256, length);
    const Ranking ranking(together * length);
    const Workload load = {input.count() / length, 2 * static_cast<double>(input.count()),
                           ranking.layout.bytes()};
    return make_task(context, load, [=, this](std::span<Value> values, const Share& share) {
      for (int64_t row = share.first; row < share.end; row += together)
        rank_rows(ranking, values, row, std::min(together, share.end - row), share.scratch);
    });
  }

 private:
  void rank_rows(const Ranking& ranking, std::span<Value> values, int64_t first, int64_t rows,
                 std::byte* scratch) const {
    const Value& input = values[inputs[0]];
    const int32_t length = input.shape.last();
    const int32_t wanted = values[outputs[0]].shape.last();
    SearchJob job = job_from(input, first * length);
    job.lines = rows * length;
    job.length = 1;
    job.keys = ranking.keys.in(scratch);
    columns_(job);
    int64_t* const entries = ranking.entries.in(scratch);
    const Elements source = plain_elements(input).from(first * length);
    const Elements tops = plain_elements(values[outputs[0]]).from(first * wanted);
    const Elements indices = plain_elements(values[outputs[1]]).from(first * wanted);
    for (int64_t row = 0; row < rows; ++row) {
      rank({job.keys + row * length, static_cast<size_t>(length)}, wanted,
           ranking.maxima.in(scratch), entries);
      with_copy_of(source.width, [&](auto copy) {
        for (int32_t i = 0; i < wanted; ++i) {
          copy(tops.from(row * wanted + i).data,
               source.from(row * length + index_of(entries[i])).data);
          indices.set_integer(row * wanted + i, index_of(entries[i]));
        }
      });
    }
  }

  // Puts the entries of the `wanted` largest keys first, in order.
  void rank(std::span<const int32_t> keys, int32_t wanted, int32_t* maxima,
            int64_t* entries) const {
    if (std::ssize(keys) > kLongestCounted) {
      const size_t count = shortlist(keys, wanted, maxima, entries).size();
      std::nth_element(entries, entries + wanted - 1, entries + count, std::greater());
      return std::sort(entries, entries + wanted, std::greater());
    }
    for (int32_t i = 0; i < std::ssize(keys); ++i) {
      int32_t place = 0;
      for (int32_t j = 0; j < std::ssize(keys); ++j)
        place += make_entry(keys[j], j) > make_entry(keys[i], i);
      entries[place] = make_entry(keys[i], i);
    }
  }

  // In a row no longer than this, an element's place is found by counting those before it.
  static constexpr int32_t kLongestCounted = 8;
};

// Suppression seldom looks past the best few anchors, so it is first tried on a shortlist.
class DetectionStep final : public SearchStep {
 public:
  static constexpr const char* kName = "detections";
  using SearchStep::SearchStep;

  TaskResult plan(const PlanContext& context) const override {
    const int32_t anchors = context.values[inputs[1]].shape[1];
    Ranking ranking(anchors);
    const auto candidates = ranking.layout.add<BoxCandidate>(anchors);
    return make_direct_task(
        [=, this](const RunContext& now) {
          return detect(now, ranking, candidates.in(now.scratch));
        },
        ranking.layout.bytes());
  }

 private:
  float score_of(const Value& scores, int32_t key) const {
    if (scores.type() != DataType::kFloat32) {
      const Quantization& quantization = scores.quantization();
      return quantization.scale() *
             static_cast<float>(int64_t{key} - flip_ - quantization.zero_point());
    }
    if (key == INT32_MIN) return -std::numeric_limits<float>::infinity();
    return key < 0 ? -bit_cast<float>(-key) : bit_cast<float>(key);
  }

  Status detect(const RunContext& context, const Ranking& ranking, BoxCandidate* candidates) const {
    const Call call({node_, context.values}, context.workspace, context.node_states[nodes[0]]);
    const Detector detector(call);
    const DetectionAttributes& attributes = detector.attributes();
    const Value& scores = call.input(1);
    if (scores.count() == 0) return {};
    const std::span keys(ranking.keys.in(context.scratch), detector.anchors());
    share_out(context.pool, detector.anchors(), static_cast<double>(scores.count()) / 4,
              [&](int64_t first, int64_t end, int /*thread*/) {
                SearchJob job = job_from(scores, detector.first_score(first));
                job.lines = end - first;
                job.length = attributes.classes;
                job.stride = scores.shape.last();
                job.keys = &keys[first];
                rows_(job);
              });

    for (int64_t wanted = 8 * int64_t{attributes.max_detections} + 16;; wanted *= 8) {
      size_t count = 0;
      const std::span<int64_t> entries = shortlist(keys, wanted, ranking.maxima.in(context.scratch),
                                                   ranking.entries.in(context.scratch));
      for (const int64_t entry : entries) {
        const float score = score_of(scores, key_of(entry));
        if (score >= attributes.score_threshold) candidates[count++] = {score, index_of(entry)};
      }
      context.workspace.release_all();
      TWITE_ASSIGN(const int64_t found, detector.detect_across_classes({candidates, count}));
      // If any on the list is below the threshold, so is every anchor that is not on it.
      const bool has_more = count == entries.size() && count < keys.size();
      if (found == attributes.max_detections || !has_more) return {};
    }
  }
};

template <class Kind, int Searched = 0>
StepResult build_search(Builder& builder, const Node& node) {
  const DataType type = builder.graph.input_of(node, Searched).type;
  auto step = std::make_unique<Kind>(builder.isa, node, type);
  builder.take(*step, node);
  step->inputs = node.inputs;
  step->kernel = builder.kernel_name(type, Kind::kName);
  return step;
}

Status accepts_detection(const Graph& /*graph*/, const Node& node) {
  TWITE_REFUSE_UNLESS(!node.attributes_as<DetectionAttributes>().suppresses_by_class,
                      "it suppresses each class by itself");
  return {};
}

constexpr TypeSet kSearchedTypes = {DataType::kFloat32, DataType::kInt32, kQuantizedTypes};

constexpr KernelVariant kSearchTable[] = {
    {"search", OpCode::kArgMax, kSearchedTypes, nullptr, build_search<ArgExtremeStep>},
    {"search", OpCode::kArgMin, kSearchedTypes, nullptr, build_search<ArgExtremeStep>},
    {"top k", OpCode::kTopKV2, kSearchedTypes, nullptr, build_search<TopStep>},
    {"detection",
     OpCode::kDetectionPostProcess,
     {DataType::kFloat32, kByteTypes},
     accepts_detection,
     build_search<DetectionStep, 1>},
};

}  // namespace

extern const VariantFamily kSearchVariants = selected<kSearchTable>();

}  // namespace twite::internal::cpu
