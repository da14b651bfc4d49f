#include "host/thread_pool.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <chrono>
#include <fstream>
#include <latch>

namespace tenon::host {
namespace {

template <class Body>
void run(ThreadPool& pool, int tasks, Body body) {
  pool.parallel_for(
      tasks,
      [](void* closure, std::int32_t task, std::int32_t worker) {
        (*static_cast<Body*>(closure))(task, worker);
        return tenon_hint{64, 4096};  // Unmapped, as a hint may be.
      },
      &body);
}

/// The thread of each of three workers. It ends only if three threads are in the loop at once.
std::vector<pid_t> meet(ThreadPool& pool) {
  std::latch together(3);
  std::vector<pid_t> threads(3);
  run(pool, 3, [&](int, int worker) {
    together.arrive_and_wait();
    threads.at(worker) = gettid();
  });
  return threads;
}

bool is_asleep(pid_t thread) {
  std::string status;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), status);
  return status.contains(") S ");
}

TEST_CASE("every task runs once, and no worker number is in two tasks at a time") {
  const int threads = GENERATE(1, 2, 7);
  ThreadPool pool(threads);
  std::vector<std::atomic<int>> busy(threads);
  std::atomic<int> clashes = 0;
  std::vector<int> runs(40);
  constexpr int kLoops = 4100;
  for (int loop = 0; loop < kLoops; ++loop) {
    run(pool, loop % 41, [&](int task, int worker) {
      clashes += busy.at(worker)++;
      ++runs[task];
      --busy[worker];
    });
  }
  CHECK(clashes == 0);
  for (int task = 0; task < 40; ++task) CHECK(runs[task] == (40 - task) * (kLoops / 41));
}

TEST_CASE("idle workers go to sleep, and wake for the next loop") {
  ThreadPool pool(3);
  // Only these count, since a sanitizer has a thread of its own.
  const std::vector<pid_t> threads = meet(pool);
  const auto sleeping = [&] { return std::ranges::count_if(threads, is_asleep); };
  for (int polls = 0; polls < 5000 && sleeping() < 2; ++polls) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  REQUIRE(sleeping() == 2);
  CHECK(std::ranges::count(meet(pool), 0) == 0);
}

TEST_CASE("the default number of threads follows the affinity mask") {
  int threads = 0;
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof(one), &one) == 0) threads = available_threads();
  }).join();
  CHECK(threads == 1);
}

}  // namespace
}  // namespace tenon::host
