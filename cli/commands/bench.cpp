#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <nlohmann/json.hpp>

#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/session.h"
#include "codegen/emit/stage.h"

namespace tenon::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int kUsualPrefill = 512;
constexpr int kUsualDecode = 128;

/// Time by kernel, as a model that was generated for profiling reports it.
struct Profile {
  std::vector<Seconds> kernels;
  Clock::time_point last;

  static void kernel_done(void* listener, std::int32_t kernel) {
    auto& profile = *static_cast<Profile*>(listener);
    const Clock::time_point now = Clock::now();
    profile.kernels[kernel] += now - std::exchange(profile.last, now);
  }
};

struct Measurement {
  std::vector<double> tokens_per_s;  ///< Ascending.
  Profile profile;

  [[nodiscard]] double median() const { return tokens_per_s[tokens_per_s.size() / 2]; }
};

/// Feeds a batch of sequences seeded rows and keeps the outputs of each one's last, as generation does.
class Feeder {
 public:
  Feeder(Session& session, int batch, int length)
      : session_(session),
        inputs_(sample_inputs(session.plan(), kUsualPrefill)),
        arguments_(session.plan().graph) {
    const codegen::Arrays streams = sample_inputs(session.plan(), length);
    const codegen::Graph& graph = session.plan().graph;
    for (const int port : session.interface().step.inputs) {
      codegen::Array rows{std::int64_t{batch} * length, {}};
      const std::vector<double>& one = streams.at(graph[port].label).values;
      for (int copy = 0; copy < batch; ++copy) rows.values.append_range(one);
      arguments_.add_input(port, {{graph[port].label, rows}}, 0, rows.rows);
    }
    for (const int port : session.interface().step.outputs) arguments_.add_output(port, batch);
    feeds_.push_back({session.instance().state, 0, 1});
    while (std::ssize(feeds_) < batch) {
      feeds_.push_back({states_.emplace_back(session.instance().state_bytes).data(), 0, 1});
    }
  }

  /// Leaves every sequence after `depth` tokens.
  void start(int depth) {
    session_.start(inputs_);
    arguments_.seek(0);
    if (depth > 0) session_.step(arguments_.in.data(), depth, 0, arguments_.out.data());
    for (const host::Mapping& state : states_) session_.fork_into(state.data());
  }

  void feed(int first, int count) {
    arguments_.seek(first);
    for (tenon_feed& feed : feeds_) feed.count = count;
    session_.step(arguments_.in.data(), feeds_, arguments_.out.data());
  }

 private:
  Session& session_;
  codegen::Arrays inputs_;  ///< For what is encoded, whose length must not hang on what is measured.
  Arguments arguments_;
  std::deque<host::Mapping> states_;
  std::vector<tenon_feed> feeds_;
};

/// Times `work` on `tokens` tokens after an untimed `prepare`. A first run only faults pages in.
Measurement measure(Session& session, int repeats, double tokens, const std::function<void()>& prepare,
                    const std::function<void()>& work) {
  Measurement result;
  result.profile.kernels.resize(session.plan().kernels.size());
  for (int run = 0; run <= repeats; ++run) {
    prepare();
    if (run > 0) session.instance().observer = {nullptr, Profile::kernel_done, &result.profile};
    const Clock::time_point start = result.profile.last = Clock::now();
    work();
    if (run > 0) result.tokens_per_s.push_back(tokens / Seconds(Clock::now() - start).count());
    session.instance().observer = {};
  }
  std::ranges::sort(result.tokens_per_s);
  return result;
}

using Measurements = std::map<std::string, Measurement>;

Measurements measure_encoder(Session& session, const BenchFlags& own) {
  const codegen::Arrays inputs = sample_inputs(session.plan(), own.prefill.value_or(kUsualPrefill));
  const std::int64_t longest = longest_of(inputs);
  if (const int asked = own.prefill.value_or(0); asked > longest) {
    throw Error("--prefill {} is more than the model's bound of {} tokens", asked, longest);
  }
  const auto run = [&] { session.start(inputs); };
  return {{"prefill", measure(session, own.repeats, static_cast<double>(longest), [] {}, run)}};
}

