// Prints the microseconds that choosing one token of 150,000 takes, and fails if any way of choosing is over
// the bar. The one argument is the milliseconds of a step, of which the bar is 3%.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "host/mapping.h"
#include "runtime/decoding/engine.h"
#include "runtime/decoding/row_passes.h"

namespace tenon {
namespace {

constexpr int kVocabulary = 150'000;
constexpr int kHistory = 512;
constexpr int kRows = 200;

struct Method {
  const char* name;
  tenon_sampling sampling;
};

constexpr Method kMethods[] = {
    {"greedy", {}},
    {"temperature", {.temperature = 0.8F}},
    {"top-k 50", {.temperature = 0.8F, .top_k = 50}},
    {"top-p 0.9", {.temperature = 0.8F, .top_p = 0.9F}},
    {"min-p 0.05", {.temperature = 0.8F, .min_p = 0.05F}},
    {"penalty, 3-grams, top-k, top-p",
     {.repetition_penalty = 1.1F,
      .no_repeat_ngram_size = 3,
      .temperature = 0.8F,
      .top_k = 50,
      .top_p = 0.9F}},
};

/// The median over rows of normal logits, each newly written as a step would leave it.
double microseconds(const Engine& engine, const tenon_sampling& sampling, float spread) {
  using Clock = std::chrono::steady_clock;
  std::mt19937 random(sampling.top_k);
  std::normal_distribution<float> normal(0, spread);
  std::vector<float> pool(std::size_t{4} * kVocabulary);
  std::ranges::generate(pool, [&] { return normal(random); });
  std::vector<std::int32_t> tokens(kHistory + kRows);
  std::ranges::generate(tokens, [&] { return random() % kVocabulary; });

  tenon_sequence sequence = sequence_in(tokens, sampling);
  sequence.phase = TENON_RUNNING;
  sequence.length = kHistory;
  sequence.max_length = sequence.capacity;
  const host::Mapping memory(kVocabulary * sizeof(float));
  auto* const logits = static_cast<float*>(memory.data());
  std::vector<double> times;
  while (sequence.phase == TENON_RUNNING) {
    std::copy_n(&pool[random() % (pool.size() - kVocabulary)], kVocabulary, logits);
    const Clock::time_point start = Clock::now();
    if (tenon_choose(&engine, &sequence, logits) != TENON_OK) return HUGE_VAL;
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace
}  // namespace tenon

int main(int count, char** arguments) {
  const double bar = 0.03 * 1000 * (count > 1 ? std::strtod(arguments[1], nullptr) : 2);
  const tenon_decoder decoder{.vocabulary = tenon::kVocabulary,
                              .passes = tenon::rt::RowPasses<tenon::kVocabulary>::all()};
  const tenon_instance no_model{};
  std::vector<std::byte> memory(tenon::engine_bytes(decoder));
  const tenon::Engine engine(decoder, no_model, memory);

  // Random weights give flat rows, in which top-p keeps most tokens. Trained models give peaked ones.
  std::printf("%-32s %8s %8s   (bar: %.0f)\n", "microseconds", "flat", "peaked", bar);
  bool met = true;
  for (const tenon::Method& method : tenon::kMethods) {
    const double flat = tenon::microseconds(engine, method.sampling, 1);
    const double peaked = tenon::microseconds(engine, method.sampling, 3);
    std::printf("%-32s %8.1f %8.1f\n", method.name, flat, peaked);
    met = met && std::max(flat, peaked) < bar;
  }
  return met ? 0 : 1;
}
