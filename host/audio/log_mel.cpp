#include "host/audio/log_mel.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace tenon::host {
namespace {

// Whisper was trained on these, whatever the sample rate.
constexpr double kHighestHertz = 8000;
constexpr double kLeastPower = 1e-10;
constexpr float kDecadesKept = 8;

// Slaney's scale is linear up to a knee, and then has 27 steps for each factor of 6.4.
constexpr double kKneeHertz = 1000;
constexpr double kKneeMel = 15;

double hertz_of(double mel) {
  return kKneeHertz * (mel < kKneeMel ? mel / kKneeMel : std::pow(6.4, (mel - kKneeMel) / 27));
}

/// A triangle of unit area over some lines of the spectrum.
struct Filter {
  std::size_t first = 0;
  std::vector<double> weights;
};

std::vector<Filter> mel_filters(const MelSettings& settings) {
  const int lines = (settings.window / 2) + 1;
  const double highest_mel = kKneeMel + (27 * std::log(kHighestHertz / kKneeHertz) / std::log(6.4));
  const auto corner = [&](int index) { return hertz_of(highest_mel * index / (settings.bins + 1)); };
  std::vector<Filter> filters(settings.bins);
  for (int bin = 0; bin < settings.bins; ++bin) {
    const double low = corner(bin);
    const double peak = corner(bin + 1);
    const double high = corner(bin + 2);
    for (int line = 0; line < lines; ++line) {
      const double hertz = settings.sample_rate / 2.0 * line / (lines - 1);
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      if (height <= 0) continue;
      if (filters[bin].weights.empty()) filters[bin].first = line;
      filters[bin].weights.push_back(height * 2 / (high - low));
    }
  }
  return filters;
}

std::vector<double> periodic_hann(int length) {
  std::vector<double> weights(length);
  for (int index = 0; index < length; ++index) {
    weights[index] = 0.5 - (0.5 * std::cos(2 * std::numbers::pi * index / length));
  }
  return weights;
}

}  // namespace

std::vector<float> log_mel(std::span<const float> samples, const MelSettings& settings) {
  const int last = settings.samples() - 1;
  const auto mirrored = [&](int index) {
    const int inside = last - std::abs(last - std::abs(index));
    return inside < std::ssize(samples) ? samples[inside] : 0;
  };
  const std::vector<Filter> filters = mel_filters(settings);
  const std::vector<double> hann = periodic_hann(settings.window);
  Eigen::FFT<double> transform({}, Eigen::FFT<double>::HalfSpectrum);
  std::vector<double> piece(settings.window);
  std::vector<std::complex<double>> spectrum;

  std::vector<float> features;
  for (int frame = 0; frame < settings.frames; ++frame) {
    const int first = (frame * settings.hop) - (settings.window / 2);
    for (int index = 0; index < settings.window; ++index)
      piece[index] = hann[index] * mirrored(first + index);
    transform.fwd(spectrum, piece);
    for (const Filter& filter : filters) {
      double power = 0;
      for (std::size_t line = 0; line < filter.weights.size(); ++line) {
        power += filter.weights[line] * std::norm(spectrum[filter.first + line]);
      }
      features.push_back(static_cast<float>(std::log10(std::max(power, kLeastPower))));
    }
  }
  const float floor = std::ranges::max(features) - kDecadesKept;
  for (float& feature : features) feature = (std::max(feature, floor) + 4) / 4;
  return features;
}

}  // namespace tenon::host
