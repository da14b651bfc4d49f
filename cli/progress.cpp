#include "cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <indicators/indeterminate_progress_bar.hpp>
#include <indicators/progress_bar.hpp>
#include <iostream>

#include "cli/environment.h"

namespace tenon::cli {
namespace {

namespace option = indicators::option;
using Clock = std::chrono::steady_clock;

// With the percentage, these fit 80 columns: a line that wraps could not be drawn over.
constexpr std::size_t kBarColumns = 20;
constexpr std::size_t kLabelColumns = 50;

constexpr std::chrono::milliseconds kRedrawTime{80};

/// Keeps both ends, since a path says most at its last. Other bytes than ASCII have no known width.
std::string label_for(std::string activity) {
  std::ranges::replace_if(activity, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  if (activity.size() > kLabelColumns) {
    activity.replace(kLabelColumns / 2, activity.size() - kLabelColumns + 3, "...");
  }
  return activity + ' ';
}

}  // namespace

struct Progress::Bars {
  explicit Bars(const std::string& label)
      : measured(option::PrefixText{label}, option::BarWidth{kBarColumns}, option::ShowPercentage{true},
                 option::Stream{std::cerr}),
        endless(option::PrefixText{label}, option::BarWidth{kBarColumns}, option::Stream{std::cerr}) {}

  bool is_due() {
    if (Clock::now() < due) return false;
    due = Clock::now() + kRedrawTime;
    return true;
  }

  indicators::ProgressBar measured;
  indicators::IndeterminateProgressBar endless;
  Clock::time_point due;
};

bool shows_progress() { return isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb"; }

Progress::Progress(const std::string& activity)
    : bars_(shows_progress() ? std::make_unique<Bars>(label_for(activity)) : nullptr) {}

Progress::~Progress() {
  constexpr const char* kEraseLine = "\r\x1b[K";
  if (bars_) std::cerr << kEraseLine;
}

// At 100% the library would end the line, which could then not be erased.
void Progress::show(double share) {
  if (bars_ && bars_->is_due()) bars_->measured.set_progress(static_cast<std::size_t>(99 * share));
}

void Progress::tick() {
  if (bars_ && bars_->is_due()) bars_->endless.tick();
}

}  // namespace tenon::cli
