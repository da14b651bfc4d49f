#include <array>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>

#include "banded_exact.h"
#include "banded_int4.h"
#include "bounded.h"
#include "generated/seq2seq512.h"
#include "runtime/image.h"
#include "tests/runtime/machine.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

constexpr int kVocabulary = BOUNDED_LOGITS_WIDTH;
constexpr Generated kBounded{bounded_needs, bounded_init, bounded_step, BOUNDED_WEIGHTS_PATH, kVocabulary};

/// A bounded decoder that has been fed five tokens, and must still be in that state when it goes away.
struct Unchanged {
  Unchanged() {
    machine.feed(seeded_ids(5, kVocabulary), {5});
    before = machine.state();
  }
  Unchanged(const Unchanged&) = delete;
  Unchanged& operator=(const Unchanged&) = delete;
  ~Unchanged() { CHECK((machine.state() == before)); }

  Machine machine{kBounded, 2};
  tenon_instance instance = machine.instance;
  std::string before;
  std::array<float, kVocabulary> logits{};
};

TEST_CASE_METHOD(Unchanged, "an id out of range is refused before any chunk runs") {
  for (const std::int32_t bad : {-1, kVocabulary, std::numeric_limits<std::int32_t>::max()}) {
    const std::array<std::int32_t, 5> ids{1, 2, 3, 4, bad};
    CHECK(bounded::step(instance, ids, logits) == TENON_BAD_TOKEN);
  }
}

TEST_CASE_METHOD(Unchanged, "an input that outgrows the context is refused whole") {
  CHECK(bounded::step(instance, seeded_ids(6, kVocabulary), logits) == TENON_CONTEXT_FULL);
  CHECK(bounded_position(&instance) == 5);
}

TEST_CASE_METHOD(Unchanged, "bad counts, pointers and extents are refused") {
  const std::array<std::int32_t, 2> ids{1, 2};
  std::vector<float> ragged(kVocabulary + 1);
  CHECK(bounded_step(&instance, ids.data(), 0, 0, logits.data()) == TENON_TOO_SHORT);
  CHECK(bounded_step(&instance, ids.data(), 2, 3, logits.data()) == TENON_BAD_COUNT);
  CHECK(bounded_step(&instance, ids.data(), 2, -1, logits.data()) == TENON_BAD_COUNT);
  CHECK(bounded_step(&instance, nullptr, 2, 1, logits.data()) == TENON_NULL_POINTER);
  CHECK(bounded_step(&instance, ids.data(), 2, 1, nullptr) == TENON_NULL_POINTER);
  CHECK(bounded_step(nullptr, ids.data(), 2, 1, logits.data()) == TENON_NULL_POINTER);
  CHECK(bounded::step(instance, ids, ragged) == TENON_WRONG_EXTENT);
}

TEST_CASE_METHOD(Unchanged, "short or misaligned memory is refused") {
  const auto with = [&](auto change) {
    tenon_instance changed = instance;
    change(changed);
    return bounded_init(&changed);
  };
  CHECK(with([](tenon_instance& changed) { --changed.state_bytes; }) == TENON_SHORT_MEMORY);
  CHECK(with([](tenon_instance& changed) { --changed.scratch_bytes; }) == TENON_SHORT_MEMORY);
  CHECK(with([](tenon_instance& changed) { ++changed.threads.count; }) == TENON_SHORT_MEMORY);
  for (const int offset : {4, 16, 32}) {
    const auto moved = [&](const void* area) {
      return const_cast<char*>(static_cast<const char*>(area)) + offset;
    };
    CHECK(with([&](tenon_instance& changed) { changed.weights = moved(changed.weights); }) ==
          TENON_MISALIGNED);
    CHECK(with([&](tenon_instance& changed) { changed.state = moved(changed.state); }) == TENON_MISALIGNED);
    CHECK(with([&](tenon_instance& changed) { changed.scratch = moved(changed.scratch); }) ==
          TENON_MISALIGNED);
  }
}

TEST_CASE_METHOD(Unchanged, "an image of another model or precision is refused") {
  for (const char* path : {BANDED_EXACT_WEIGHTS_PATH, BANDED_INT4_WEIGHTS_PATH, TOY_WEIGHTS_PATH}) {
    const host::Mapping other{std::filesystem::path(path)};
    instance.weights = other.data();
    instance.weights_bytes = other.size();
    CHECK(bounded_init(&instance) == TENON_OTHER_MODEL);
    CHECK(bounded::step(instance, std::array<std::int32_t, 1>{1}, logits) == TENON_OTHER_MODEL);
  }
}

