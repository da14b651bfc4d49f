// Sound from a file in any format that libsndfile reads. Faults throw tenon::host::Error.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>

namespace tenon::host {

/// Fills its argument with the next samples of one channel, and returns their count. Only at the end of the
/// sound are there fewer than fit.
using SampleSource = std::function<std::size_t(std::span<float> samples)>;

/// The mean of a file's channels at `sample_rate`, read as it is needed. "-" is the standard input.
SampleSource open_audio(const std::filesystem::path& file, int sample_rate);

}  // namespace tenon::host
