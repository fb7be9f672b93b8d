#include "base/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <ctime>
#include <mutex>
#include <tuple>
#include <vector>

#include "base/cores.h"
#include "base/float_mode.h"

namespace twite::internal {
namespace {

// Long enough to bridge the steps that stay on one thread, since waking costs about as much.
constexpr std::chrono::microseconds kSpinTime{200};

// After this long, a worker that waits offers its core to others. Its caller may be one of them.
constexpr std::chrono::microseconds kTimeBeforeYielding{10};

void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || (defined(__arm__) && __ARM_ARCH >= 7)
  __asm__ volatile("yield");
#endif
}

template <class Condition>
bool spin_until(const Condition& holds, std::chrono::microseconds yields_after = kSpinTime) {
  if (holds()) return true;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int i = 0; i < 32; ++i) {
      if (holds()) return true;
      relax();
    }
    const auto spent = std::chrono::steady_clock::now() - start;
    if (spent >= kSpinTime) return false;
    if (spent >= yields_after) sched_yield();
  }
}

// A range of unclaimed chunks. A claim is always on the current job, even by a worker that woke
// for an earlier one, and that job cannot end until the claimed chunk is done.
class alignas(64) Share {
 public:
  static constexpr int kNone = -1;

  void assign(uint64_t first, uint64_t end) {
    range_.store(end << 32 | first, std::memory_order_release);
  }

  int claim(bool from_front) {
    uint64_t range = range_.load(std::memory_order_relaxed);
    while (true) {
      const auto first = static_cast<int>(range & UINT32_MAX);
      const auto end = static_cast<int>(range >> 32);
      if (first >= end) return kNone;
      const uint64_t rest = from_front ? range + 1 : range - (uint64_t{1} << 32);
      if (range_.compare_exchange_weak(range, rest)) return from_front ? first : end - 1;
    }
  }

 private:
  std::atomic<uint64_t> range_{0};
};

}  // namespace

class ThreadPool::Crew {
 public:
  explicit Crew(int threads)
      : shares_(threads), workers_(threads - 1), cores_(big_cores_for(threads)) {
    for (int i = 1; i < threads; ++i) {
      Worker& worker = workers_[i - 1];
      worker.crew = this;
      worker.index = i;
      // A worker that cannot start only leaves more to the others.
      worker.started = pthread_create(&worker.handle, nullptr, start, &worker) == 0;
    }
    let_workers_settle();
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    stopping_.store(true);
    announce();
    for (const Worker& worker : workers_) {
      if (worker.started) pthread_join(worker.handle, nullptr);
    }
  }

  bool was_forked() const { return getpid() != process_; }

  void run(int chunks, const void* work, Function function) {
    work_ = work;
    function_ = function;
    flushes_subnormals_ = FloatMode::thread_flushes_subnormals();
    unfinished_.store(chunks, std::memory_order_relaxed);
    const uint64_t count = shares_.size();
    for (uint64_t i = 0; i < count; ++i) {
      shares_[i].assign(chunks * i / count, chunks * (i + 1) / count);
    }
    announce();
    work_through(0, nullptr);
    const auto finished = [this] { return unfinished_.load(std::memory_order_acquire) == 0; };
    while (!spin_until(finished)) sched_yield();
  }

 private:
  struct Worker {
    Crew* crew = nullptr;
    int index = 0;
    pthread_t handle = {};
    bool started = false;
  };

  static void* start(void* erased) {
    const auto* worker = static_cast<const Worker*>(erased);
    worker->crew->serve(worker->index);
    return nullptr;
  }

  // Linux may start a thread on its parent's core, and leave it there for many milliseconds. It
  // looks for an idle core whenever it wakes one, so workers begin asleep, and get a moment to do
  // so.
  void let_workers_settle() const {
#if defined(__linux__)
    constexpr int kMostNaps = 8;
    constexpr timespec kNap = {0, 20'000};
    for (int naps = 0; naps < kMostNaps && arrived_.load() < workers_.size(); ++naps)
      nanosleep(&kNap, nullptr);
#endif
  }

  void announce() {
    announcements_.fetch_add(1);
    if (!anyone_asleep_.load() || was_forked()) return;
    {
      const std::lock_guard lock(mutex_);
      anyone_asleep_.store(false);
    }
    wake_.notify_all();
  }

  void serve(int index) {
    keep_to_cores(cores_);
    FloatMode mode;
    uint32_t seen = 0;
    const auto announced = [&] { return announcements_.load() != seen; };
    arrived_.fetch_add(1);
    for (bool is_new = true;; is_new = false) {
      if (is_new || !spin_until(announced, kTimeBeforeYielding)) {
        std::unique_lock lock(mutex_);
        wake_.wait(lock, [&] {
          anyone_asleep_.store(true);
          return announced();
        });
      }
      seen = announcements_.load();
      if (stopping_.load()) return;
      work_through(index, &mode);
    }
  }

  // A worker computes in the mode of the caller, which has no `mode` to set.
  void work_through(int thread, FloatMode* mode) {
    // With a new job, its own share comes first again.
    const uint32_t job = announcements_.load(std::memory_order_relaxed);
    for (size_t i = 0; i < shares_.size() && announcements_.load(std::memory_order_relaxed) == job;
         ++i) {
      Share& share = shares_[(thread + i) % shares_.size()];
      int done = 0;
      for (int chunk = share.claim(i == 0); chunk != Share::kNone; chunk = share.claim(i == 0)) {
        if (mode != nullptr) mode->flush_subnormals(flushes_subnormals_);
        function_(work_, chunk, thread);
        ++done;
      }
      // At once, since looking through the others' shares takes a cache miss for each.
      if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
    }
  }

  std::vector<Share> shares_;
  std::vector<Worker> workers_;
  const uint64_t cores_;  // For the workers. The caller's are the application's to set.
  const pid_t process_ = getpid();
  std::atomic<size_t> arrived_{0};
  std::mutex mutex_;
  std::condition_variable wake_;

  alignas(64) std::atomic<uint32_t> announcements_{0};
  std::atomic<bool> anyone_asleep_{false};
  std::atomic<bool> stopping_{false};
  const void* work_ = nullptr;
  Function function_ = nullptr;
  bool flushes_subnormals_ = false;

  alignas(64) std::atomic<int> unfinished_{0};
};

ThreadPool::ThreadPool(int threads) : threads_(threads) {}

ThreadPool::~ThreadPool() {
  // A forked child has no workers to join, and its copy of the lock may be held for ever.
  if (crew_ != nullptr && crew_->was_forked()) std::ignore = crew_.release();
}

void ThreadPool::run(int chunks, const void* work, Function function) {
  if (threads_ == 1 || chunks <= 1) {
    for (int chunk = 0; chunk < chunks; ++chunk) function(work, chunk, 0);
    return;
  }
  if (crew_ == nullptr) crew_ = std::make_unique<Crew>(threads_);
  crew_->run(chunks, work, function);
}

}  // namespace twite::internal
