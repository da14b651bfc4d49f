#pragma once

#include <memory>
#include <string>

namespace tenon::cli {

/// Whether a person watches stderr.
bool shows_progress();

/// A bar on stderr, if that is a terminal. It leaves nothing behind.
class Progress {
 public:
  explicit Progress(const std::string& activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// `share` goes from 0 to 1.
  void show(double share);
  /// For work of unknown length.
  void tick();

 private:
  struct Bars;
  std::unique_ptr<Bars> bars_;
};

}  // namespace tenon::cli
