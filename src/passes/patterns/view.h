// The canonical form of a tensor: another tensor, walked with strides and scaled. Whatever
// reshapes, transposes, slices, splits, broadcasts, tilings and scalings lead from the one to the
// other, the view is the same.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "passes/patterns/scope.h"

namespace twite::internal::patterns {

struct Stride {
  int64_t size;
  int64_t step;

  bool operator==(const Stride&) const = default;
};

// Nested loops over elements, the outermost first. None has a size of 1, and no two could be one.
class Walk {
 public:
  Walk() = default;
  Walk(int64_t size, int64_t step) { append(Stride{size, step}); }

  void append(Stride inner);
  void append(const Walk& inner);

  // Cuts it into walks of these sizes, unless their borders fall across its own.
  std::optional<std::vector<Walk>> split(std::span<const int64_t> sizes) const;
  std::optional<std::vector<Walk>> split(const Shape& shape) const;

  // The same walk, for a tensor that is broadcast from one shape to another.
  std::optional<Walk> broadcast(const Shape& from, const Shape& to) const;

  // If it is at most one loop. One of a single element may be taken to have any step, and gives 1.
  std::optional<int64_t> step() const;

  int64_t offset_of(int64_t index) const;
  std::span<const Stride> strides() const;

  bool operator==(const Walk&) const = default;

 private:
  // Most are one loop or none, and need no memory.
  Stride innermost_ = {1, 0};
  std::vector<Stride> several_;
};

// Turns a walk of a TRANSPOSE's input into one of its output, if there is one.
bool transpose(const Scope& scope, const Node& node, Walk& walk);

struct View {
  TensorId source = kNoTensor;
  int64_t offset = 0;
  Walk walk;
  float scale = 1;
};

// The tensor itself, and then as a view of each that it is made from in turn.
std::vector<View> views_of(const Scope& scope, TensorId id);

// What `read` makes of the farthest view that it has any use for.
template <class Read>
auto read_through(const Scope& scope, TensorId id, const Read& read) {
  const std::vector<View> views = views_of(scope, id);
  for (size_t i = views.size(); i-- > 1;) {
    if (auto result = read(views[i])) return result;
  }
  return read(views[0]);
}

// A batch of matrices in a tensor, in elements.
struct Matrices {
  static std::optional<Matrices> of(const View& view, int64_t batches, int64_t rows,
                                    int64_t columns);

  int64_t start_of(int64_t batch) const { return offset + batches.offset_of(batch); }

  TensorId source;
  int64_t offset;
  Walk batches;
  int64_t row_step;
  int64_t column_step;
  float scale;
};

}  // namespace twite::internal::patterns