TEST_CASE_METHOD(Unchanged, "a damaged image is refused") {
  const host::Mapping copy(instance.weights_bytes);
  auto* bytes = static_cast<unsigned char*>(std::memcpy(copy.data(), instance.weights, copy.size()));
  instance.weights = bytes;
  const auto with_bit_flipped = [&](std::size_t place) {
    bytes[place] ^= 0x80;
    const tenon_status status = bounded_init(&instance);
    bytes[place] ^= 0x80;
    return status;
  };
  CHECK(with_bit_flipped(0) == TENON_NOT_AN_IMAGE);
  CHECK(with_bit_flipped(offsetof(layout::ImageHeader, version)) == TENON_IMAGE_VERSION);
  for (const std::size_t place : {sizeof(layout::ImageHeader), copy.size() / 2, copy.size() - 1}) {
    CHECK(with_bit_flipped(place) == TENON_DAMAGED_IMAGE);
  }
  --instance.weights_bytes;
  CHECK(bounded_init(&instance) == TENON_DAMAGED_IMAGE);
}

TEST_CASE("a state that was never initialised is refused") {
  const host::Instance instance(bounded_needs(), BOUNDED_WEIGHTS_PATH, 1);
  const std::int32_t id = 1;
  CHECK(bounded_step(&instance, &id, 1, 0, nullptr) == TENON_NOT_INITIALISED);
  CHECK(bounded_position(&instance) == -1);
}

TEST_CASE("an encoder-decoder refuses a step before a source, and a source that is too long") {
  // Zeros behind a valid header are an image like any other.
  const tenon_needs needs = seq2seq512_needs();
  const host::Mapping image(needs.weights_bytes);
  const host::Mapping state(needs.state_bytes);
  const host::Mapping scratch(needs.scratch_bytes);
  layout::Checksum checksum;
  checksum.add(static_cast<const std::uint8_t*>(image.data()) + sizeof(layout::ImageHeader),
               image.size() - sizeof(layout::ImageHeader));
  *static_cast<layout::ImageHeader*>(image.data()) = {
      .layout = needs.layout, .bytes = image.size(), .checksum = checksum.value()};
  const tenon_instance instance{image.data(), image.size(),   state.data(),
                                state.size(), scratch.data(), scratch.size()};
  const std::vector<std::int32_t> ids(SEQ2SEQ512_MAX_SRC_LENGTH + 1, 1);

  REQUIRE(seq2seq512_init(&instance) == TENON_OK);
  CHECK(seq2seq512::encode(instance, ids) == TENON_TOO_LONG);
  CHECK(seq2seq512_step(&instance, ids.data(), 1, 0, nullptr) == TENON_NOT_ENCODED);
  CHECK(seq2seq512_encode(&instance, ids.data(), 3) == TENON_OK);
  CHECK(seq2seq512_step(&instance, ids.data(), 1, 0, nullptr) == TENON_OK);
}

TEST_CASE("generation stops when the context is full, and keeps its tokens") {
  Machine machine(kBounded, 1);
  std::array<float, kVocabulary> logits{};
  int emitted = 0;
  const Generation result = generate(bounded::kDecoder, machine.instance, seeded_ids(7, kVocabulary), 100,
                                     logits.data(), [&](std::int32_t) { ++emitted; });
  CHECK(result.status == TENON_OK);
  CHECK(result.stop == Stop::context);
  CHECK(result.tokens == 4);  // One from the prompt, and one from each of the three that still fit.
  CHECK(emitted == 4);
}

TEST_CASE("greedy takes the first of the largest logits, and never a token from logits that are not finite") {
  std::array<float, kVocabulary> logits{};
  logits.fill(-INFINITY);
  std::int32_t token = -1;
  CHECK(banded_exact_greedy(logits.data(), &token) == TENON_NOT_FINITE);
  logits[40] = logits[kVocabulary - 1] = -3;
  CHECK(banded_exact_greedy(logits.data(), &token) == TENON_OK);
  for (const float bad : {NAN, INFINITY}) {
    logits[kVocabulary - 2] = bad;
    CHECK(banded_exact_greedy(logits.data(), &token) == TENON_NOT_FINITE);
  }
  CHECK(token == 40);
}

TEST_CASE("inputs may have the names that generated functions use") {
  require_tenon({"verify", source_path("tests/runtime/namesakes.cpp"), "--random-weights", "1"});
}

}  // namespace
}  // namespace tenon::test
