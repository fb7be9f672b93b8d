// Functions of elements that keep their own types, and so cannot pass through float32.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"
#include "backends/cpu/pointwise/kernels/row_block.h"

namespace twite::internal::cpu {

// Integers wrap, and bool is a uint8_t.
enum class Typed : uint8_t {
  // Of one element.
  kCast,  // A float is cut toward zero and saturates, and NaN gives the largest integer.
  kIsTrue,
  kFromHalf,
  kToHalf,
  kNot,
  kNegate,
  kSign,
  kFloor,
  kCeil,
  kRound,
  kFakeQuantize,
  // Of two.
  kAdd,
  kSubtract,
  kMultiply,
  kMaximum,
  kMinimum,
  kSquaredDifference,
  kDivide,
  kFloorDivide,
  kFloorModulo,
  kPower,
  kAnd,
  kOr,
  kXor,
  kShiftRight,
  kCompare,
  kCompareRanks,
  kCompareScaled,
  // Of a bool and two more.
  kSelect,
};

struct TypedParameters {
  // What a comparison gives for each order of its operands.
  uint8_t if_less = 0;
  uint8_t if_equal = 0;
  uint8_t if_greater = 0;
  uint8_t if_unordered = 0;

  // Of each operand of a quantized comparison. Bytes have their places in one order instead.
  double scales[2] = {};
  int32_t zero_points[2] = {};
  const int16_t* ranks = nullptr;  // 256 for each.

  // The levels of a FAKE_QUANT.
  float step = 0;
  float lowest = 0;
  float highest = 0;
};

inline constexpr int64_t kTypedBlock = 64;

// Takes rows of at least kTypedBlock, and only one unless it has several operands. Its output is
// none of its inputs. False if it has no result for some element, as when an integer is divided by
// zero.
using TypedFunction = bool (*)(const RowBlock& block, const TypedParameters& parameters);

template <Isa I, Typed F, class In, class Out = In>
bool map_typed(const RowBlock& block, const TypedParameters& parameters);

}  // namespace twite::internal::cpu
