// Largest block first, each at the lowest offset that is free for its whole life.
#include "runtime/arena.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "base/buffer.h"
#include "base/integers.h"

namespace twite::internal {
namespace {

// A block with more neighbours than this goes on top, which keeps planning time near linear.
constexpr size_t kMostNeighbours = 256;

// The blocks placed so far, by when they are alive.
class Timeline {
 public:
  explicit Timeline(size_t steps) : steps_(steps), covering_(2 * steps), starting_(steps) {}

  void add(Block& block) {
    starting_[block.first_step].push_back(&block);
    size_t low = steps_ + block.first_step;
    size_t high = steps_ + block.last_step + 1;
    for (; low < high; low /= 2, high /= 2) {
      if (low % 2 == 1) covering_[low++].push_back(&block);
      if (high % 2 == 1) covering_[--high].push_back(&block);
    }
  }

  // Those alive at the block's first step, and those that start later in its life. False if they
  // are too many.
  bool find_neighbours(const Block& block, std::vector<Block*>& found) const {
    found.clear();
    const auto take = [&](const std::vector<Block*>& blocks) {
      if (found.size() + blocks.size() > kMostNeighbours) return false;
      for (Block* const neighbour : blocks) found.push_back(neighbour);
      return true;
    };
    for (size_t node = steps_ + block.first_step; node > 0; node /= 2) {
      if (!take(covering_[node])) return false;
    }
    return std::all_of(starting_.begin() + block.first_step + 1,
                       starting_.begin() + block.last_step + 1, take);
  }

 private:
  size_t steps_;
  std::vector<std::vector<Block*>> covering_;  // A segment tree over the steps.
  std::vector<std::vector<Block*>> starting_;
};

size_t end_of(const Block& block) {
  return round_up(block.offset + block.bytes, Buffer::kAlignment);
}

// Unlike std::sort, this adds no code to a cut build.
void sort(std::vector<Block*>& blocks, int (*compare)(const void*, const void*)) {
  if (blocks.empty()) return;
  std::qsort(static_cast<void*>(blocks.data()), blocks.size(), sizeof(Block*), compare);
}

const Block& block_at(const void* element) { return **static_cast<const Block* const*>(element); }

int lowest_first(const void* a, const void* b) {
  const size_t first = block_at(a).offset;
  const size_t second = block_at(b).offset;
  return first < second ? -1 : first > second ? 1 : 0;
}

int largest_first(const void* a, const void* b) {
  const Block& first = block_at(a);
  const Block& second = block_at(b);
  if (first.bytes != second.bytes) return first.bytes > second.bytes ? -1 : 1;
  return static_cast<int>(&first - &second);
}

size_t lowest_free_offset(size_t bytes, std::vector<Block*>& neighbours) {
  sort(neighbours, lowest_first);
  size_t offset = 0;
  for (const Block* neighbour : neighbours) {
    if (offset + bytes <= neighbour->offset) break;
    offset = std::max(offset, end_of(*neighbour));
  }
  return offset;
}

}  // namespace

Result<size_t> lay_out_arena(std::span<Block> blocks) {
  std::vector<Block*> order;
  int steps = 0;
  for (Block& block : blocks) {
    order.push_back(&block);
    steps = std::max(steps, block.last_step + 1);
  }
  sort(order, largest_first);

  constexpr size_t kLargest = PTRDIFF_MAX - Buffer::kAlignment;
  Timeline timeline(steps);
  std::vector<Block*> neighbours;
  size_t total = 0;
  for (Block* block : order) {
    if (total > kLargest || block->bytes > kLargest - total) {
      return Status(ErrorCode::kOutOfMemory, "out of memory: the tensors pass the address space");
    }
    block->offset = timeline.find_neighbours(*block, neighbours)
                        ? lowest_free_offset(block->bytes, neighbours)
                        : total;
    total = std::max(total, end_of(*block));
    timeline.add(*block);
  }
  return total;
}

}  // namespace twite::internal
