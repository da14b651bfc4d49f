#include <array>
#include <bit>
#include <catch2/generators/catch_generators.hpp>
#include <numbers>

#include "host/audio/audio_file.h"
#include "host/audio/log_mel.h"
#include "host/pipeline/timestamps.h"
#include "tests/pipeline/common.h"

namespace tenon::test {
namespace {

void require_audio() {
  if constexpr (!TENON_AUDIO) SKIP("TENON_AUDIO is off");
}

std::vector<float> chirp(int count) {
  std::vector<float> samples;
  for (int index = 0; index < count; ++index) {
    const double time = index;
    samples.push_back(static_cast<float>(0.5 * std::sin(time * time * 1e-4) * std::min(time / 2000, 1.0)));
  }
  return samples;
}

/// A WAV file of floats, with the channels of each frame side by side.
void write_wav(const fs::path& file, std::span<const float> samples, std::uint32_t rate,
               std::uint32_t channels) {
  const auto word = [](std::uint32_t value) {
    return std::string(std::bit_cast<std::array<char, 4>>(value).data(), 4);
  };
  const std::string data(reinterpret_cast<const char*>(samples.data()), samples.size_bytes());
  codegen::write_file(file, "RIFF" + word(36 + data.size()) + "WAVEfmt " + word(16) +
                                word(3 | channels << 16) + word(rate) + word(4 * rate * channels) +
                                word(4 * channels | 32 << 16) + "data" + word(data.size()) + data);
}

/// The tiny Whisper, with languages, tasks and timestamps.
struct Listening {
  explicit Listening(const json& changes = json::object(), const json& config = json::object())
      : checkpoint("whisper_own_head", config.dump()) {
    require_audio();
    json settings = stored_cases("speech_settings");
    settings.merge_patch(changes);
    codegen::write_file(checkpoint.path() / "generation_config.json", settings.dump());
    codegen::write_file(checkpoint.path() / "preprocessor_config.json", stored_cases("speech_input").dump());
  }

  [[nodiscard]] Words to_chirp(int samples) const {
    write_wav(checkpoint.path() / "sound.wav", chirp(samples), kRate, 1);
    return {"run", checkpoint.path(), "--audio", checkpoint.path() / "sound.wav"};
  }

