#include "backends/reference/math/lanes.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "backends/shared/convert_run.h"
#include "base/half.h"
#include "graph/selection.h"

namespace twite::internal::reference {
namespace {

constexpr bool kHasPackedTypes = build_has({DataType::kInt4, DataType::kUint4, DataType::kInt2});

bool is_unsigned(DataType type) {
  return TypeSet{DataType::kUint4, DataType::kUint8, DataType::kUint16, DataType::kUint32,
                 DataType::kUint64}
      .contains(type);
}

// Whether the build has any type whose elements, or their components, are held as this.
template <class Stored>
constexpr bool kMayBeStored =
    !std::is_integral_v<Stored> ? build_has({kFloatTypes, kComplexTypes})
    : sizeof(Stored) == 2       ? build_has({DataType::kInt16, DataType::kUint16})
    : sizeof(Stored) == 8       ? build_has({DataType::kInt64, DataType::kUint64})
                                : true;

// `Via` is the type that a stored element and a lane both convert to.
template <class Stored, class Via = Stored, class Lane>
void widen(const Value& value, Run run, Lane* lanes) {
  if constexpr (!kMayBeStored<Stored>) return;
  const Stored* const stored = value.elements<Stored>().data();
  // Constants of float32 are often folded in bulk.
  if constexpr (std::is_same_v<Stored, float>) {
    if (run.step == 1) return convert_run(stored + run.first, lanes, run.count);
  }
  for (int64_t i = 0; i < run.count; ++i) lanes[i] = static_cast<Via>(stored[run[i]]);
}

template <class Stored, class Via = Stored, class Lane>
void narrow(const Lane* lanes, Run run, Value& value) {
  if constexpr (!kMayBeStored<Stored>) return;
  Stored* const stored = value.mutable_elements<Stored>().data();
  if constexpr (std::is_same_v<Stored, float> && std::is_same_v<Lane, double>) {
    if (run.step == 1) return convert_run(lanes, stored + run.first, run.count);
  }
  for (int64_t i = 0; i < run.count; ++i)
    stored[run[i]] = static_cast<Stored>(static_cast<Via>(lanes[i]));
}

// The real parts of a run of complex numbers, as a run of their components.
Run real_parts(Run run) { return {run.first * 2, run.count, run.step * 2}; }

template <class Component, class Lane>
void narrow_to_complex(const Lane* lanes, Run run, Value& value) {
  const std::span<Component> components = value.mutable_elements<Component>();
  for (int64_t i = 0; i < run.count; ++i) components[2 * run[i] + 1] = 0;
  narrow<Component>(lanes, real_parts(run), value);
}

// Integers narrower than a byte fill it from its low bits up.
void unpack(const Value& value, Run run, int64_t* lanes) {
  const int bits = bits_of(value.type());
  const int sign = is_unsigned(value.type()) ? 0 : 1 << (bits - 1);
  for (int64_t i = 0; i < run.count; ++i) {
    const int64_t bit = run[i] * bits;
    const int field = (value.elements<uint8_t>()[bit / 8] >> (bit % 8)) % (1 << bits);
    lanes[i] = (field ^ sign) - sign;
  }
}

void pack(const int64_t* lanes, Run run, Value& value) {
  const int bits = bits_of(value.type());
  for (int64_t i = 0; i < run.count; ++i) {
    const int64_t bit = run[i] * bits;
    uint8_t& byte = value.mutable_elements<uint8_t>()[bit / 8];
    if (bit % 8 == 0) byte = 0;
    byte |= (lanes[i] & ((1 << bits) - 1)) << (bit % 8);
  }
}

// Stores into the types that take a lane by plain conversion, and says whether this was one.
template <class Lane>
bool store_converted(const Lane* lanes, Run run, Value& value) {
  if constexpr (!build_has({kFloatTypes, kComplexTypes, DataType::kBool})) return false;
  switch (value.type()) {
    case DataType::kFloat32:
      narrow<float>(lanes, run, value);
      return true;
    case DataType::kFloat64:
      narrow<double>(lanes, run, value);
      return true;
    case DataType::kFloat16:
      narrow<Float16, float>(lanes, run, value);
      return true;
    case DataType::kBfloat16:
      narrow<Bfloat16, float>(lanes, run, value);
      return true;
    case DataType::kComplex64:
      narrow_to_complex<float>(lanes, run, value);
      return true;
    case DataType::kComplex128:
      narrow_to_complex<double>(lanes, run, value);
      return true;
    case DataType::kBool:
      narrow<uint8_t, bool>(lanes, run, value);
      return true;
    default:
      return false;
  }
}

// A NaN gives the largest value, as it does in LiteRT.
int64_t truncate_into(double real, DataType type, IntegerRange range) {
  if (type == DataType::kUint64 && !(real < 0x1p63)) {
    return static_cast<int64_t>(real < 0x1p64 ? static_cast<uint64_t>(real) : ~uint64_t{0});
  }
  if (!(real < static_cast<double>(range.highest))) return range.highest;
  return real > static_cast<double>(range.lowest) ? static_cast<int64_t>(real) : range.lowest;
}

}  // namespace

IntegerRange range_of(DataType type) {
  constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();
  const int spare_bits = 64 - bits_of(type);
  if (is_unsigned(type)) return {0, kHighest >> std::max(spare_bits - 1, 0)};
  return {~(kHighest >> spare_bits), kHighest >> spare_bits};
}

void load(const Value& value, Run run, int64_t* lanes) {
  switch (value.type()) {
    case DataType::kBool:
      return widen<uint8_t, bool>(value, run, lanes);
    case DataType::kInt8:
      return widen<int8_t>(value, run, lanes);
    case DataType::kUint8:
      return widen<uint8_t>(value, run, lanes);
    case DataType::kInt16:
      return widen<int16_t>(value, run, lanes);
    case DataType::kUint16:
      return widen<uint16_t>(value, run, lanes);
    case DataType::kInt32:
      return widen<int32_t>(value, run, lanes);
    case DataType::kUint32:
      return widen<uint32_t>(value, run, lanes);
    case DataType::kInt64:
    case DataType::kUint64:
      return widen<int64_t>(value, run, lanes);
    default:
      if constexpr (kHasPackedTypes) unpack(value, run, lanes);
  }
}

void load(const Value& value, Run run, double* lanes) {
  switch (value.type()) {
    case DataType::kFloat32:
      return widen<float>(value, run, lanes);
    case DataType::kFloat64:
      return widen<double>(value, run, lanes);
    case DataType::kFloat16:
      return widen<Float16, float>(value, run, lanes);
    case DataType::kBfloat16:
      return widen<Bfloat16, float>(value, run, lanes);
    case DataType::kComplex64:
      return widen<float>(value, real_parts(run), lanes);
    case DataType::kComplex128:
      return widen<double>(value, real_parts(run), lanes);
    case DataType::kUint64:
      return widen<uint64_t>(value, run, lanes);
    default:
      break;
  }
  int64_t integers[kLongestRun];
  for (int64_t done = 0; done < run.count; done += kLongestRun) {
    const Run part{run[done], std::min<int64_t>(kLongestRun, run.count - done), run.step};
    load(value, part, integers);
    std::copy_n(integers, part.count, lanes + done);
  }
}

void store(const int64_t* lanes, Run run, Value& value) {
  if (store_converted(lanes, run, value)) return;
  switch (bits_of(value.type())) {
    case 8:
      return narrow<uint8_t>(lanes, run, value);
    case 16:
      return narrow<uint16_t>(lanes, run, value);
    case 32:
      return narrow<uint32_t>(lanes, run, value);
    case 64:
      return narrow<int64_t>(lanes, run, value);
    default:
      if constexpr (kHasPackedTypes) pack(lanes, run, value);
  }
}

void store(const double* lanes, Run run, Value& value) {
  if (store_converted(lanes, run, value)) return;
  const IntegerRange range = range_of(value.type());
  int64_t integers[kLongestRun];
  for (int64_t done = 0; done < run.count; done += kLongestRun) {
    const Run part{run[done], std::min<int64_t>(kLongestRun, run.count - done), run.step};
    for (int64_t i = 0; i < part.count; ++i) {
      integers[i] = truncate_into(lanes[done + i], value.type(), range);
    }
    store(integers, part, value);
  }
}

}  // namespace twite::internal::reference
