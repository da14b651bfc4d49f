#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/session.h"

namespace tenon::cli {
namespace {

// Rows of logits that are held at once.
constexpr int kRowsAtOnce = 128;

/// A decoder that gives the log-probabilities of a few rows at a time.
class Scorer {
 public:
  Scorer(const Model& model, const ModelFlags& flags) : session_(model, flags) {
    if (!session_.interface().generates || session_.interface().has_whole) {
      throw Error("`score` needs a decoder from token ids to one logit for each id, with no encoder");
    }
    vocabulary_ = plan().graph[session_.interface().step.outputs[0]].shape.width();
    logits_.resize(vocabulary_ * kRowsAtOnce);
  }

  [[nodiscard]] const codegen::Plan& plan() const { return session_.plan(); }

  void start(const codegen::Array& window) {
    session_.start({{plan().graph[session_.interface().step.inputs[0]].label, window}});
  }

  void feed(std::span<const std::int32_t> ids, bool wanted) {
    const void* in = ids.data();
    float* out = logits_.data();
    const auto count = static_cast<std::int32_t>(ids.size());
    if (count > 0) session_.step(&in, count, wanted ? count : 0, &out);
  }

  [[nodiscard]] std::vector<double> log_probabilities(int row) const {
    std::vector<double> values(logits_.begin() + (row * vocabulary_),
                               logits_.begin() + ((row + 1) * vocabulary_));
    const double peak = std::ranges::max(values);
    double total = 0;
    for (const double value : values) total += std::exp(value - peak);
    if (!std::isfinite(total)) require_ok(TENON_NOT_FINITE);
    const double shift = peak + std::log(total);
    for (double& value : values) value -= shift;
    return values;
  }

 private:
  Session session_;
  std::int64_t vocabulary_ = 0;
  std::vector<float> logits_;
};

struct Totals {
  std::int64_t tokens = 0;
  double surprise = 0;
  double divergence = 0;
};

/// `scorers` has the model under test first, and last the exact one, which may be the same.
void score_window(const std::vector<std::unique_ptr<Scorer>>& scorers, const codegen::Array& window, int skip,
                  Totals& totals) {
  const std::vector<std::int32_t> all(window.values.begin(), window.values.end());
  const std::span ids(all);
  for (const auto& scorer : scorers) {
    scorer->start(window);
    scorer->feed(ids.first(skip), false);
  }
  for (std::int64_t first = skip; first < window.rows - 1; first += kRowsAtOnce) {
    const auto rows = static_cast<int>(std::min<std::int64_t>(kRowsAtOnce, window.rows - 1 - first));
    for (const auto& scorer : scorers) scorer->feed(ids.subspan(first, rows), true);
    for (int row = 0; row < rows; ++row, ++totals.tokens) {
      const std::vector<double> tested = scorers.front()->log_probabilities(row);
      totals.surprise -= tested[ids[first + row + 1]];
      if (scorers.size() == 1) continue;
      const std::vector<double> exact = scorers.back()->log_probabilities(row);
      for (std::size_t id = 0; id < exact.size(); ++id) {
        totals.divergence += std::isinf(exact[id]) ? 0 : std::exp(exact[id]) * (exact[id] - tested[id]);
      }
    }
  }
}

}  // namespace

void score(const ModelFlags& flags, const ScoreFlags& own) {
  const codegen::Array ids = parse_ids(codegen::read_file(own.ids_file));
  const Model model = load_model(flags);
  std::vector<std::unique_ptr<Scorer>> scorers;
  scorers.push_back(std::make_unique<Scorer>(model, flags));
  const codegen::Plan& plan = scorers.front()->plan();
  if (plan.precision != Precision::exact) {
    ModelFlags exact = flags;
    exact.options.precision = Precision::exact;
    scorers.push_back(std::make_unique<Scorer>(model, exact));
  }

  constexpr int kUsualWindow = 512;
  const std::int64_t length =
      own.window.value_or(plan.context == 0 ? kUsualWindow : std::min(kUsualWindow, plan.context));
  Totals totals;
  for (std::int64_t first = 0; first < ids.rows; first += length) {
    const std::int64_t rows = std::min(length, ids.rows - first);
    if (rows > own.skip + 1) {
      score_window(scorers, {rows, {ids.values.begin() + first, ids.values.begin() + first + rows}}, own.skip,
                   totals);
    }
  }
  if (totals.tokens == 0) {
    throw Error("{} has {} ids, which leaves none to score\n  a window needs at least --skip + 2",
                own.ids_file.string(), ids.rows);
  }

  const double perplexity = std::exp(totals.surprise / static_cast<double>(totals.tokens));
  const double kl = totals.divergence / static_cast<double>(totals.tokens);
  if (flags.json) {
    fmt::print("{}\n", nlohmann::json{{"perplexity", perplexity},
                                      {"kl", kl},
                                      {"tokens", totals.tokens},
                                      {"weights_bytes", plan.weights.bytes}}
                           .dump());
  } else {
    fmt::print("perplexity {:.4f}, mean KL from exact {:.6f}, over {} tokens\n", perplexity, kl,
               totals.tokens);
  }
}

}  // namespace tenon::cli
