#include <fmt/ranges.h>

#include "cli/commands/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/text.h"
#include "codegen/tasks.h"
#include "host/pipeline/sentence_embedder.h"
#include "host/pipeline/status.h"
#include "host/pipeline/text_file.h"

namespace tenon::cli {
namespace {

// Enough that threads seldom wait for the longest line of a block, and few enough that Ctrl-C is prompt.
constexpr std::size_t kLinesForEachThread = 32;

host::TextEncoder encoder_of(const Session& session) {
  const codegen::Graph& graph = session.plan().graph;
  const codegen::Entry& entry = session.interface().whole;
  if (session.interface().has_step || entry.inputs.size() != 1 || entry.outputs.size() != 1 ||
      graph[entry.inputs[0]].op != codegen::Op::kTokens ||
      graph[entry.outputs[0]].shape.tokens != graph[entry.inputs[0]].shape.tokens) {
    throw Error("`embed` needs an encoder from token ids to one row for each\n  name a BERT checkpoint");
  }
  const ir::Shape& rows = graph[entry.outputs[0]].shape;
  return {session.whole<std::remove_pointer_t<decltype(host::TextEncoder::run)>>(),
          static_cast<int>(rows.width()), rows.tokens.extent};
}

/// An instance for one thread, on the session's weights.
struct Worker {
  explicit Worker(Session& session)
      : state(session.plan().needs().state_bytes),
        scratch(session.plan().needs().scratch_bytes),
        instance{session.instance().weights,
                 session.instance().weights_bytes,
                 state.data(),
                 state.size(),
                 scratch.data(),
                 scratch.size()} {
    host::require_ok(session.init(instance));
  }

  host::Mapping state;
  host::Mapping scratch;
  tenon_instance instance;
};

/// A short text gives threads little to share, so each takes whole lines where there are enough.
class Embedders {
 public:
  Embedders(Session& session, const fs::path& folder)
      : session_(session), embedder_(encoder_of(session), folder), workers_(threads()) {}

  [[nodiscard]] std::size_t threads() const { return std::max(session_.instance().threads.count, 1); }
  [[nodiscard]] std::size_t max_tokens() const { return embedder_.max_tokens(); }

  std::vector<host::SentenceEmbedding> embed(const std::vector<std::string>& lines) {
    std::vector<host::SentenceEmbedding> results(lines.size());
    if (threads() == 1 || lines.size() < 2 * threads()) {
      for (std::size_t line = 0; line < lines.size(); ++line) {
        results[line] = embedder_.embed(session_.instance(), lines[line]);
      }
      return results;
    }
    codegen::share_tasks(static_cast<int>(threads()), static_cast<int>(lines.size()),
                         [&](int line, int worker) {
                           std::optional<Worker>& own = workers_[worker];
                           if (!own) own.emplace(session_);
                           results[line] = embedder_.embed(own->instance, lines[line]);
                         });
    return results;
  }

 private:
  Session& session_;
  host::SentenceEmbedder embedder_;
  std::vector<std::optional<Worker>> workers_;
};

std::vector<std::string> read_lines(host::TextFile& file, std::size_t most) {
  std::vector<std::string> lines;
  while (lines.size() < most && !interrupted()) {
    std::optional<std::string> line = file.line();
    if (!line) break;
    lines.push_back(*std::move(line));
  }
  return lines;
}

}  // namespace

void embed(const ModelFlags& flags, const TextFlags& given) {
  std::optional<host::TextFile> file;
  if (given.file) file.emplace(*given.file);
  const Model model = load_model(flags);
  Session session(model, flags);
  Embedders embedders(session, text_folder(model, flags, "`embed`"));

  const InterruptScope scope;
  const Stopwatch stopwatch;
  const auto next_lines = [&] {
    return file ? read_lines(*file, kLinesForEachThread * embedders.threads()) : std::vector<std::string>();
  };
  std::int64_t done = 0;
  std::int64_t cut = 0;
  std::vector<std::string> lines = file ? next_lines() : std::vector{read_prompt(given)};
  if (flags.json) print_now("{\"embeddings\":[");
  for (; !lines.empty(); lines = next_lines()) {
    for (const host::SentenceEmbedding& embedding : embedders.embed(lines)) {
      print_now(flags.json ? fmt::format("{}[{}]", done == 0 ? "" : ",\n", fmt::join(embedding.values, ","))
                           : fmt::format("{}\n", fmt::join(embedding.values, " ")));
      ++done;
      cut += embedding.cut ? 1 : 0;
    }
  }
  if (flags.json) print_now(fmt::format("],\"cut\":{}}}\n", cut));
  if (cut > 0) {
    note("{} of {} lines were cut to {} tokens", cut, done, embedders.max_tokens());
  }
  print_rate(done, "line", stopwatch.seconds());
}

}  // namespace tenon::cli
