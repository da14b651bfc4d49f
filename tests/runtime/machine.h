#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cstdint>
#include <cstring>
#include <random>
#include <span>
#include <vector>

#include "host/instance.h"
#include "runtime/tenon.h"

namespace tenon::test {

/// A generated decoder from ids to logits.
struct Generated {
  tenon_needs (*needs)();
  tenon_status (*init)(const tenon_instance*);
  tenon_status (*step)(const tenon_instance*, const std::int32_t*, std::int32_t, std::int32_t, float*);
  const char* image;
  int vocabulary;
};

/// A decoder on exactly the memory that it states, which starts as NaNs and is followed by a guard of them.
class Machine {
 public:
  Machine(const Generated& model, int threads)
      : instance(model.needs(), model.image, threads),
        model_(model),
        state_(instance.state_bytes + kGuard),
        scratch_(instance.scratch_bytes + kGuard) {
    instance.state = std::memset(state_.data(), kFill, state_.size());
    instance.scratch = std::memset(scratch_.data(), kFill, scratch_.size());
    REQUIRE(model.init(&instance) == TENON_OK);
  }

  /// Feeds `ids` in steps whose sizes repeat `sizes`, and returns every row of logits.
  std::vector<float> feed(std::span<const std::int32_t> ids, const std::vector<int>& sizes) {
    std::vector<float> logits(ids.size() * model_.vocabulary);
    bool all_ok = true;
    for (std::size_t fed = 0, turn = 0; fed < ids.size(); ++turn) {
      const int count = std::min(sizes[turn % sizes.size()], static_cast<int>(ids.size() - fed));
      all_ok =
          model_.step(&instance, &ids[fed], count, count, &logits[fed * model_.vocabulary]) == TENON_OK &&
          all_ok;
      fed += count;
    }
    REQUIRE(all_ok);
    REQUIRE(bytes(state_).ends_with(std::string(kGuard, static_cast<char>(kFill))));
    REQUIRE(bytes(scratch_).ends_with(std::string(kGuard, static_cast<char>(kFill))));
    return logits;
  }

  [[nodiscard]] std::string state() const { return std::string(bytes(state_)); }

  host::Instance instance;

 private:
  static constexpr std::size_t kGuard = 4096;
  static constexpr int kFill = 0xff;

  static std::string_view bytes(const host::Mapping& memory) {
    return {static_cast<const char*>(memory.data()), memory.size()};
  }

  Generated model_;
  host::Mapping state_;
  host::Mapping scratch_;
};

inline std::vector<std::int32_t> seeded_ids(std::size_t count, int vocabulary) {
  std::mt19937 random(count);
  std::vector<std::int32_t> ids(count);
  for (std::int32_t& id : ids) id = static_cast<std::int32_t>(random() % vocabulary);
  return ids;
}

}  // namespace tenon::test
