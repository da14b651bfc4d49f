#include "host/audio/audio_file.h"

#include <sndfile.h>
#include <soxr.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "host/error.h"

namespace tenon::host {
namespace {

constexpr sf_count_t kBlockFrames = 4096;

class AudioFile {
 public:
  AudioFile(const std::filesystem::path& file, int sample_rate)
      : name_(file.string()), file_(sf_open(file.c_str(), SFM_READ, &format_), sf_close) {
    if (!file_) {
      throw Error("cannot read " + name_ + " as sound: " + sf_strerror(nullptr) +
                  "\n  give a WAV, FLAC, Ogg or MP3 file");
    }
    frames_.resize(kBlockFrames * format_.channels);
    soxr_error_t fault = nullptr;
    resampler_.reset(soxr_create(format_.samplerate, sample_rate, 1, &fault, nullptr, nullptr, nullptr));
    require_resampled(fault);
  }

  std::size_t read(std::span<float> samples) {
    std::size_t filled = 0;
    while (filled < samples.size()) {
      if (unused_.empty()) unused_ = read_block();
      const bool ended = unused_.empty();  // No input then tells the resampler to give what it holds back.
      std::size_t taken = 0;
      std::size_t made = 0;
      require_resampled(soxr_process(resampler_.get(), ended ? nullptr : unused_.data(), unused_.size(),
                                     &taken, &samples[filled], samples.size() - filled, &made));
      if (ended && made == 0) break;
      unused_ = unused_.subspan(taken);
      filled += made;
    }
    return filled;
  }

 private:
  /// Mixes the channels down in place.
  std::span<const float> read_block() {
    const sf_count_t count = sf_readf_float(file_.get(), frames_.data(), kBlockFrames);
    if (sf_error(file_.get()) != SF_ERR_NO_ERROR) fail(sf_strerror(file_.get()));
    if (count == 0 && position_ == 0) throw Error(name_ + " holds no sound");
    for (sf_count_t frame = 0; frame < count; ++frame, ++position_) {
      const auto first = frames_.begin() + (frame * format_.channels);
      frames_[frame] =
          std::accumulate(first, first + format_.channels, 0.0F) / static_cast<float>(format_.channels);
      if (!std::isfinite(frames_[frame])) fail("a sample is not finite");
    }
    return std::span(frames_).first(count);
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw Error(name_ + " is damaged after " + std::to_string(position_ / format_.samplerate) +
                " s: " + cause + "\n  export or download it again");
  }

  void require_resampled(soxr_error_t fault) const {
    if (fault == nullptr) return;
    throw Error("cannot resample " + name_ + " from " + std::to_string(format_.samplerate) + " Hz: " + fault);
  }

  std::string name_;
  SF_INFO format_{};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file_;
  std::unique_ptr<soxr, decltype(&soxr_delete)> resampler_{nullptr, soxr_delete};
  std::vector<float> frames_;
  std::span<const float> unused_;
  sf_count_t position_ = 0;
};

}  // namespace

SampleSource open_audio(const std::filesystem::path& file, int sample_rate) {
  return [audio = std::make_shared<AudioFile>(file, sample_rate)](std::span<float> samples) {
    return audio->read(samples);
  };
}

}  // namespace tenon::host
