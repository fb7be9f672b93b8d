// Packed weights have an identity, so that whatever needs the same ones shares one copy.
//
// A WeightStore belongs to a model, and knows the weights that any of its compiles still holds. A
// WeightSet holds those of one compile: for all its signatures, subgraphs and sessions.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "base/buffer.h"
#include "runtime/weight_cache.h"
#include "runtime/weight_key.h"

namespace twite::internal {

// Memory on a cache line, valid while its WeightSet lives.
struct Weights {
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }

  std::byte* data = nullptr;

  // It is zeros, which whoever took it must fill. Otherwise it is read-only.
  bool is_blank = false;
};

class WeightStore {
 public:
  // A model's bytes stay where they are. A host's may be freed, and others put in their place.
  enum class Identity : uint8_t { kAddress, kContents };

  explicit WeightStore(Identity identity = Identity::kAddress) : identity_(identity) {}

 private:
  friend class WeightSet;
  friend class WeightBatch;

  // The recipe, the address of the source, and the size of the result.
  using Name = std::tuple<uint64_t, uintptr_t, size_t>;

  struct Blob {
    std::shared_ptr<const void> owner;
    std::span<const std::byte> bytes;
  };

  Identity identity_;
  std::mutex mutex_;
  std::map<Name, std::weak_ptr<const Blob>> blobs_;
};

class WeightSet {
 public:
  explicit WeightSet(std::shared_ptr<WeightStore> store = std::make_shared<WeightStore>())
      : store_(std::move(store)) {}

  // Before any weights are taken.
  Status open_cache(const std::string& path);

  // Writes the cache again if it lacked anything. A failure only makes the next start slower.
  void save_cache();

  const std::byte* cache_mapping() const { return cache_.file().bytes.data(); }
  const std::string& cache_outcome() const { return cache_outcome_; }
  size_t bytes() const { return bytes_; }

 private:
  friend class WeightBatch;

  bool is_caching() const;
  uint64_t id_by_contents(const WeightKey& key);

  std::shared_ptr<WeightStore> store_;
  std::map<WeightStore::Name, std::shared_ptr<const WeightStore::Blob>> blobs_;
  std::atomic<size_t> bytes_ = 0;
  Charge borrowed_;  // The memory limit counts weights alike, whoever packed them.

  std::string cache_path_;  // Only until the cache is saved.
  std::string cache_outcome_;
  WeightCache cache_;
  WeightCache::Entries to_cache_;
  std::forward_list<uint64_t> source_digests_;
};

// Takes weights for a set. One thread at a time has a batch open on a store, and others see its new
// weights only once they are filled.
class WeightBatch {
 public:
  explicit WeightBatch(WeightSet& set);
  ~WeightBatch();

  // If blank weights are for later, whoever fills them fetches their pages.
  Result<Weights> take(const WeightKey& key, size_t bytes, bool is_for_later = false);

  // A constant's elements, which are its own bytes if it is plain.
  Result<Weights> decode(const TensorDecl& constant);

  // Says that all are filled. Without this, the batch's new weights are forgotten.
  void commit();

  WeightSet& set() const { return set_; }

  size_t expected_bytes = 0;  // Roughly what is still to be taken.

 private:
  Result<std::byte*> cut_from_block(size_t bytes, bool is_for_later);

  WeightSet& set_;
  std::lock_guard<std::mutex> lock_;
  bool may_find_weights_;

  struct Addition {
    WeightStore::Name name;
    uint64_t id_in_cache;
  };
  std::vector<Addition> additions_;

  // Weights are cut from a few large blocks. Those can have huge pages, which are far quicker to
  // get than as many small ones, and to find again at each run.
  std::shared_ptr<Buffer> block_;
  size_t blocks_bytes_ = 0;
  // A block is free between these two. Its end is for later.
  size_t used_ = 0;
  size_t later_ = 0;
  size_t fetched_ = 0;
};

}  // namespace twite::internal
