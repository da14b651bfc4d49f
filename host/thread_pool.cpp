#include "host/thread_pool.h"

#include <hwy/cache_control.h>
#include <sched.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <system_error>

#include "host/control_groups.h"

namespace tenon::host {
namespace {

// Longer than a caller takes between two decode steps, and too short to matter to anyone's battery.
constexpr std::chrono::microseconds kSpinTime{500};
// After this many polls, about 20 microseconds, the awaited thread may be waiting for this one's processor.
constexpr int kPollsBetweenYields = 1024;
// More would push the start of a hint out of the core's own cache.
constexpr std::size_t kMaxHintBytes = std::size_t{1} << 20;

/// What a thread does between two looks at a flag.
void relax(int& polls, tenon_hint& hint) {
  // As many lines as arrive during a pause. Taking every other one leaves the bus work to do when the task
  // resumes.
  constexpr int kLines = 8;
  constexpr std::size_t kStride = 128;
  for (int line = 0; line < kLines && hint.bytes >= kStride; ++line) {
    __builtin_prefetch(std::bit_cast<const void*>(hint.address), 0, 2);
    hint = {hint.address + kStride, hint.bytes - kStride};
  }
  if (++polls % kPollsBetweenYields == 0) {
    std::this_thread::yield();
  } else {
    hwy::Pause();
  }
}

void follow(tenon_hint& hint, tenon_hint newer) {
  if (newer.bytes > 0) hint = {newer.address, std::min(newer.bytes, kMaxHintBytes)};
}

/// The tightest quota of this process's control group and its parents, in processors.
int quota_threads() {
  std::int64_t threads = std::numeric_limits<int>::max();
  const auto limit = [&](std::istream& quotas, std::istream& periods) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (quotas >> quota && periods >> period && quota > 0 && period > 0) {
      threads = std::min(threads, quota / period);
    }
  };
  for (const std::filesystem::path& group : control_groups("cpu")) {
    std::ifstream both(group / "cpu.max");
    limit(both, both);
    std::ifstream quota(group / "cpu.cfs_quota_us");
    std::ifstream period(group / "cpu.cfs_period_us");
    limit(quota, period);
  }
  return static_cast<int>(threads);
}

}  // namespace

int available_threads() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
  const int processors = known ? CPU_COUNT(&allowed) : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(processors, quota_threads()));
}

ThreadPool::ThreadPool(int threads) {
  try {
    for (int worker = 1; worker < threads; ++worker) workers_.emplace_back(&ThreadPool::work, this, worker);
  } catch (const std::system_error& error) {
    stop();
    throw std::system_error(error.code(), "cannot start " + std::to_string(threads) + " threads");
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  wake();
  for (std::thread& worker : workers_) worker.join();
}

tenon_threads ThreadPool::hook() {
  const auto forward = [](void* pool, std::int32_t tasks, tenon_task task, void* closure) {
    static_cast<ThreadPool*>(pool)->parallel_for(tasks, task, closure);
  };
  return {forward, this, static_cast<std::int32_t>(workers_.size()) + 1};
}

void ThreadPool::parallel_for(std::int32_t tasks, tenon_task task, void* closure) {
  if (tasks <= 0) return;
  const auto loop = [&](bool shared) {
    if (shared) return share(tasks, task, closure);
    for (std::int32_t index = 0; index < tasks; ++index) task(closure, index, 0);
  };
  trials_.run(loop, SharingTrials::Clock::now);
}

void ThreadPool::share(std::int32_t tasks, tenon_task task, void* closure) {
  tasks_ = tasks;
  task_ = task;
  closure_.store(closure, std::memory_order_relaxed);
  // The caller always takes task 0, so with one task a thread, each finds its own data in its own cache.
  unclaimed_ = tasks - 1;
  if (sleepers_ > 0) wake();
  follow(callers_hint_, task(closure, 0, 0));
  left_to_workers_ += tasks - 1 - claim_and_run(0, callers_hint_);
  for (int polls = 0; finished_by_workers_.load(std::memory_order_acquire) != left_to_workers_;) {
    relax(polls, callers_hint_);
  }
}

std::int32_t ThreadPool::claim_and_run(std::int32_t worker, tenon_hint& hint) {
  std::int32_t count = 0;
  // The loop is read only after a claim, which keeps it from ending.
  for (std::int32_t left = unclaimed_.load(std::memory_order_relaxed); left > 0;) {
    // The claim and the closure each take a trip to the caller's core; this makes them travel together.
    const auto* closure = static_cast<const char*>(closure_.load(std::memory_order_relaxed));
    for (std::size_t line = 0; line < kApart; line += kApart / 2) hwy::Prefetch(closure + line);
    if (!unclaimed_.compare_exchange_weak(left, left - 1, std::memory_order_acquire,
                                          std::memory_order_relaxed)) {
      continue;
    }
    follow(hint, task_(closure_.load(std::memory_order_relaxed), tasks_ - left, worker));
    ++count;
    --left;
  }
  return count;
}

void ThreadPool::work(std::int32_t worker) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point deadline;
  int polls = 0;
  tenon_hint hint{};
  while (!stopping_.load(std::memory_order_relaxed)) {
    if (const std::int32_t count = claim_and_run(worker, hint); count > 0) {
      finished_by_workers_.fetch_add(count, std::memory_order_release);
      polls = 0;
      continue;
    }
    relax(polls, hint);
    if (polls == kPollsBetweenYields) deadline = Clock::now() + kSpinTime;
    if (polls % kPollsBetweenYields == 0 && Clock::now() > deadline) {
      sleep();
      polls = 0;
    }
  }
}

// Both sides write before they read, in one total order: either the sleeper sees the tasks or the caller sees
// it.
void ThreadPool::sleep() {
  const std::uint32_t alarm = alarm_;
  ++sleepers_;
  if (unclaimed_ == 0 && !stopping_) alarm_.wait(alarm);
  --sleepers_;
}

void ThreadPool::wake() {
  ++alarm_;
  alarm_.notify_all();
}

}  // namespace tenon::host
