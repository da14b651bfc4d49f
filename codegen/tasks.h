#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace tenon::codegen {

/// Calls `task(index, worker)` for each index below `tasks`, on up to `threads` threads, of which the
/// caller's is worker 0. Unlike a model's pool, it is for long tasks, and passes on what they throw.
inline void share_tasks(int threads, int tasks, const std::function<void(int index, int worker)>& task) {
  std::atomic<int> next = 0;
  const auto work = [&](int worker) {
    for (int index = next++; index < tasks; index = next++) task(index, worker);
  };
  std::vector<std::future<void>> helpers;
  for (int worker = 1; worker < std::min(threads, tasks); ++worker) {
    helpers.push_back(std::async(std::launch::async, work, worker));
  }
  work(0);
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace tenon::codegen
