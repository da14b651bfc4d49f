#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/dependency_rule.h"
#include "cli/model.h"
#include "cli/output.h"
#include "cli/pack.h"
#include "cli/room.h"
#include "cli/standalone/build_files.h"
#include "cli/standalone/copies.h"
#include "cli/standalone/cross_compiler.h"
#include "cli/standalone/output_folder.h"
#include "cli/text.h"
#include "codegen/budget.h"
#include "codegen/emit/dispatch.h"
#include "codegen/emit/linked.h"
#include "host/error.h"
#include "host/text/tokenizer.h"
#include "runtime/image.h"

namespace tenon::cli {
namespace {

using codegen::Api;
using codegen::Vocabulary;

constexpr const char* kLinked = ".linked.cpp";
constexpr const char* kDecoding = ".decoding.cpp";

/// Adds what it reads to the model's files.
Vocabulary read_vocabulary(Model& model, const ModelFlags& flags) {
  Vocabulary vocabulary{.drops_leading_space = true};
  if (!model.graph.streams()) return vocabulary;
  const std::optional<fs::path> folder = find_text_folder(model, flags);
  if (!folder) {
    for (const std::string& word : model.words()) vocabulary.pieces.push_back(' ' + word);
    return vocabulary;
  }
  for (const char* name : host::kTokenizerFiles) {
    if (fs::exists(*folder / name)) model.files.push_back(*folder / name);
  }
  try {
    const host::Tokenizer tokenizer(*folder);
    for (std::size_t id = 0; id < tokenizer.size(); ++id) {
      vocabulary.pieces.push_back(tokenizer.piece_bytes(static_cast<std::int32_t>(id)));
    }
    vocabulary.drops_leading_space = tokenizer.drops_leading_space();
  } catch (const host::Error& error) {
    throw Error("{}\n  --no-text generates the model without its text", error.what());
  }
  return vocabulary;
}

std::uint64_t checksum_of(const fs::path& image) {
  layout::ImageHeader header;
  codegen::InputFile(image).read(0, std::as_writable_bytes(std::span(&header, 1)));
  return header.checksum;
}

class Generator {
 public:
  Generator(const ModelFlags& flags, const GenFlags& own)
      : flags_(flags),
        own_(own),
        links_(own.link_weights || own.standalone),
        dispatches_(flags.target == codegen::kDispatchTarget),
        target_(codegen::find_target(dispatches_ ? "portable" : flags.target)),
        model_(load_model(flags, !own.no_weights)),
        name_(own.name.empty() ? model_.name : own.name),
        vocabulary_(links_ && !own.no_text ? read_vocabulary(model_, flags) : Vocabulary{}),
        // Without these flags, what is generated does not depend on which compilers are installed.
        compiler_(links_ || own.ram || own.flash ? CrossCompiler::find(target_, own.ram || own.flash)
                                                 : std::nullopt),
        fitted_(fit()),
        api_(fitted_.plan, name_) {}

  void write() const {
    if (links_ && !own_.standalone && !can_link(fitted_.plan)) {
      throw Error(
          "no program can link {} bytes of weights, which is over 2 GiB\n  drop --link-weights, and map the "
          "image",
          fitted_.plan.weights.bytes);
    }
    Files files = sources();
    std::vector<fs::path> read = model_.files;
    for (const std::optional<fs::path>& given : {model_.folder, flags_.weights}) {
      if (given) read.append_range(folders_to_watch(*given));
    }
    if (own_.standalone) {
      Copies copies = copies_for(flags_.target);
      files.merge(build_files(name_, compiled_sources(), target_));
      files.merge(copies.files);
      read.append_range(copies.originals);
    }

    for (const auto& [name, text] : files) require_replaceable(own_.folder / name);
    if (own_.for_build_system) {
      require_replaceable(path(".tenon.flags"), fmt::format("{}\n", fmt::join(codegen::kCommonFlags, "\n")));
      require_replaceable(path(".tenon.d"), name_ + ".cpp: \\\n");
    }
    if (!own_.no_weights) {
      require_replaceable(path(".weights"));
      require_room({room_on_disk(own_.folder)}, fitted_.plan, model_, flags_);
    }
    fs::create_directories(own_.folder);
    if (!own_.no_weights) pack(fitted_.plan, *model_.weights, path(".weights"), flags_.threads);
    if (links_) files[name_ + kLinked] = emit_linked(api_, vocabulary_, checksum_of(path(".weights")));
    write_files(own_.folder, files);
    remove_leftovers(files);
    if (own_.for_build_system) {
      codegen::write_file(path(".tenon.flags"), fmt::format("{}\n", fmt::join(target_.flags, "\n")));
      codegen::write_file(path(".tenon.d"), dependency_rule(path(".cpp"), read));
    }
    if (links_ && !can_link(fitted_.plan)) {
      note("no program can link 2 GiB, so map {} instead", path(".weights").string());
    }
  }