  static constexpr int kRate = 15'200;  // A window has as many samples.
  EditedCheckpoint checkpoint;
};

TEST_CASE("log-mel features are those of transformers, for a padded window and a full one") {
  require_audio();
  CHECK(relative_error(host::log_mel(chirp(9000), {.frames = 100}), stored_tensor("short_chirp")) <=
        kExactTolerance);
  CHECK(relative_error(host::log_mel(chirp(16'000), {.frames = 100}), stored_tensor("full_chirp")) <=
        kExactTolerance);
}

TEST_CASE("a file of any rate gives the mean of its channels, in pieces of any size") {
  require_audio();
  const int rate = GENERATE(8000, 16'000, 44'100);
  const auto tone = [](double seconds) {
    return static_cast<float>(std::sin(2 * std::numbers::pi * 440 * seconds));
  };
  std::vector<float> frames;
  for (int frame = 0; frame < rate; ++frame) {
    for (const float gain : {0.9F, -0.3F, 0.9F})
      frames.push_back(gain * tone(static_cast<double>(frame) / rate));
  }
  const ScratchFolder folder;
  write_wav(folder / "tone.wav", frames, rate, 3);

  const host::SampleSource source = host::open_audio(folder / "tone.wav", 16'000);
  std::vector<float> samples(20'000);
  std::size_t count = 0;
  for (const std::size_t piece : {1, 777, 9000, 10'000, 5})
    count += source(std::span(samples).subspan(count, piece));
  REQUIRE(count == 16'000);
  // The filter rings at both ends, where the tone starts and stops at once.
  std::vector<float> expected;
  for (int index = 500; index < 15'500; ++index) expected.push_back(0.5F * tone(index / 16'000.0));
  CHECK(relative_error(std::span(samples).subspan(500, 15'000), expected) <= kExactTolerance);
}

TEST_CASE("a file without usable sound is refused by name") {
  require_audio();
  const ScratchFolder folder;
  const auto read = [&] {
    std::array<float, 10> samples{};
    host::open_audio(folder / "sound.wav", 16'000)(samples);
  };
  codegen::write_file(folder / "sound.wav", "<html>Not found</html>");
  CHECK_THROWS_WITH(read(), ContainsSubstring("sound.wav as sound"));
  write_wav(folder / "sound.wav", {}, 8000, 1);
  CHECK_THROWS_WITH(read(), ContainsSubstring("sound.wav holds no sound"));
  write_wav(folder / "sound.wav", std::array{0.0F, NAN}, 8000, 1);
  CHECK_THROWS_WITH(read(), ContainsSubstring("not finite"));
}

TEST_CASE("timestamps allow the tokens that transformers allows") {
  const host::Timestamps timestamps{.eos = 12, .none = 18, .latest_start = 3};
  for (const json& stored : stored_cases("timestamps")) {
    std::vector<float> scores(37);
    std::fill_n(scores.begin(), 19, stored["text_score"].get<float>());
    timestamps.constrain(stored["tokens"].get<std::vector<std::int32_t>>(), scores);
    std::vector<int> allowed;
    for (int id = 0; id < 37; ++id) {
      if (std::isfinite(scores[id])) allowed.push_back(id);
    }
    CAPTURE(stored.dump());
    CHECK(stored["allowed"] == allowed);
  }
}

TEST_CASE("a window is cut at its last sure segment, which the next one repeats if that is affordable") {
  using Ids = std::vector<std::int32_t>;
  const auto check = [](const Ids& tokens, bool goes_on, std::size_t kept, int steps, const Ids& overlap) {
    const auto cut = host::Timestamps{.eos = 100, .none = 9999}.cut(tokens, 1500, goes_on);
    CAPTURE(tokens);
    CHECK(cut.tokens == kept);
    CHECK(cut.steps == steps);
    CHECK(cut.overlap == overlap);
  };
  check({10'000, 1, 10'600, 10'600, 2, 3, 11'300, 11'300, 4}, true, 6, 600, {10'000, 2, 3});
  check({10'000, 1, 10'600, 10'600, 2, 3, 11'490}, true, 3, 600, {});  // The window may have cut the 3 short,
  check({10'000, 1, 10'600, 10'600, 2, 3, 11'490}, false, 7, 1500, {});  // but not at the end of the sound.
  check({10'000, 1, 10'600}, true, 3, 1500, {});                         // Silence follows.
  check({10'000, 1, 2}, true, 3, 1500, {});
  check({}, true, 0, 1500, {});
}

TEST_CASE("speech gives the ids of transformers, wherever its language and task are chosen") {
  for (const json& stored : stored_cases("speech")) {
    CAPTURE(stored.dump());
    const Listening whisper(stored["changes"], stored["config"]);
    Words arguments = whisper.to_chirp(12'000);
    for (const auto& flag : stored["flags"].items())
      arguments = arguments + Words{"--" + flag.key(), flag.value()};
    CHECK(result_of(arguments)["ids"] == stored["ids"]);
  }
}

TEST_CASE("the settings of the features may lie in the processor's file, which wins") {
  const Listening whisper;
  codegen::write_file(whisper.checkpoint.path() / "preprocessor_config.json", R"({"hop_length": 200})");
  codegen::write_file(whisper.checkpoint.path() / "processor_config.json",
                      json{{"feature_extractor", stored_cases("speech_input")}}.dump());
  CHECK(result_of(whisper.to_chirp(12'000))["ids"] == stored_cases("speech")[0]["ids"]);
}

TEST_CASE("an unknown language or task, and an input of the wrong kind, are refused") {
  const Listening whisper;
  check_refused(whisper.to_chirp(100) + Words{"--language", "fr"},
                "no language \"fr\"\n  choose one of: de en");
  check_refused(whisper.to_chirp(100) + Words{"--task", "sing"}, "no task \"sing\"");
  check_refused({"run", whisper.checkpoint.path(), "--ids", "1"}, "give Whisper --audio");
  check_refused({"run", "toy", "--audio", whisper.to_chirp(100).back()}, "needs a speech model");
}

TEST_CASE("sound longer than a window is heard to its end, or refused without timestamps") {
  const Listening whisper(json{{"suppress_tokens", nullptr}});
  const json result = result_of(whisper.to_chirp(7 * Listening::kRate / 2));
  CHECK(std::abs(result["seconds"].get<double>() - 3.5) < 1e-9);
  CHECK(result["ids"].size() > 10);  // One window's limit.
  check_refused(Listening(json{{"no_timestamps_token_id", nullptr}}).to_chirp(Listening::kRate + 1),
                "no_timestamps_token_id");
}

}  // namespace
}  // namespace tenon::test
