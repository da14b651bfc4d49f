#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <numeric>

#include "cli/commands/commands.h"
#include "cli/ids.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/session.h"
#include "cli/text.h"
#include "codegen/rounding.h"
#include "host/pipeline/engine.h"
#include "host/pipeline/status.h"
#include "host/pipeline/text_file.h"

namespace tenon::cli {
namespace {

// Rows of logits that are held at once. Two models then take the same steps, whatever their chunks.
constexpr int kRowsAtOnce = 128;
constexpr int kTokensAtOnce = 2 * kRowsAtOnce;

tenon_decoder decoder_of(const Session& session) {
  if (!session.interface().generates || session.interface().has_whole) {
    throw Error("`score` needs a decoder from token ids to one logit for each id, with no encoder");
  }
  return session.description();
}

/// A decoder that scores a window step by step.
class Scorer {
 public:
  Scorer(const Model& model, const ModelFlags& flags)
      : session_(model, flags), engine_(decoder_of(session_), session_.instance(), kRowsAtOnce) {
    engine_.budget = kTokensAtOnce;
  }

  [[nodiscard]] const codegen::Plan& plan() const { return session_.plan(); }
  [[nodiscard]] int port() const { return session_.interface().step.inputs[0]; }
  [[nodiscard]] const tenon_decoder& decoder() const { return engine_.decoder; }

  /// The window has more than `skip` + 1 tokens.
  void start(const codegen::Array& window, int skip) {
    session_.start({{plan().graph[port()].label, window}});
    ids_.assign(window.values.begin(), window.values.end());
    rows_.resize(ids_.size() - 1 - skip);
    std::iota(rows_.begin(), rows_.end(), skip);
    log_probabilities_.resize(rows_.size());
    const auto visit = [](void* visitor, std::int32_t /*row*/, const float* logits) {
      Scorer& scorer = *static_cast<Scorer*>(visitor);
      scorer.logits_.insert(scorer.logits_.end(), logits, logits + scorer.decoder().vocabulary);
    };
    scoring_ = {.text = {ids_.data(), static_cast<std::int32_t>(ids_.size())},
                .rows = {rows_.data(), static_cast<std::int32_t>(rows_.size())},
                .log_probabilities = log_probabilities_.data(),
                .visit = visit,
                .visitor = this};
  }

  [[nodiscard]] bool is_done() const { return scoring_.scored == scoring_.rows.count; }
  [[nodiscard]] const std::vector<float>& log_probabilities() const { return log_probabilities_; }

  /// The rows of logits that this step scored. They last until the next.
  const std::vector<float>& step() {
    logits_.clear();
    host::require_ok(tenon_score(&engine_, &scoring_));
    return logits_;
  }

