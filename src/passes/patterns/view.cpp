#include "passes/patterns/view.h"

#include <algorithm>
#include <utility>

namespace twite::internal::patterns {
namespace {

// A box of this size, which starts at `begin`.
bool crop(const Shape& from, const Shape& to, std::span<const int64_t> begin, View& view) {
  const auto axes = view.walk.split(from);
  if (!axes || std::ssize(begin) != from.rank() || to.rank() != from.rank()) return false;
  view.walk = {};
  for (int axis = 0; axis < from.rank(); ++axis) {
    const int64_t first = begin[axis];
    const std::optional<int64_t> step = (*axes)[axis].step();
    if (first < 0 || first > from[axis] - to[axis] || (!step && to[axis] != from[axis]))
      return false;
    view.offset += first * step.value_or(0);
    view.walk.append(step ? Walk(to[axis], *step) : (*axes)[axis]);
  }
  return true;
}

// The parts before it lie along the one axis on which it is shorter than the whole.
std::vector<int64_t> begin_of_part(const Scope& scope, const Node& split, const Shape& whole,
                                   TensorId part) {
  std::vector<int64_t> begin(whole.rank());
  for (const TensorId* earlier = split.outputs.data(); *earlier != part; ++earlier) {
    const Shape& shape = scope.shape(*earlier);
    for (int axis = 0; axis < std::min(whole.rank(), shape.rank()); ++axis)
      begin[axis] += shape[axis] == whole[axis] ? 0 : shape[axis];
  }
  return begin;
}

bool tile(const Shape& from, const Shape& to, Walk& walk) {
  const auto axes = walk.split(from);
  if (!axes || to.rank() != from.rank()) return false;
  walk = {};
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (to[axis] % from[axis] != 0) return false;
    walk.append(Stride{to[axis] / from[axis], 0});
    walk.append((*axes)[axis]);
  }
  return true;
}

// The input that the node only moves or scales, if it is such a node.
TensorId moved_by(const Scope& scope, const Node& node) {
  using enum OpCode;
  if (const auto scaling = scope.scaling(node)) return scaling->input;
  if (node.code == kSplit) return node.inputs[1];
  const bool moves = is_reshape(node) || node.code == kTranspose || node.code == kSlice ||
                     node.code == kSplitV || node.code == kBroadcastTo || node.code == kTile;
  return moves ? node.inputs[0] : kNoTensor;
}

// Turns a view of a tensor into one of another, which such a node makes of it.
bool apply(const Scope& scope, TensorId source, TensorId made, View& view) {
  const Node& node = scope.graph.nodes[scope.graph.writers[made]];
  const Shape& from = scope.shape(source);
  const Shape& to = scope.shape(made);
  if (node.code == OpCode::kSlice) {
    const auto begin = scope.integers(node.inputs[1]);
    return begin && crop(from, to, *begin, view);
  }
  if (node.code == OpCode::kSplit || node.code == OpCode::kSplitV)
    return crop(from, to, begin_of_part(scope, node, from, made), view);
  if (node.code == OpCode::kTile) return tile(from, to, view.walk);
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
  std::vector<View> views;
  while (id != kNoTensor && views.size() <= kLongestChain) {
    View view = {.source = id, .walk = Walk(scope.count(id), 1)};
    TensorId reached = id;
    for (auto later = views.rbegin(); later != views.rend(); ++later) {
      if (!apply(scope, std::exchange(reached, later->source), later->source, view)) return views;
    }
    views.push_back(std::move(view));
    const Node* const node = scope.writer(id);
    id = node != nullptr ? moved_by(scope, *node) : kNoTensor;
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
