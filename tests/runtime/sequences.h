// Several states of one generated decoder, beside the tokens that each should hold.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <cstdint>
#include <cstring>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "host/instance.h"
#include "runtime/tenon.h"

namespace tenon::test {

using Ids = std::vector<std::int32_t>;

struct Stateful {
  const char* image;
  int vocabulary;
  int context;
  int sure_rewind;
  tenon_needs (*needs)();
  tenon_status (*init)(const tenon_instance*);
  tenon_status (*step_batch)(const tenon_instance*, const std::int32_t*, const tenon_feed*, std::int32_t,
                             float*);
  tenon_status (*rewind)(const tenon_instance*, std::int64_t);
  tenon_status (*fork)(const tenon_instance*, const void*, std::int64_t);
  tenon_status (*branch)(const tenon_instance*, void*);
  std::size_t (*saved_bytes)(const tenon_instance*);
  tenon_status (*save)(const tenon_instance*, void*, std::size_t);
  tenon_status (*restore)(const tenon_instance*, const void*, std::size_t);
  tenon_status (*encode)(const tenon_instance*, const std::int32_t*, std::int32_t);
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of names.
#define TENON_STATEFUL(name, NAME, encode)                                                              \
  Stateful {                                                                                            \
    NAME##_WEIGHTS_PATH, NAME##_LOGITS_WIDTH, NAME##_CONTEXT, NAME##_REWIND, name##_needs, name##_init, \
        name##_step_batch, name##_rewind, name##_fork, name##_branch, name##_saved_bytes, name##_save,  \
        name##_restore, encode                                                                          \
  }

/// States and scratch have exactly the stated sizes. They start as NaNs, and even a read past their end
/// faults.
class Sequences {
 public:
  Sequences(const Stateful& model, int threads)
      : model_(model), shared_(model.needs(), model.image, threads) {
    shared_.scratch = allocate(shared_.scratch_bytes);
  }

  /// An instance with a state of its own, which is not initialised.
  tenon_instance add(std::size_t bytes = 0) {
    tenon_instance instance = shared_;  // NOLINT(cppcoreguidelines-slicing): the memory stays here.
    instance.state_bytes = bytes != 0 ? bytes : shared_.state_bytes;
    instance.state = allocate(instance.state_bytes);
    return instance;
  }

  void start(const tenon_instance& instance, const Ids& source) const {
    REQUIRE(model_.init(&instance) == TENON_OK);
    if (model_.encode == nullptr) return;
    REQUIRE(model_.encode(&instance, source.data(), static_cast<std::int32_t>(source.size())) == TENON_OK);
  }

  tenon_status step(const std::vector<tenon_feed>& feeds, const Ids& ids, std::vector<float>& logits) const {
    logits.clear();
    for (const tenon_feed& feed : feeds)
      logits.resize(logits.size() + (std::size_t{1} * feed.wanted * model_.vocabulary));
    return model_.step_batch(&shared_, ids.data(), feeds.data(), static_cast<std::int32_t>(feeds.size()),
                             logits.data());
  }

  /// The logits of the last `wanted` of `ids`.
  std::vector<float> feed(const tenon_instance& instance, const Ids& ids, int wanted = 1) const {
    std::vector<float> logits;
    REQUIRE(step({{instance.state, static_cast<std::int32_t>(ids.size()), wanted}}, ids, logits) == TENON_OK);
    return logits;
  }

  /// The same from an empty state.
  std::vector<float> cold(const Ids& source, const Ids& ids, int wanted = 1) {
    if (spare_.state == nullptr) spare_ = add();
    start(spare_, source);
    return feed(spare_, ids, wanted);
  }

  [[nodiscard]] std::string save(const tenon_instance& instance) const {
    std::string saved(model_.saved_bytes(&instance), '?');
    REQUIRE(model_.save(&instance, saved.data(), saved.size()) == TENON_OK);
    return saved;
  }

 private:
  void* allocate(std::size_t bytes) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t usable = (bytes + page - 1) / page * page;
    char* end = static_cast<char*>(memory_.emplace_back(usable + page, host::Pages::small).data()) + usable;
    REQUIRE(mprotect(end, page, PROT_NONE) == 0);
    return std::memset(end - bytes, 0xff, bytes);
  }

  Stateful model_;
  host::Instance shared_;
  std::deque<host::Mapping> memory_;
  tenon_instance spare_{};
};

}  // namespace tenon::test
