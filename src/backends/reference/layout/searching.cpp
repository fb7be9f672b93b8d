// Elements of every type are compared through one int64 key, so that there is one sort.
#include <algorithm>
#include <cmath>

#include "backends/reference/layout/movement.h"
#include "base/bit_cast.h"
#include "ops/checks.h"

namespace twite::internal::reference {
namespace {

constexpr TypeSet kOrderedTypes = {DataType::kFloat32, kQuantizedTypes,   kIndexTypes,
                                   DataType::kUint16,  DataType::kUint32, DataType::kBool};

constexpr int64_t kNanKey = INT64_MIN;

// Keys are in the order of their elements. Both zeros have key 0, and a NaN is below every number.
int64_t key_at(const Value& value, int64_t index) {
  if (value.type() != DataType::kFloat32) return value.integer_at(index);
  const float real = value.elements<float>()[index];
  const int64_t magnitude = bit_cast<int32_t>(std::fabs(real));
  if (std::isnan(real)) return kNanKey;
  return real < 0 ? -magnitude : magnitude;
}

struct Entry {
  int64_t key;
  int64_t index;
};

// Puts the `count` largest of a row's elements first, in order. Equal ones keep theirs.
void rank_row(const Value& value, int64_t first, std::span<Entry> entries, int64_t count) {
  int64_t index = 0;
  for (Entry& entry : entries) {
    entry = {key_at(value, first + index), index};
    ++index;
  }
  std::partial_sort(entries.begin(), entries.begin() + count, entries.end(), [](Entry a, Entry b) {
    return a.key != b.key ? a.key > b.key : a.index < b.index;
  });
}

Status where(const Call& call) {
  const Value& condition = call.input(0);
  const int64_t count = condition.count();
  const int64_t zero =
      kQuantizedTypes.contains(condition.type()) ? condition.quantization().zero_point() : 0;
  const bool is_bool = condition.type() == DataType::kBool;
  const auto is_true = [&](int64_t i) {
    return is_bool ? condition.data[i] != std::byte{0} : key_at(condition, i) != zero;
  };
  int64_t found = 0;
  for (int64_t i = 0; i < count; ++i) found += is_true(i) ? 1 : 0;
  TWITE_TRY(call.output().allocate({found, condition.rank()}));

  // Each place is written, and kept if it is true, so that there is no branch to mispredict.
  const auto list = [&]<class Index>(Index* next) {
    const int rank = condition.rank();
    const Index* const end = next + found * rank;
    if (next == end) return;
    const Shape rows(condition.shape.sizes().first(rank - 1));
    const int64_t length = condition.shape.last();
    Position row = {};
    for (int64_t first = 0; next != end; first += length, advance(row, rows)) {
      Index* listed = next;
      for (int64_t i = 0; i < length && next != end; ++i) {
        next[rank - 1] = static_cast<Index>(i);
        next += is_true(first + i) ? rank : 0;
      }
      for (; listed != next; listed += rank) {
        for (int axis = 0; axis < rank - 1; ++axis) listed[axis] = static_cast<Index>(row[axis]);
      }
    }
  };
  if (call.output().type() == DataType::kInt32) {
    list(call.output().mutable_elements<int32_t>().data());
  } else {
    list(call.output().mutable_elements<int64_t>().data());
  }
  return {};
}

// The distinct values come in the order they first appear. A NaN equals nothing.
Status unique(const Call& call) {
  const Value& input = call.input(0);
  TWITE_TRY(expect_rank(input, 1, "input"));
  const int64_t count = input.count();
  TWITE_ASSIGN(const std::span<Entry> entries, call.scratch<Entry>(count));
  TWITE_ASSIGN(const std::span<int64_t> first_equal, call.scratch<int64_t>(count));
  rank_row(input, 0, entries, count);
  int64_t distinct = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto [key, index] = entries[i];
    const bool is_nan = input.type() == DataType::kFloat32 && key == kNanKey;
    const bool repeats = i > 0 && key == entries[i - 1].key && !is_nan;
    first_equal[index] = repeats ? first_equal[entries[i - 1].index] : index;
    distinct += repeats ? 0 : 1;
  }

  Value& values = call.output(0);
  Value& places = call.output(1);
  TWITE_TRY(values.allocate({distinct}));
  TWITE_TRY(places.allocate({count}));
  for (int64_t i = 0, next = 0; i < count; ++i) {
    const bool is_new = first_equal[i] == i;
    if (is_new) copy_elements(plain_elements(input).from(i), plain_elements(values).from(next), 1);
    plain_elements(places).set_integer(i, is_new ? next++ : places.integer_at(first_equal[i]));
  }
  return {};
}

Status top_k(const Movement& call) {
  const int64_t depth = call.input(0).shape.last();
  const int64_t k = call.output().shape.last();
  const int64_t rows = call.output().count() / k;
  TWITE_ASSIGN(const std::span<Entry> entries, call.scratch<Entry>(depth));
  for (int64_t row = 0; row < rows; ++row) {
    rank_row(call.input(0), row * depth, entries, k);
    for (int64_t i = 0; i < k; ++i) {
      const int64_t index = entries[i].index;
      copy_elements(call.source().from(row * depth + index), call.target(0).from(row * k + i), 1);
      call.target(1).set_integer(row * k + i, index);
    }
  }
  return {};
}

constexpr Kernel kSearchingTable[] = {
    {OpCode::kWhere, kOrderedTypes, where},
    {OpCode::kUnique, kOrderedTypes, unique},
    moving<top_k>(OpCode::kTopKV2, kOrderedTypes),
};

}  // namespace

extern const KernelFamily kSearchingKernels = selected<kSearchingTable>();

}  // namespace twite::internal::reference
