// Three generated decoders: straight-line code, int4 with a context, and int8 that slides for ever.
#pragma once

#include <array>
#include <cstring>
#include <fstream>
#include <iterator>
#include <new>
#include <string>
#include <vector>

#include "fuzzed_int4.h"
#include "fuzzed_int8.h"
#include "generated/toy.h"
#include "tests/fuzz/fuzzer.h"

namespace tenon::fuzz {

struct Model {
  std::string image;
  int vocabulary;
  tenon_needs needs;
  decltype(&toy_init) init;
  decltype(&fuzzed_int4_encode) encode;  ///< Null without an encoder.
  decltype(&toy_step) step;
  decltype(&toy_greedy) greedy;
  decltype(&toy_position) position;
  decltype(&toy_rewind) rewind;
  decltype(&toy_saved_bytes) saved_bytes;
  decltype(&toy_save) save;
  decltype(&toy_restore) restore;
};

inline std::string read_file(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

#define TENON_FUZZED(name, NAME, image, encode)                                                             \
  Model {                                                                                                   \
    read_file(image), NAME##_LOGITS_WIDTH, name##_needs(), name##_init, encode, name##_step, name##_greedy, \
        name##_position, name##_rewind, name##_saved_bytes, name##_save, name##_restore                     \
  }

inline const std::array kModels{
    TENON_FUZZED(toy, TOY, TENON_SOURCE_DIR "/tests/runtime/samples/toy.v1", nullptr),
    TENON_FUZZED(fuzzed_int4, FUZZED_INT4, FUZZED_INT4_WEIGHTS_PATH, fuzzed_int4_encode),
    TENON_FUZZED(fuzzed_int8, FUZZED_INT8, FUZZED_INT8_WEIGHTS_PATH, fuzzed_int8_encode)};

inline constexpr std::array<std::int32_t, 7> kIds{1, 2, 3, 0, 5, 4, 1};

/// Aligned memory of an exact size, so that the sanitizer sees a byte too many. It starts as NaNs.
class Area {
 public:
  explicit Area(std::size_t size) : data_(static_cast<char*>(operator new(size, kAlignment))), size_(size) {
    std::memset(data_, 0xff, size);
  }
  explicit Area(std::string_view bytes) : Area(bytes.size()) { bytes.copy(data_, size_); }
  Area(const Area&) = delete;
  Area& operator=(const Area&) = delete;
  ~Area() { operator delete(data_, kAlignment); }

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view bytes() const { return {data_, size_}; }

 private:
  static constexpr std::align_val_t kAlignment{TENON_ALIGNMENT};

  char* data_;
  std::size_t size_;
};

/// A model on memory of its own.
struct Machine {
  Machine(const Model& generated, std::string_view image) : model(generated), weights(image) {}

  /// Runs `call`, and holds it to the promise that a refusal changes nothing.
  template <class Call, class... Arguments>
  tenon_status run(Call call, Arguments... arguments) const {
    const std::string before(state.bytes());
    const tenon_status status = call(&instance, arguments...);
    require(status == TENON_OK || state.bytes() == before, "a refused call changes nothing");
    return status;
  }

  tenon_status start() const {
    const tenon_status status = run(model.init);
    return status == TENON_OK && model.encode != nullptr ? run(model.encode, kIds.data(), 3) : status;
  }

  /// Leaves the last token's logits in `logits`.
  tenon_status step(int count) { return run(model.step, kIds.data(), count, 1, logits.data()); }

  const Model& model;
  Area weights;
  Area state{model.needs.state_bytes};
  Area scratch{model.needs.scratch_bytes};
  std::vector<float> logits = std::vector<float>(model.vocabulary);
  tenon_instance instance{weights.data(), weights.size(), state.data(),
                          state.size(),   scratch.data(), scratch.size()};
};

}  // namespace tenon::fuzz
