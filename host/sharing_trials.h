#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace tenon::host {

/// Finds out whether a run of short loops is faster shared among threads or left to the caller.
///
/// No size can decide that. Handing over a task takes three times as long when the cores lie apart, which in
/// a virtual machine changes from minute to minute. So now and then it tries the other way, and keeps the
/// faster.
class SharingTrials {
 public:
  using Clock = std::chrono::steady_clock;

  /// Runs one loop, as `loop(shared)`.
  void run(const auto& loop, const auto& now) {
    const bool is_timed = !shares_ || loops_ % kTimedEvery == 0;
    const Clock::time_point start = is_timed ? now() : Clock::time_point();
    loop(shares_);
    if (is_timed) {
      const Clock::duration taken = now() - start;
      if (!shares_ && taken > kLongLoop) *this = {};
      excess_ += taken - kShortLoop;
    }
    if (++loops_ == kWindowLoops) end_window(now());
  }

 private:
  // Several steps of a tiny model, so that it matters little where in a step a window starts.
  static constexpr int kWindowLoops = 256;
  // Of shared loops. A prime meets each of a layer's loops in turn.
  static constexpr int kTimedEvery = 17;
  // Handing over costs at most about a microsecond, so loops that take this long on average always gain.
  static constexpr std::chrono::microseconds kShortLoop{4};
  // One such loop, as of a prompt, is enough to share again.
  static constexpr std::chrono::microseconds kLongLoop{32};
  // The first window of a trial wakes the workers and fills the caches, and the second counts.
  static constexpr int kTrialWindows = 2;
  // Trials that lose then cost under 1%.
  static constexpr int kLongestWait = 256;

  void end_window(Clock::time_point time) {
    const Clock::duration taken = time - std::exchange(window_start_, time);
    const bool are_long = std::exchange(excess_, {}).count() > 0;
    loops_ = 0;
    if (are_long && !on_trial_) {
      *this = {};
      return;
    }
    if (--windows_left_ > 0) return;
    if (on_trial_) {
      if (taken >= to_beat_) shares_ = !shares_;
      windows_left_ = wait_ = std::min(4 * wait_, kLongestWait);
    } else {
      shares_ = !shares_;
      to_beat_ = taken;
      windows_left_ = kTrialWindows;
    }
    on_trial_ = !on_trial_;
  }

  bool shares_ = true;
  bool on_trial_ = false;
  int loops_ = 0;
  int windows_left_ = 2;  ///< Until a trial starts or ends.
  int wait_ = 8;
  Clock::duration excess_{};  ///< Of this window's timed loops over short ones.
  Clock::duration to_beat_{};
  Clock::time_point window_start_;
};

}  // namespace tenon::host
