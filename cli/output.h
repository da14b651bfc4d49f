// Results that are printed as they come, and the line that closes them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace tenon::cli {

/// Writes to stdout at once. Throws if that fails, as on a full disk.
void print_now(std::string_view text);

/// Throws if anything that was printed through stdio could not be written.
void finish_output();

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// "12 lines in 0.10 s, 120.0 lines/s" and `more`, on stderr. `unit` is singular.
void print_rate(std::int64_t count, std::string_view unit, double seconds, std::string_view more = "");

}  // namespace tenon::cli
