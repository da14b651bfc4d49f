#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <map>
#include <random>

#include "banded_bytes.h"
#include "banded_exact.h"
#include "banded_int4.h"
#include "bounded.h"
#include "codegen/files.h"
#include "generated/toy.h"
#include "runtime/image.h"
#include "runtime/state_layout.h"
#include "tests/runtime/machine.h"
#include "tests/runtime/sequences.h"
#include "tests/support/support.h"
#include "translator.h"

namespace tenon::test {
namespace {

constexpr Stateful kExact = TENON_STATEFUL(banded_exact, BANDED_EXACT, nullptr);
constexpr Stateful kInt4 = TENON_STATEFUL(banded_int4, BANDED_INT4, nullptr);
constexpr Stateful kBytes = TENON_STATEFUL(banded_bytes, BANDED_BYTES, nullptr);
constexpr Stateful kBounded = TENON_STATEFUL(bounded, BOUNDED, nullptr);
constexpr Stateful kToy = TENON_STATEFUL(toy, TOY, nullptr);
constexpr Stateful kTranslator = TENON_STATEFUL(translator, TRANSLATOR, translator_encode);

Ids joined(Ids first, const Ids& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Does random things to a few states, and holds each output against a cold run of the tokens that it stands
/// for.
class RandomWalk {
 public:
  RandomWalk(const Stateful& model, unsigned seed)
      : model_(model), sequences_(model, 1 + static_cast<int>(seed % 3)), random_(seed) {
    for (Slot& slot : slots_) {
      slot.instance = sequences_.add();
      restart(slot);
    }
  }

  void take_turn() {
    Slot& slot = slots_[below(kSlots)];
    Slot& other = slots_[(&slot - slots_ + 1 + below(kSlots - 1)) % kSlots];
    const int action = below(20);
    if (slot.stale || action == 0) return restart(slot);
    if (action < 3) return rewind(slot);
    if (action < 6) return fork(other, slot);
    if (action < 9) return branch(other, slot);
    if (action < 11) return save_and_restore(other, slot);
    step();
  }

 private:
  static constexpr int kSlots = 4;

  struct Slot {
    tenon_instance instance{};
    Ids source;
    Ids ids;
    int sure =
        0;  ///< Tokens of the last step that are still there, all of which a rewind must be able to take.
    const Slot* trunk = nullptr;
    bool stale = false;
  };

  int below(int bound) { return static_cast<int>(random_() % bound); }

  Ids draw(int count) {
    Ids ids(count);
    for (std::int32_t& id : ids) id = below(model_.vocabulary);
    return ids;
  }

  void changed(const Slot& slot) {
    for (Slot& other : slots_) other.stale = other.stale || other.trunk == &slot;
  }

  void become(Slot& slot, const Slot& from, const Slot* trunk) {
    slot = {slot.instance, from.source, from.ids, 0, trunk == &slot ? nullptr : trunk};
    changed(slot);
  }

  void restart(Slot& slot) {
    std::vector<float> logits;
    if (slot.stale) CHECK(sequences_.step({{slot.instance.state, 1, 1}}, {0}, logits) == TENON_STALE_BRANCH);
    become(slot, {.source = draw(1 + below(150))}, nullptr);
    sequences_.start(slot.instance, slot.source);
  }

  void rewind(Slot& slot) {
    const int back = below(1 + std::min(static_cast<int>(slot.ids.size()), 40));
    const tenon_status status = model_.rewind(&slot.instance, std::ssize(slot.ids) - back);
    if (status == TENON_CANNOT_REWIND) {
      CHECK(back > (model_.sure_rewind == 0 ? slot.sure : std::min(slot.sure, model_.sure_rewind)));
      return;
    }
    REQUIRE(status == TENON_OK);
    slot.ids.resize(slot.ids.size() - back);
    slot.sure = 0;
    if (slot.ids.empty() && model_.encode == nullptr) slot.trunk = nullptr;
    changed(slot);
  }

  void fork(Slot& to, const Slot& from) {
    const bool related = !to.stale && (model_.encode == nullptr || to.source == from.source);
    const std::int64_t common = related ? std::ranges::mismatch(to.ids, from.ids).in1 - to.ids.begin() : 0;
    REQUIRE(model_.fork(&to.instance, from.instance.state, common) == TENON_OK);
    become(to, from, from.trunk);
  }

  void branch(Slot& to, const Slot& from) {
    REQUIRE(model_.branch(&to.instance, from.instance.state) == TENON_OK);
    become(to, from, from.trunk != nullptr ? from.trunk : &from);
  }

  void save_and_restore(Slot& to, const Slot& from) {
    const std::string saved = sequences_.save(from.instance);
    REQUIRE(model_.restore(&to.instance, saved.data(), saved.size()) == TENON_OK);
    CHECK(sequences_.save(to.instance) == saved);
    become(to, from, nullptr);
  }

  void step() {
    std::vector<tenon_feed> feeds;
    std::vector<Slot*> fed;
    Ids ids;
    std::vector<float> expected;
    for (Slot& slot : slots_) {
      const bool clashes = std::ranges::any_of(
          fed, [&](const Slot* other) { return other->trunk == &slot || slot.trunk == other; });
      const int room = model_.context == 0 ? 1000 : model_.context - static_cast<int>(slot.ids.size());
      if (slot.stale || clashes || room == 0 || below(4) == 0) continue;
      const Ids more = draw(1 + below(std::min(room, below(4) == 0 ? 150 : 3)));
      slot.sure = static_cast<int>(more.size());
      feeds.push_back({slot.instance.state, slot.sure, below(std::min(slot.sure, 30) + 1)});
      fed.push_back(&slot);
      ids = joined(ids, more);
      slot.ids = joined(slot.ids, more);
      std::ranges::copy(sequences_.cold(slot.source, slot.ids, feeds.back().wanted),
                        std::back_inserter(expected));
    }
    if (feeds.empty()) return;
    std::vector<float> logits;
    REQUIRE(sequences_.step(feeds, ids, logits) == TENON_OK);
    REQUIRE((logits == expected));
    for (const Slot* slot : fed) changed(*slot);
  }

  Stateful model_;
  Sequences sequences_;
  std::mt19937 random_;
  Slot slots_[kSlots];
};

TEST_CASE("any mix of batches, rewinds, forks, branches, saves and restores equals cold runs to the bit") {
  const Stateful model = GENERATE(kExact, kInt4, kBytes, kBounded, kToy, kTranslator);
  const unsigned seed = GENERATE(0, 1, 2);
  RandomWalk walk(model, seed);
  for (int turn = 0; turn < 150; ++turn) {
    CAPTURE(model.image, seed, turn);
    walk.take_turn();
  }
}

TEST_CASE("after a wrap, a short rewind equals a cold run and a deeper one is refused") {
  const Stateful model = GENERATE(kExact, kInt4);
  Sequences sequences(model, 1);
  const tenon_instance instance = sequences.add();
  sequences.start(instance, {});
  const Ids kept = seeded_ids(45, model.vocabulary);
  sequences.feed(instance, joined(kept, {1, 2}));
  CHECK(model.rewind(&instance, 47 - model.sure_rewind - 1) == TENON_CANNOT_REWIND);
  CHECK(model.rewind(&instance, 48) == TENON_CANNOT_REWIND);
  REQUIRE(model.rewind(&instance, 45) == TENON_OK);
  CHECK(model.rewind(&instance, 45 - model.sure_rewind) == TENON_CANNOT_REWIND);
  CHECK(sequences.feed(instance, {7, 8}) == sequences.cold({}, joined(kept, {7, 8})));
}

TEST_CASE("two prompts that share more tokens than the window reuse them") {
  Sequences sequences(kInt4, 1);
  const tenon_instance instance = sequences.add();
  sequences.start(instance, {});
  const Ids prefix = seeded_ids(10, kInt4.vocabulary);
  sequences.feed(instance, joined(prefix, {1, 2, 3, 4, 5}));
  REQUIRE(kInt4.rewind(&instance, 10) == TENON_OK);
  CHECK(sequences.feed(instance, {6, 7}) == sequences.cold({}, joined(prefix, {6, 7})));
}

/// An instance on a copy of another's image, which a test may change.
struct OwnWeights : tenon_instance {
  explicit OwnWeights(const tenon_instance& original) : tenon_instance(original), image(weights_bytes) {
    weights = std::memcpy(image.data(), weights, weights_bytes);
  }

  [[nodiscard]] layout::ImageHeader* header() const {
    return static_cast<layout::ImageHeader*>(image.data());
  }

  host::Mapping image;
};

TEST_CASE("NaNs stay in their own sequence, and go when their step is taken back") {
  const Stateful model = GENERATE(kExact, kInt4, kBytes, kBounded, kToy, kTranslator);
  const int wish = GENERATE(4, 5, 404, 405);
  const int length = model.context == 0 ? wish : wish % 100;
  const bool forks = GENERATE(false, true);
  CAPTURE(model.image, length, forks);
  Sequences sequences(model, 1);
  const Ids source{1, 2};
  const Ids kept = seeded_ids(length, model.vocabulary);
  const OwnWeights spoiled(sequences.add());
  const tenon_instance instance = sequences.add();
  const tenon_instance neighbour = sequences.add();
  for (const tenon_instance& each : {instance, neighbour}) {
    sequences.start(each, source);
    sequences.feed(each, kept);
  }
  std::memset(static_cast<void*>(spoiled.header() + 1), 0xff,
              spoiled.weights_bytes - sizeof(layout::ImageHeader));
  const tenon_feed nans{instance.state, 3, 0};
  REQUIRE(model.step_batch(&spoiled, Ids(3).data(), &nans, 1, nullptr) == TENON_OK);

  std::vector<float> both;
  REQUIRE(sequences.step({{instance.state, 1, 1}, {neighbour.state, 1, 1}}, {3, 3}, both) == TENON_OK);
  CHECK(std::isnan(both[0]));
  CHECK(std::vector(both.begin() + model.vocabulary, both.end()) ==
        sequences.cold(source, joined(kept, {3})));
  REQUIRE(model.rewind(&neighbour, length) == TENON_OK);
  REQUIRE((forks ? model.fork(&instance, neighbour.state, length) : model.rewind(&instance, length)) ==
          TENON_OK);
  CHECK(sequences.feed(instance, {2}) == sequences.cold(source, joined(kept, {2})));
}

TEST_CASE("a state that other weights of the same model have filled is refused") {
  Sequences sequences(kExact, 1);
  const tenon_instance instance = sequences.add();
  sequences.start(instance, {});
  sequences.feed(instance, {1, 2, 3});
  const OwnWeights tuned(sequences.add());
  ++tuned.header()->checksum;
  const tenon_feed feed{instance.state, 1, 0};
  CHECK(kExact.fork(&tuned, instance.state, 0) == TENON_NOT_INITIALISED);
  CHECK(kExact.branch(&tuned, instance.state) == TENON_NOT_INITIALISED);
  CHECK(kExact.step_batch(&tuned, Ids{1}.data(), &feed, 1, nullptr) == TENON_NOT_INITIALISED);
}

TEST_CASE("a branch needs no room for what was encoded, and cannot encode") {
  STATIC_REQUIRE(TRANSLATOR_BRANCH_BYTES < TRANSLATOR_STATE_BYTES);
  Sequences sequences(kTranslator, 2);
  const tenon_instance trunk = sequences.add();
  const tenon_instance branch = sequences.add(TRANSLATOR_BRANCH_BYTES);
  const Ids source = seeded_ids(150, kTranslator.vocabulary);
  const Ids prompt = seeded_ids(131, kTranslator.vocabulary);
  sequences.start(trunk, source);
  sequences.feed(trunk, prompt);
  REQUIRE(translator_branch(&branch, trunk.state) == TENON_OK);
  CHECK(sequences.feed(branch, {1, 2}) == sequences.cold(source, joined(prompt, {1, 2})));
  CHECK(translator_encode(&branch, source.data(), 3) == TENON_SHORT_MEMORY);
  CHECK(translator_fork(&branch, trunk.state, 0) == TENON_SHORT_MEMORY);
}

TEST_CASE("a batch with a fault in any feed changes none of its states") {
  Sequences sequences(kBounded, 1);
  const tenon_instance first = sequences.add();
  const tenon_instance second = sequences.add();
  const tenon_instance branch = sequences.add();
  std::vector<float> logits;
  sequences.start(first, {});
  const auto with = [&](tenon_feed feed) {
    return sequences.step({{first.state, 1, 1}, feed}, Ids(12), logits);
  };
  CHECK(with({second.state, 1, 1}) == TENON_NOT_INITIALISED);
  sequences.start(second, {});
  REQUIRE(bounded_branch(&branch, first.state) == TENON_OK);
  CHECK(with({second.state, 11, 1}) == TENON_CONTEXT_FULL);
  CHECK(with({second.state, 1, 2}) == TENON_BAD_COUNT);
  CHECK(with({first.state, 1, 1}) == TENON_REPEATED_STATE);
  CHECK(with({branch.state, 1, 1}) == TENON_STALE_BRANCH);
  CHECK(with({nullptr, 1, 1}) == TENON_NULL_POINTER);
  CHECK(with({static_cast<char*>(second.state) + 16, 1, 1}) == TENON_MISALIGNED);
  CHECK(bounded_position(&first) == 0);
}

TEST_CASE("a saved state that is damaged, cut short or of other weights is refused and changes nothing") {
  Sequences sequences(kInt4, 1);
  const tenon_instance instance = sequences.add();
  sequences.start(instance, {});
  sequences.feed(instance, {1, 2, 3});
  const std::string saved = sequences.save(instance);
  const auto restore = [&](const std::string& bytes) {
    return kInt4.restore(&instance, bytes.data(), bytes.size());
  };
  const auto flipped = [&](std::size_t place) {
    std::string bytes = saved;
    bytes[place] ^= 1;
    return bytes;
  };
  CHECK(restore(flipped(0)) == TENON_NOT_A_STATE);
  CHECK(restore(flipped(8)) == TENON_STATE_VERSION);
  CHECK(restore(flipped(24)) == TENON_OTHER_STATE);
  CHECK(restore(saved.substr(0, saved.size() - 1)) == TENON_DAMAGED_STATE);
  CHECK(restore("") == TENON_NOT_A_STATE);
  std::map<tenon_status, std::size_t> outcomes;
  for (std::size_t place = 64; place < saved.size(); ++place) ++outcomes[restore(flipped(place))];
  CHECK(outcomes == std::map<tenon_status, std::size_t>{{TENON_DAMAGED_STATE, saved.size() - 64}});
  CHECK(sequences.save(instance) == saved);

  std::string short_room(saved.size() - 1, '?');
  CHECK(kInt4.save(&instance, short_room.data(), short_room.size()) == TENON_SHORT_MEMORY);
  Sequences others(kExact, 1);
  const tenon_instance other = others.add();
  CHECK(kExact.restore(&other, saved.data(), saved.size()) == TENON_OTHER_STATE);
}

TEST_CASE("a saved state with a right checksum and forged numbers is refused, or stays in its memory") {
  Sequences sequences(kTranslator, 1);
  const tenon_instance instance = sequences.add();
  sequences.start(instance, {1, 2, 3});
  sequences.feed(instance, seeded_ids(400, kTranslator.vocabulary));
  const std::string saved = sequences.save(instance);
  const auto restore = [&](const auto& forge) {
    constexpr std::size_t kChecksumPlace = 48;
    std::string bytes = saved;
    char* body = &bytes[layout::kLineBytes];
    layout::Progress progress{};
    std::memcpy(&progress, body, sizeof(progress));
    forge(progress);
    std::memcpy(body, &progress, sizeof(progress));
    layout::Checksum checksum;
    checksum.add(reinterpret_cast<const std::uint8_t*>(body), bytes.size() - layout::kLineBytes);
    const std::uint64_t sum = checksum.value();
    std::memcpy(&bytes[kChecksumPlace], &sum, sizeof(sum));
    return kTranslator.restore(&instance, bytes.data(), bytes.size());
  };
  for (const std::int32_t number : {INT32_MIN, -1, 0, 999, INT32_MAX}) {
    CAPTURE(number);
    const std::int64_t wide = number * (std::int64_t{1} << 32);
    CHECK(restore([&](auto& forged) { std::ranges::fill(forged.lengths, number); }) == TENON_DAMAGED_STATE);
    CHECK(restore([&](auto& forged) { forged.encoded = number; }) == TENON_DAMAGED_STATE);
    CHECK(restore([&](auto& forged) { forged.position = wide; }) == TENON_DAMAGED_STATE);
    CHECK(restore([&](auto& forged) { forged.earliest = wide; }) == TENON_DAMAGED_STATE);
  }
  REQUIRE(restore([](layout::Progress& forged) {
            forged.position += std::int64_t{1} << 61;
            forged.earliest += std::int64_t{1} << 61;
          }) == TENON_OK);
  sequences.feed(instance, Ids(40));
}

TEST_CASE("a saved state holds nothing of an earlier sequence") {
  const Stateful model = GENERATE(kInt4, kBytes);
  Sequences sequences(model, 1);
  const tenon_instance used = sequences.add();
  const tenon_instance fresh = sequences.add();
  for (const tenon_instance& instance : {used, fresh}) sequences.start(instance, {});
  sequences.feed(used, seeded_ids(99, model.vocabulary));
  REQUIRE(model.rewind(&used, 0) == TENON_OK);
  for (const tenon_instance& instance : {used, fresh}) sequences.feed(instance, {1, 2, 3});
  CHECK(sequences.save(used) == sequences.save(fresh));
}

TEST_CASE("a saved state of format version 1 still opens") {
  Stateful stored = kInt4;
  stored.image = TENON_SOURCE_DIR "/tests/runtime/samples/banded_int4.v1";
  Sequences sequences(stored, 1);
  const tenon_instance instance = sequences.add();
  const Ids ids = seeded_ids(41, stored.vocabulary);
  const std::string saved = codegen::read_file(source_path("tests/runtime/samples/banded_int4_state.v1"));
  REQUIRE(stored.restore(&instance, saved.data(), saved.size()) == TENON_OK);
  // Another processor wrote the sample, so some of its products rounded the other way.
  CHECK(relative_error(sequences.feed(instance, {5}), sequences.cold({}, joined(ids, {5}))) < 0.1);
}

}  // namespace
}  // namespace tenon::test