 private:
  Session session_;
  host::Engine engine_;
  std::vector<std::int32_t> ids_;
  std::vector<std::int32_t> rows_;
  std::vector<float> log_probabilities_;
  std::vector<float> logits_;
  tenon_scoring scoring_{};
};

/// The exponentials are the model's own vector code. The sums are doubles, since they nearly cancel.
double divergence(const tenon_decoder& decoder, const float* exact, const float* tested) {
  const auto exponentiate = [&](const float* logits, std::vector<float>& weights) {
    std::int32_t best = 0;
    host::require_ok(decoder.passes.largest(logits, &best));
    weights.resize(decoder.vocabulary);
    decoder.passes.exponentiate(logits, decoder.vocabulary, logits[best], 1,
                                std::numeric_limits<float>::lowest(), weights.data());
    return static_cast<double>(logits[best]);
  };
  std::vector<float> exact_weights;
  std::vector<float> tested_weights;
  const double peaks = exponentiate(tested, tested_weights) - exponentiate(exact, exact_weights);
  double exact_sum = 0;
  double tested_sum = 0;
  double gaps = 0;
  for (std::int32_t id = 0; id < decoder.vocabulary; ++id) {
    exact_sum += exact_weights[id];
    tested_sum += tested_weights[id];
    if (exact_weights[id] > 0) gaps += exact_weights[id] * (static_cast<double>(exact[id]) - tested[id]);
  }
  return (gaps / exact_sum) + peaks + std::log(tested_sum / exact_sum);
}

struct Totals {
  std::int64_t tokens = 0;
  double surprise = 0;
  double divergence = 0;
};

/// `exact` is null where that is the model under test.
void score_window(Scorer& tested, Scorer* exact, const codegen::Array& window, int skip, Totals& totals,
                  const std::function<void()>& on_step) {
  tested.start(window, skip);
  if (exact != nullptr) exact->start(window, skip);
  while (!tested.is_done()) {
    const std::vector<float>& logits = tested.step();
    const std::int32_t vocabulary = tested.decoder().vocabulary;
    totals.tokens += std::ssize(logits) / vocabulary;
    on_step();
    if (exact == nullptr) continue;
    const std::vector<float>& exact_logits = exact->step();
    for (std::size_t first = 0; first < logits.size(); first += vocabulary) {
      totals.divergence += divergence(tested.decoder(), &exact_logits.at(first), &logits[first]);
    }
  }
  for (const float value : tested.log_probabilities()) totals.surprise -= value;
}

Totals score_text(Scorer& tested, Scorer* exact, const codegen::Array& ids, std::int64_t length, int skip) {
  Totals totals;
  Progress progress("scoring");
  const double windows = std::ceil(static_cast<double>(ids.rows) / static_cast<double>(length));
  const double all = std::max(1.0, static_cast<double>(ids.rows) - (windows * (skip + 1)));
  for (std::int64_t first = 0; first < ids.rows; first += length) {
    const std::int64_t rows = std::min(length, ids.rows - first);
    if (rows <= skip + 1) continue;
    score_window(tested, exact, {rows, {ids.values.begin() + first, ids.values.begin() + first + rows}}, skip,
                 totals, [&] { progress.show(std::min(1.0, static_cast<double>(totals.tokens) / all)); });
  }
  return totals;
}

codegen::Array read_ids(const Model& model, const ModelFlags& flags, const ScoreFlags& own) {
  if (own.ids_file) {
    host::TextFile file(*own.ids_file);
    return parse_ids(file.joined_lines(), file.name());
  }
  const std::string text =
      own.prompt.file ? host::TextFile(*own.prompt.file).plain_text() : read_prompt(own.prompt);
  const std::vector<std::int32_t> ids =
      host::Tokenizer(text_folder(model, flags, "a text in words")).encode(text);
  return {std::ssize(ids), {ids.begin(), ids.end()}};
}

}  // namespace

void score(const ModelFlags& flags, const ScoreFlags& own) {
  const Model model = load_model(flags);
  const codegen::Array ids = read_ids(model, flags, own);
  constexpr int kUsualWindow = 512;
  const int window = own.window.value_or(flags.options.sinks ? INT32_MAX : kUsualWindow);
  const ModelFlags tested_flags = flags.feeding({std::min<std::int64_t>(window, ids.rows)});
  Scorer tested(model, tested_flags);
  const codegen::Plan& plan = tested.plan();
  const std::string source = own.ids_file.value_or(own.prompt.file.value_or("the prompt"));
  check_ids(ids, vocabulary_of(plan.graph, tested.port()), source);
  std::unique_ptr<Scorer> exact;
  if (rounds(plan)) {
    ModelFlags exact_flags = tested_flags;
    exact_flags.options.precision = Precision::exact;
    exact_flags.options.int8_cache = false;
    exact_flags.options.own_precisions = false;
    exact = std::make_unique<Scorer>(model, exact_flags);
  }

  const int length = own.window || plan.context == 0 ? window : std::min(window, plan.context);
  const Totals totals = score_text(tested, exact.get(), ids, length, own.skip);
  if (totals.tokens == 0) {
    throw Error("{} has {} ids, which leaves none to score\n  a window needs at least --skip + 2", source,
                ids.rows);
  }

  const double perplexity = std::exp(totals.surprise / static_cast<double>(totals.tokens));
  const double kl = totals.divergence / static_cast<double>(totals.tokens);
  if (flags.json) {
    print_json({{"perplexity", perplexity},
                {"kl", kl},
                {"tokens", totals.tokens},
                {"weights_bytes", plan.weights.bytes}});
  } else {
    fmt::print("perplexity {:.4f}, mean KL from exact {:.6f}, over {} tokens\n", perplexity, kl,
               totals.tokens);
  }
}

}  // namespace tenon::cli
