// The parts of the engine that a cut build can do without, and what it says when a model cannot.
#pragma once

#include <string_view>

#include "graph/selection.h"
#include "twite/status.h"

namespace twite::internal {

inline constexpr std::string_view kSparseConstants = "sparse constants";
inline constexpr std::string_view kBlockwiseScales = "blockwise scales";
inline constexpr std::string_view kExternalBuffers = "external buffers";
inline constexpr std::string_view kComposites = "composites";
inline constexpr std::string_view kWeightCache = "weight cache";
inline constexpr std::string_view kColumnImages = "column images";
inline constexpr std::string_view kOpenLengths = "open lengths";
inline constexpr std::string_view kFeatures[] = {
    kColumnImages,    kOpenLengths,     kComposites,     kWeightCache,
    kSparseConstants, kBlockwiseScales, kExternalBuffers};

inline constexpr bool kHasSparseConstants = build_keeps("feature", kSparseConstants);
inline constexpr bool kHasBlockwiseScales = build_keeps("feature", kBlockwiseScales);
inline constexpr bool kHasExternalBuffers = build_keeps("feature", kExternalBuffers);
inline constexpr bool kHasColumnImages = build_keeps("feature", kColumnImages);
inline constexpr bool kHasOpenLengths = build_keeps("feature", kOpenLengths);
inline constexpr bool kHasWeightCache = build_keeps("feature", kWeightCache);

inline constexpr bool kHasStrings = build_has(DataType::kString);
inline constexpr bool kHasNarrowConstants = build_has(
    {DataType::kFloat16, DataType::kBfloat16, DataType::kInt4, DataType::kUint4, DataType::kInt2});
inline constexpr bool kHasScaledConstants = build_has(OpCode::kDequantize, kByteTypes);
inline constexpr bool kHasEncodedConstants =
    kHasNarrowConstants || kHasSparseConstants || kHasScaledConstants;
inline constexpr bool kHasFloats = build_has(DataType::kFloat32);
inline constexpr bool kHasComposites = kHasFloats && build_keeps("feature", kComposites);
inline constexpr bool kHasQuantSpecs = build_has(DataType::kInt2);  // The known ones' weights.
inline constexpr bool kHasGpu = build_has_backend("opencl") || build_has_backend("gles");
inline constexpr bool kHasCustomOperators = build_has(OpCode::kCustom);
inline constexpr bool kHasShapeArithmetic = build_has(OpCode::kShape) || build_has(OpCode::kRank);
inline constexpr bool kHasCalls =
    build_has(OpCode::kWhile) || build_has(OpCode::kIf) || build_has(OpCode::kStablehloCase) ||
    build_has(OpCode::kCallOnce) || build_has(OpCode::kStablehloComposite);

// As kIsCut, for code that is compiled without the selection.
bool is_cut_build();

// The error for a model that needs what this build was cut without. It says how to add that.
[[gnu::cold]] Status left_out(std::string_view what);

}  // namespace twite::internal
