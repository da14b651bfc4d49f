// Stands in for the other sources where TENON_AUDIO is off.
#include "host/audio/audio_file.h"
#include "host/audio/log_mel.h"
#include "host/error.h"

namespace tenon::host {
namespace {

constexpr const char* kRefusal = "Tenon was built without audio\n  configure it with -DTENON_AUDIO=ON";

}  // namespace

SampleSource open_audio(const std::filesystem::path& file, int /*sample_rate*/) {
  throw Error("cannot read " + file.string() + ": " + kRefusal);
}

std::vector<float> log_mel(std::span<const float> /*samples*/, const MelSettings& /*settings*/) {
  throw Error(kRefusal);
}

}  // namespace tenon::host