  void report() const {
    const tenon_needs needs = fitted_.plan.needs();
    const std::optional<codegen::Compiled>& compiled = fitted_.compiled;
    if (flags_.json) {
      const nlohmann::json result{{"name", name_},
                                  {"weights_bytes", needs.weights_bytes},
                                  {"state_bytes", needs.state_bytes},
                                  {"scratch_bytes", needs.scratch_bytes},
                                  {"thread_scratch_bytes", needs.thread_scratch_bytes},
                                  {"text_bytes", vocabulary_.table_bytes()},
                                  {"code_bytes", compiled ? nlohmann::json(compiled->code_bytes) : nullptr},
                                  {"stack_bytes", compiled ? nlohmann::json(compiled->stack_bytes) : nullptr},
                                  {"chunk", chunk()},
                                  {"sources", compiled_sources()},
                                  {"compiler_flags", target_.flags},
                                  {"random_weights", model_.random_weights}};
      print_json(result);
      return;
    }
    fmt::print("{}: {} bytes of weights, {} of state, {} of scratch", path(".cpp").string(),
               needs.weights_bytes, needs.state_bytes, needs.scratch_bytes);
    if ((own_.ram || own_.flash) && chunk() > 0) fmt::print(" for a chunk of {}", chunk());
    if (!vocabulary_.pieces.empty()) fmt::print(", {} of text", vocabulary_.table_bytes());
    if (compiled)
      fmt::print(", at most {} of stack and {} of code", compiled->stack_bytes, compiled->code_bytes);
    fmt::print("\n");
  }

 private:
  /// As --chunk would name it; 0 for an encoder that goes whole.
  [[nodiscard]] int chunk() const {
    return fitted_.plan.has_sweeps() ? fitted_.plan.largest_chunk() : fitted_.plan.chunk;
  }

  [[nodiscard]] fs::path path(const std::string& suffix) const { return own_.folder / (name_ + suffix); }

  [[nodiscard]] codegen::Fitted fit() const {
    const auto measure = [&](const codegen::Plan& plan) {
      return compiler_ ? compiler_->measure(Api(plan, name_)) : std::nullopt;
    };
    codegen::Options options = flags_.options_for_target();
    if (own_.ram) options.small_chunk = false;
    return compile_within({own_.ram, own_.flash, vocabulary_.table_bytes()}, model_.graph, options,
                          *model_.weights, measure);
  }

  [[nodiscard]] std::string header() const {
    codegen::Writer more;
    if (dispatches_) declare_dispatch(api_, more);
    if (links_) declare_linked(api_, vocabulary_, more);
    if (compiler_ && fitted_.compiled) {
      more.line("");
      more.line("/* The most stack that any function takes, without interrupts and the caller's hooks.");
      more.line(" * It holds for g++ {} with the flags of the target {}. */",
                fitted_.compiled->compiler_version, target_.name);
      more.line("#define {} {}u", api_.macro("stack_bytes"), fitted_.compiled->stack_bytes);
      if (api_.interface.generates) {
        more.line("#define {} {}u /* more under runtime/decoding/decoding.h */",
                  api_.macro("decoding_stack_bytes"), compiler_->measure(decoding_source()).stack_bytes);
      }
    }
    return emit_header(api_, more);
  }

  /// The linked source is left empty, since it needs the image's checksum.
  [[nodiscard]] Files sources() const {
    Files files{{name_ + ".h", header()}};
    if (links_) files[name_ + kLinked] = "";
    if (own_.standalone) {
      files[name_ + kDecoding] =
          fmt::format("// {}\n{}", codegen::kGeneratedMark,
                      api_.interface.generates ? decoding_source() : "// This model chooses no tokens.\n");
    }
    if (dispatches_) {
      for (const auto& [suffix, text] : emit_dispatch(api_)) files[name_ + suffix] = text;
    } else {
      const bool pinned = own_.standalone && flags_.target != "native";
      files[name_ + ".cpp"] = pinned ? pinned_to(target_, emit_source(api_)) : emit_source(api_);
    }
    return files;
  }

  [[nodiscard]] std::vector<std::string> compiled_sources() const {
    std::vector<std::string> names{name_ + ".cpp"};
    if (links_) names.push_back(name_ + kLinked);
    if (own_.standalone) names.push_back(name_ + kDecoding);
    for (const std::string& suffix : codegen::dispatch_suffixes()) {
      if (dispatches_ && suffix.ends_with(".cpp")) names.push_back(name_ + suffix);
    }
    return names;
  }

  /// What an earlier command wrote for this model with other flags would be caught by `*.cpp`.
  void remove_leftovers(const Files& written) const {
    std::vector<std::string> suffixes = codegen::dispatch_suffixes();
    suffixes.insert(suffixes.end(), {kLinked, kDecoding, ".tenon.cmake", ".tenon.mk"});
    for (const std::string& suffix : suffixes) {
      if (!written.contains(name_ + suffix)) remove_own(path(suffix));
    }
  }

  const ModelFlags& flags_;
  const GenFlags& own_;
  bool links_;
  bool dispatches_;
  codegen::Target target_;
  Model model_;
  std::string name_;
  Vocabulary vocabulary_;
  std::optional<CrossCompiler> compiler_;
  codegen::Fitted fitted_;
  Api api_;
};

}  // namespace

void gen(const ModelFlags& flags, const GenFlags& own) {
  if (own.no_text && !own.link_weights && !own.standalone)
    throw Error("--no-text needs --link-weights or --standalone");
  const Generator generator(flags, own);
  generator.write();
  generator.report();
}

}  // namespace tenon::cli
