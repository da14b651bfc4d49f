// Prints this machine's read bandwidth and arithmetic peaks as JSON.
//
// Each figure is the best of several trials and methods: too low a limit would flatter what is held to it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "host/mapping.h"
#include "host/thread_pool.h"
#include "runtime/products.h"

namespace tenon::rt {
namespace {

constexpr int kTrials = 5;
constexpr int kVectorBytes = kLanes * kWordBytes;

/// Hides a value or an address from the optimiser, which must then do the work that leads to it.
template <class T>
void keep(const T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

/// The best rate at which all threads together do `work(thread)`, which is `units` on each.
template <class Work>
double best_rate(host::ThreadPool& pool, double units, Work work) {
  using Clock = std::chrono::steady_clock;
  const int threads = pool.hook().count;
  const auto task = [](void* closure, std::int32_t index, std::int32_t /*worker*/) {
    (*static_cast<Work*>(closure))(index);
    return tenon_hint{};
  };
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Clock::time_point start = Clock::now();
    pool.parallel_for(threads, task, &work);
    best = std::max(best, threads * units / std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

/// One core fetches faster from a few places at once than from one.
template <int kStreams>
double read_rate(host::ThreadPool& pool, const host::Mapping& memory) {
  constexpr int kAheadBytes = 1024;
  const std::size_t lines = (memory.size() - kAheadBytes) / kLineBytes / kStreams / pool.hook().count;
  const std::size_t stream_bytes = lines * kLineBytes;
  return best_rate(pool, static_cast<double>(kStreams * stream_bytes), [&](int thread) {
    const auto* first = static_cast<const std::uint8_t*>(memory.data()) + (stream_bytes * kStreams * thread);
    Words sum = 0U;
    for (std::size_t offset = 0; offset < stream_bytes; offset += kLineBytes) {
      TENON_UNROLL
      for (int stream = 0; stream < kStreams; ++stream) {
        const std::uint8_t* line = first + (stream * stream_bytes) + offset;
        __builtin_prefetch(line + kAheadBytes);
        sum = sum + load_words(line);
      }
    }
    keep(Words(*sum));
  });
}

double bandwidth(host::ThreadPool& pool) {
  const host::Mapping memory(std::size_t{1} << 30);  // Far more than any cache holds.
  std::memset(memory.data(), 1, memory.size());
  return std::max({read_rate<1>(pool, memory), read_rate<2>(pool, memory), read_rate<4>(pool, memory),
                   read_rate<8>(pool, memory)});
}

/// Operations a second of a register tile whose operands stay in the first-level cache.
template <Format kFormat, int kVectors>
double tile_rate(host::ThreadPool& pool) {
  using Step = Product<kFormat>;
  constexpr int kLines = 64;
  constexpr int kPasses = 20'000;
  constexpr int kSums = kTileRows * kVectors;
  constexpr double kOperations = 2.0 * kPasses * kLines * kSums * kLanes * inputs_per_word(kFormat);

  // These bytes make a normal number in every float format; subnormal ones can be slow.
  alignas(kLineBytes) std::uint8_t weights[kLines][kVectors][kVectorBytes];
  std::uint8_t inputs[kLines][kTileRows][Step::kSteps][kWordBytes];
  std::memset(weights, 0x3c, sizeof(weights));
  std::memset(inputs, 0x3c, sizeof(inputs));
  keep(weights);
  keep(inputs);

  return best_rate(pool, kOperations, [&](int /*thread*/) {
    typename Step::Sums sums[kSums];
    TENON_UNROLL
    for (auto& sum : sums) sum = 0;
    for (unsigned turn = 0; turn < kPasses * kLines * Step::kSteps; ++turn) {
      const unsigned line = turn / Step::kSteps % kLines;
      const int step = static_cast<int>(turn % Step::kSteps);
      TENON_UNROLL
      for (int place = 0; place < kSums; ++place) {
        sums[place] = Step::add(sums[place], Step::weights(load_words(weights[line][place % kVectors]), step),
                                read<std::uint32_t>(inputs[line][place / kVectors][step]));
        sums[place].pin();
      }
    }
    typename Step::Sums total = 0;
    TENON_UNROLL
    for (const auto& sum : sums) total = total + sum;
    keep(total);
  });
}

/// The tiles that fill 16 and 32 registers.
template <Format kFormat>
double peak(host::ThreadPool& pool) {
  return std::max(tile_rate<kFormat, 2>(pool), tile_rate<kFormat, 4>(pool));
}

void print_limits(int threads) {
  host::ThreadPool pool(threads);
  // Where the processor lacks a narrow product, a wider one does its work.
  const double f32 = peak<Format::kF32>(pool);
  const double bf16 = std::max(peak<Format::kBf16>(pool), f32);
  const double int8 = std::max(peak<Format::kInt8>(pool), peak<Format::kInt16>(pool));
  std::printf(R"({"target": "%s", "threads": %d, "read": %.4g, "f32": %.4g, "bf16": %.4g, "int8": %.4g})"
              "\n",
              hwy::TargetName(HWY_STATIC_TARGET), threads, bandwidth(pool), f32, bf16, int8);
}

}  // namespace
}  // namespace tenon::rt

int main(int argc, char** argv) {
  const long threads = argc > 1 ? std::strtol(argv[1], nullptr, 10) : tenon::host::available_threads();
  if (argc > 2 || threads < 1 || threads > 1024) {
    std::fputs("usage: limits [THREADS]\nPrints bytes read a second, and operations a second.\n", stderr);
    return 2;
  }
  tenon::rt::print_limits(static_cast<int>(threads));
}