Measurements measure_decoder(Session& session, const BenchFlags& own) {
  const int context = session.plan().context;
  const int room = context == 0 ? INT32_MAX : std::max(context - own.depth, 1);
  const int prefill = own.prefill.value_or(std::min(kUsualPrefill, room));
  const int decode = own.decode.value_or(std::min(kUsualDecode, room));
  const int length = own.depth + std::max(prefill, decode);
  if (context != 0 && length > context) {
    throw Error("the benchmark needs a context of {0} tokens, and the model's is {1}\n  pass --context {0}",
                length, context);
  }
  Feeder feeder(session, own.batch, length);
  const auto prepare = [&] { feeder.start(own.depth); };
  Measurements results;
  if (prefill > 0) {
    results["prefill"] = measure(session, own.repeats, 1.0 * own.batch * prefill, prepare,
                                 [&] { feeder.feed(own.depth, prefill); });
  }
  if (decode > 0) {
    results["decode"] = measure(session, own.repeats, 1.0 * own.batch * decode, prepare, [&] {
      for (int token = 0; token < decode; ++token) feeder.feed(own.depth + token, 1);
    });
  }
  return results;
}

nlohmann::json profile_rows(const codegen::Plan& plan, const Measurement& measurement) {
  const codegen::Names names(plan);
  const auto runs = static_cast<double>(measurement.tokens_per_s.size());
  const Seconds total = std::ranges::fold_left(measurement.profile.kernels, Seconds{}, std::plus{});
  nlohmann::json rows = nlohmann::json::array();
  for (std::size_t kernel = 0; kernel < plan.kernels.size(); ++kernel) {
    const Seconds spent = measurement.profile.kernels[kernel];
    if (spent.count() > 0) {
      rows.push_back({{"kernel", codegen::summarise(plan, names, plan.kernels[kernel])},
                      {"seconds", spent.count() / runs},
                      {"share", spent / total}});
    }
  }
  return rows;
}

}  // namespace

void bench(const ModelFlags& flags, const BenchFlags& own) {
  const Model model = load_model(flags);
  if (own.prefill == 0 && (own.decode == 0 || !model.graph.streams())) {
    throw Error("--prefill 0 leaves nothing to measure");
  }
  if (own.decode > 0) model.require_decoder("--decode");
  if (own.depth > 0) model.require_decoder("--depth");
  if (own.batch > 1) model.require_decoder("--batch");
  const int most = std::max(own.prefill.value_or(kUsualPrefill), own.decode.value_or(kUsualDecode));
  Session session(model, flags.feeding({own.depth + most, own.batch}));
  const tenon_needs needs = session.plan().needs();
  nlohmann::json result{{"prefill_tokens_per_s", nullptr},
                        {"decode_tokens_per_s", nullptr},
                        {"threads", flags.threads},
                        {"weights_bytes", needs.weights_bytes},
                        {"state_bytes", needs.state_bytes},
                        {"scratch_bytes", tenon_scratch_bytes(needs, flags.threads)},
                        {"random_weights", model.random_weights}};
  const auto measure_all = model.graph.streams() ? measure_decoder : measure_encoder;
  for (const auto& [phase, measurement] : measure_all(session, own)) {
    result[phase + "_tokens_per_s"] = measurement.median();
    result[phase + "_runs"] = measurement.tokens_per_s;
    if (flags.options.profile) result[phase + "_profile"] = profile_rows(session.plan(), measurement);
    if (flags.json) continue;
    fmt::print("{}: {:.1f} tokens/s (median of {}; {:.1f} to {:.1f})\n", phase, measurement.median(),
               own.repeats, measurement.tokens_per_s.front(), measurement.tokens_per_s.back());
    for (const nlohmann::json& row : result.value(phase + "_profile", nlohmann::json::array())) {
      fmt::print("  {:5.1f}% {:9.3f} ms  {}\n", 100 * row["share"].get<double>(),
                 1e3 * row["seconds"].get<double>(), row["kernel"].get<std::string>());
    }
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  result["peak_memory_bytes"] = usage.ru_maxrss * 1024;
  if (flags.json) print_json(result);
}

}  // namespace tenon::cli
