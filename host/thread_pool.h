#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "host/sharing_trials.h"
#include "runtime/tenon.h"

namespace tenon::host {

/// The threads that this process may keep busy, by its affinity mask and its control group's quota.
int available_threads();

/// Threads to lend to a model. One caller at a time may use it.
///
/// Workers spin briefly between loops, since a decode step has hundreds of them, and then sleep. A loop waits
/// for tasks, not for workers: if the others do not get a processor, the caller does all the work itself.
/// It also does so while that is faster, as it can be for a tiny model.
class ThreadPool {
 public:
  /// `threads` counts the caller's.
  explicit ThreadPool(int threads = available_threads());
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  void parallel_for(std::int32_t tasks, tenon_task task, void* closure);
  [[nodiscard]] tenon_threads hook();

 private:
  // Twice a cache line, since processors fetch lines in pairs.
  static constexpr std::size_t kApart = 128;

  void share(std::int32_t tasks, tenon_task task, void* closure);
  /// Runs tasks until none is left unclaimed. Returns how many.
  std::int32_t claim_and_run(std::int32_t worker, tenon_hint& hint);
  void work(std::int32_t worker);
  void sleep();
  void wake();
  void stop();

  // One line carries a whole loop to the workers.
  alignas(kApart) std::atomic<std::int32_t> unclaimed_ = 0;
  std::int32_t tasks_ = 0;
  tenon_task task_ = nullptr;
  std::atomic<void*> closure_ = nullptr;

  alignas(kApart) std::atomic<std::uint32_t> finished_by_workers_ = 0;

  alignas(kApart) std::atomic<std::int32_t> sleepers_ = 0;
  std::atomic<std::uint32_t> alarm_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> workers_;

  alignas(kApart) std::uint32_t left_to_workers_ = 0;
  tenon_hint callers_hint_{};
  SharingTrials trials_;
};

}  // namespace tenon::host
