#include "ops/custom/detection.h"

#include "ops/checks.h"
#include "ops/custom/flex_options.h"

namespace twite::internal {
namespace {

constexpr const char* kDetectionRoles[] = {"list of offsets", "list of scores", "list of anchors"};

void visit_detection(AttributeVisitor& visitor, DetectionAttributes& attributes) {
  const FlexOptions options(visitor);
  options.read("num_classes", attributes.classes);
  options.read("max_detections", attributes.max_detections);
  options.read("nms_score_threshold", attributes.score_threshold);
  options.read("nms_iou_threshold", attributes.overlap_threshold);
  options.read("y_scale", attributes.offset_scales[0]);
  options.read("x_scale", attributes.offset_scales[1]);
  options.read("h_scale", attributes.offset_scales[2]);
  options.read("w_scale", attributes.offset_scales[3]);
  options.read("use_regular_nms", attributes.suppresses_by_class);
  options.read("detections_per_class", attributes.detections_per_class);
  options.read("max_classes_per_detection", attributes.classes_per_detection);
}

Status check_detection(const NodeView& node) {
  const auto& attributes = node.attributes<DetectionAttributes>();
  TWITE_REQUIRE(attributes.classes > 0 && attributes.classes_per_detection > 0,
                "its num_classes and max_classes_per_detection must be positive");
  TWITE_REQUIRE(attributes.max_detections >= 0, "its max_detections is negative");
  TWITE_REQUIRE(attributes.detections_per_class > 0 || !attributes.suppresses_by_class,
                "its detections_per_class must be positive");
  TWITE_REQUIRE(attributes.overlap_threshold > 0 && attributes.overlap_threshold <= 1,
                "its nms_iou_threshold must be above 0 and at most 1");
  for (const float scale : attributes.offset_scales) {
    TWITE_REQUIRE(scale != 0, "its y_scale, x_scale, h_scale and w_scale must not be 0");
  }
  for (int i = 0; i < node.input_count(); ++i) {
    const Value& input = node.input(i);
    TWITE_TRY(expect_type(input, {DataType::kFloat32, kByteTypes}, kDetectionRoles[i]));
    if (input.type() != DataType::kFloat32) TWITE_TRY(expect_per_tensor(input, kDetectionRoles[i]));
  }
  for (int i = 0; i < node.output_count(); ++i) {
    TWITE_TRY(expect_type(node.output(i), DataType::kFloat32, "output"));
  }
  return {};
}

Status infer_detection(const NodeView& node) {
  const auto& attributes = node.attributes<DetectionAttributes>();
  const Shape& offsets = node.input(0).shape;
  TWITE_TRY(expect_rank(node.input(0), 3, kDetectionRoles[0]));
  TWITE_REQUIRE(offsets[0] == 1 && offsets[2] >= 4, "the ", kDetectionRoles[0], " has shape ",
                offsets, ", and must have [1, anchors, 4 or more]");
  const bool has_background = node.input(1).shape.last() > attributes.classes;
  const int64_t columns = int64_t{attributes.classes} + (has_background ? 1 : 0);
  TWITE_TRY(expect_shape(node.input(1), {1, offsets[1], columns}, kDetectionRoles[1]));
  TWITE_TRY(expect_shape(node.input(2), {offsets[1], 4}, kDetectionRoles[2]));

  const int64_t rows = int64_t{attributes.max_detections} * attributes.classes_per_detection;
  node.output(0).shape = {1, rows, 4};
  node.output(1).shape = {1, rows};
  node.output(2).shape = {1, rows};
  node.output(3).shape = {1};
  return {};
}

constexpr Operator kDetectionTable[] = {
    {.code = OpCode::kDetectionPostProcess,
     .inputs = 3,
     .outputs = 4,
     .growth = Growth::kQuadratic,
     .attributes = attributes<DetectionAttributes, visit_detection>(),
     .check = check_detection,
     .infer = infer_detection},
};

}  // namespace

extern const OperatorFamily kDetectionOperators = selected<kDetectionTable>();

}  // namespace twite::internal
