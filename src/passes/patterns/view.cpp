#include "passes/patterns/view.h"

#include <algorithm>

namespace twite::internal::patterns {
namespace {

bool slice(const Scope& scope, const Node& node, View& view) {
  const Shape& from = scope.shape(node.inputs[0]);
  const Shape& to = scope.shape(node.outputs[0]);
  const auto begin = scope.integers(node.inputs[1]);
  const auto axes = view.walk.split(from);
  if (!begin || !axes || std::ssize(*begin) != from.rank() || to.rank() != from.rank())
    return false;
  view.walk = {};
  for (int axis = 0; axis < from.rank(); ++axis) {
    const int64_t first = (*begin)[axis];
    const std::optional<int64_t> step = (*axes)[axis].step();
    if (first < 0 || first > from[axis] - to[axis] || (!step && to[axis] != from[axis]))
      return false;
    view.offset += first * step.value_or(0);
    view.walk.append(step ? Walk(to[axis], *step) : (*axes)[axis]);
  }
  return true;
}

// The input that the node only moves or scales, if it is such a node.
TensorId moved_by(const Scope& scope, const Node& node) {
  if (const auto scaling = scope.scaling(node)) return scaling->input;
  const bool moves = is_reshape(node) || node.code == OpCode::kTranspose ||
                     node.code == OpCode::kSlice || node.code == OpCode::kBroadcastTo;
  return moves ? node.inputs[0] : kNoTensor;
}

// Turns a view of the node's input into one of its output.
bool apply(const Scope& scope, const Node& node, View& view) {
  const Shape& from = scope.shape(moved_by(scope, node));
  const Shape& to = scope.shape(node.outputs[0]);
  if (node.code == OpCode::kSlice) return slice(scope, node, view);
  if (node.code == OpCode::kBroadcastTo) {
    const std::optional<Walk> walk = view.walk.broadcast(from, to);
    if (walk) view.walk = *walk;
    return walk.has_value();
  }
  if (from.count() != to.count()) return false;
  if (const auto scaling = scope.scaling(node)) view.scale *= scaling->factor;
  if (!is_moderate(view.scale)) return false;
  return node.code != OpCode::kTranspose || transpose(scope, node, view.walk);
}

}  // namespace

void Walk::append(Stride inner) {
  if (inner.size == 1) return;
  if (innermost_.size == 1 || innermost_.step == inner.size * inner.step) {
    innermost_ = {innermost_.size * inner.size, inner.step};
    if (!several_.empty()) several_.back() = innermost_;
    return;
  }
  if (several_.empty()) {
    several_.reserve(kMaxRank);
    several_.push_back(innermost_);
  }
  several_.push_back(innermost_ = inner);
}

void Walk::append(const Walk& inner) {
  for (const Stride& stride : inner.strides()) append(stride);
}

std::span<const Stride> Walk::strides() const {
  return several_.empty() ? std::span(&innermost_, innermost_.size != 1 ? 1 : 0) : several_;
}

std::optional<std::vector<Walk>> Walk::split(std::span<const int64_t> sizes) const {
  std::vector<Walk> parts(sizes.size());
  Walk* part = parts.data();
  const std::span<const Stride> loops = strides();
  auto next = loops.begin();
  Stride left = {1, 0};
  for (int64_t wanted : sizes) {
    if (wanted < 1) return std::nullopt;
    while (wanted > 1) {
      if (left.size == 1 && next != loops.end()) left = *next++;
      const int64_t taken = std::min(wanted, left.size);
      if (taken <= 1 || wanted % taken != 0 || left.size % taken != 0) return std::nullopt;
      wanted /= taken;
      left.size /= taken;
      part->append(Stride{taken, left.size * left.step});
    }
    ++part;
  }
  if (left.size != 1 || next != loops.end()) return std::nullopt;
  return parts;
}

std::optional<std::vector<Walk>> Walk::split(const Shape& shape) const {
  int64_t sizes[kMaxRank];
  return split({sizes, std::copy(shape.begin(), shape.end(), sizes)});
}

std::optional<Walk> Walk::broadcast(const Shape& from, const Shape& to) const {
  if (from.count() == to.count()) return *this;
  const Shape padded = from.padded_to(to.rank());
  const auto axes = split(padded);
  if (!axes || padded.rank() != to.rank()) return std::nullopt;
  Walk walk;
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (padded[axis] != to[axis] && padded[axis] != 1) return std::nullopt;
    walk.append(padded[axis] == 1 ? Walk(to[axis], 0) : (*axes)[axis]);
  }
  return walk;
}

std::optional<int64_t> Walk::step() const {
  if (!several_.empty()) return std::nullopt;
  return innermost_.size == 1 ? 1 : innermost_.step;
}

int64_t Walk::offset_of(int64_t index) const {
  const std::span<const Stride> loops = strides();
  int64_t offset = 0;
  for (size_t i = loops.size(); i-- > 0; index /= loops[i].size)
    offset += index % loops[i].size * loops[i].step;
  return offset;
}

bool transpose(const Scope& scope, const Node& node, Walk& walk) {
  const auto order = scope.integers(node.inputs[1]);
  const auto axes = walk.split(scope.shape(node.inputs[0]));
  if (!order || !axes || order->size() != axes->size()) return false;
  const int64_t rank = std::ssize(*axes);
  bool is_taken[kMaxRank] = {};
  walk = {};
  for (int64_t axis : *order) {
    if (axis < 0) axis += rank;
    if (axis < 0 || axis >= rank || is_taken[axis]) return false;
    is_taken[axis] = true;
    walk.append((*axes)[axis]);
  }
  return true;
}

std::vector<View> views_of(const Scope& scope, TensorId id) {
  constexpr size_t kLongestChain = 10;
  std::vector<const Node*> chain;
  std::vector<View> views;
  while (true) {
    View view = {.source = id, .walk = Walk(scope.count(id), 1)};
    const auto applies = [&](const Node* node) { return apply(scope, *node, view); };
    if (!std::all_of(chain.rbegin(), chain.rend(), applies)) break;
    views.push_back(std::move(view));
    const Node* const node = scope.writer(id);
    id = node != nullptr ? moved_by(scope, *node) : kNoTensor;
    if (id == kNoTensor || chain.size() == kLongestChain) break;
    chain.push_back(node);
  }
  return views;
}

std::optional<Matrices> Matrices::of(const View& view, int64_t batches, int64_t rows,
                                     int64_t columns) {
  const int64_t sizes[] = {batches, rows, columns};
  const auto parts = view.walk.split(sizes);
  if (!parts || !(*parts)[1].step() || !(*parts)[2].step()) return std::nullopt;
  return Matrices{view.source,         view.offset,         (*parts)[0],
                  *(*parts)[1].step(), *(*parts)[2].step(), view.scale};
}

}  // namespace twite::internal::patterns
