#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>
#include <map>
#include <system_error>

#include "cli/commands/commands.h"
#include "cli/installation.h"
#include "host/error.h"
#include "host/thread_pool.h"

namespace tenon::cli {
namespace {

constexpr int kDiffers = 1;
constexpr int kBadInput = 2;
constexpr int kMaxTokens = 1 << 30;

CLI::App* add_command(CLI::App& app, ModelFlags& flags, const char* name, const char* summary,
                      const char* example) {
  CLI::App* command = app.add_subcommand(name, summary)->footer(std::string("Example:\n  ") + example);
  command
      ->add_option(
          "MODEL", flags.model,
          "toy, seq2seq512, decoder4096, a .cpp declaration, a checkpoint's folder or a Hugging Face id")
      ->required();
  const std::map<std::string, Precision> precisions{{"exact", Precision::exact},
                                                    {"bf16", Precision::bf16},
                                                    {"int8", Precision::int8},
                                                    {"int4", Precision::int4}};
  const auto set_precision = [&flags, precisions](const std::string& word) {
    flags.options.precision = precisions.at(word);
  };
  command
      ->add_option_function<std::string>("--precision", set_precision,
                                         "By default the declaration's, else exact")
      ->check(CLI::IsMember(precisions));
  command
      ->add_option("--context", flags.options.context,
                   "The most tokens that a decoder is fed, or an encoder takes")
      ->check(CLI::Range(1, kMaxTokens));
  command->add_flag("--slide{4}", flags.options.sinks,
                    "Go on past a full context, keeping its first tokens: 4, or N with --slide=N");
  command->add_flag("--int8-cache", flags.options.int8_cache, "Keep keys and values in 8 bits");
  command->add_option("--threads", flags.threads, "By default all that the process may use")
      ->check(CLI::Range(1, 1024));
  command->add_option("--target", flags.target, "The instruction set, such as avx2 or portable")
      ->capture_default_str();
  CLI::Option* weights = command->add_option("--weights", flags.weights,
                                             "A safetensors file, or a folder that holds one or its shards");
  command->add_option("--random-weights", flags.random_seed, "Seeded random weights")
      ->type_name("SEED")
      ->excludes(weights);
  command->add_option("-D,--define", flags.defines, "A macro for the declaration")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command->add_flag("--json", flags.json, "Print the result as JSON");
  return command;
}

void add_gen(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<GenFlags>();
  CLI::App* command =
      add_command(app, flags, "gen", "Write a model's source, header and weight image",
                  "tenon gen my_model.cpp --weights my_model.safetensors --precision int8 -o out");
  command->add_option("-o,--output", own->folder, "The folder to write to")->required();
  command->add_option("--name", own->name,
                      "Of the files and functions; by default the declaration's or the family's");
  command->add_option("--chunk", flags.options.chunk, "The most tokens in one pass; fewer need less scratch")
      ->check(CLI::Range(1, 1 << 16));
  command->add_flag("--taps,!--no-taps", flags.options.taps, "Report taps to the observer");
  CLI::Option* no_weights =
      command->add_flag("--no-weights", own->no_weights, "Write only the source and the header");
  command->add_flag("--link-weights", own->link_weights, "Also write source that links the weights in")
      ->excludes(no_weights);
  command
      ->add_flag("--standalone", own->standalone,
                 "As --link-weights, and add all that the folder needs to build without Tenon")
      ->excludes(no_weights);
  command->add_flag("--no-text", own->no_text, "Do not link in the table that turns ids into text");
  const CLI::AsSizeValue bytes(/*kb_is_1000=*/false);
  command->add_option("--ram", own->ram, "Bytes for state, scratch and stack, such as 128K")
      ->transform(bytes);
  command->add_option("--flash", own->flash, "Bytes for weights, text and code, such as 1M")
      ->transform(bytes);
  command->add_flag(
      "--for-build-system", own->for_build_system,
      "Also write NAME.tenon.flags for the compiler and NAME.tenon.d with the files that were read");
  command->callback([&flags, own] { gen(flags, *own); });
}

void add_run(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<RunFlags>();
  CLI::App* command = add_command(app, flags, "run", "Generate tokens greedily", "tenon run toy --ids 0,1,2");
  command->add_option("--ids", own->ids, "The prompt, or an encoder-decoder's source")->required();
  command->add_option("--max-tokens", own->max_tokens, "The most new tokens")
      ->check(CLI::Range(1, kMaxTokens))
      ->capture_default_str();
  command->add_option("--temperature", own->temperature,
                      "0 decodes greedily even if the checkpoint asks for sampling");
  command->callback([&flags, own] { run(flags, *own); });
}

void add_eval(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<EvalFlags>();
  CLI::App* command = add_command(app, flags, "eval", "Compute every output at every position",
                                  "tenon eval ./gpt2 --inputs ids.safetensors --outputs logits.safetensors");
  command->add_option("--inputs", own->inputs, "A safetensors file with the model's inputs")->required();
  command->add_option("--outputs", own->outputs, "The safetensors file to write")->required();
  command->add_option("--chunk", own->chunk, "Tokens a step; by default all at once")
      ->check(CLI::Range(1, kMaxTokens));
  command->callback([&flags, own] { eval(flags, *own); });
}

void add_explain(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<ExplainFlags>();
  CLI::App* command = add_command(app, flags, "explain",
                                  "Show each step's shapes, what was fused, and where everything lives",
                                  "tenon explain decoder4096 --tokens 1 --history 128");
  command
      ->add_option("--tokens", own->tokens,
                   "Of a decoder's step (by default 1) or an encoder's input (by default its bound)")
      ->check(CLI::Range(1, kMaxTokens));
  command->add_option("--history", own->history, "Tokens that were fed before the step")
      ->check(CLI::Range(0, kMaxTokens));
  command->add_option("--source", own->source, "Tokens that an encoder-decoder encodes")
      ->check(CLI::Range(1, kMaxTokens));
  command->add_option("--html", own->html,
                      "Also write a page with the graph, the arena, the ring and attention");
  CLI::Option* ids =
      command->add_option("--ids", own->ids, "An input for the heat maps; repeat it for a second input")
          ->allow_extra_args(false);
  command->add_option("--inputs", own->inputs, "The same from a safetensors file")->excludes(ids);
  command->callback([&flags, own] { explain(flags, *own); });
}

void add_verify(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<VerifyFlags>();
  CLI::App* command = add_command(
      app, flags, "verify", "Compare generated code with the interpreter or a PyTorch dump, tap by tap",
      "tenon verify my_model.cpp --weights my_model.safetensors --against dump.safetensors");
  CLI::Option* against = command->add_option(
      "--against", own->against, "A safetensors file with inputs, outputs and taps, such as hidden.3");
  CLI::Option* inputs = command->add_option("--inputs", own->inputs, "A safetensors file with the inputs");
  command->add_option("--tokens", own->tokens, "The length of seeded inputs, if no file gives them")
      ->check(CLI::Range(1, kMaxTokens))
      ->capture_default_str()
      ->excludes(against, inputs);
  command->add_option("--chunk", own->chunk, "Tokens a step; by default all at once")
      ->check(CLI::Range(1, kMaxTokens));
  command
      ->add_option("--tolerance", own->tolerance,
                   "As a share of each tensor's largest value; by default 1e-4 for exact")
      ->check(CLI::NonNegativeNumber);
  command->callback([&flags, own] {
    if (!verify(flags, *own)) throw CLI::RuntimeError(kDiffers);
  });
}

void add_score(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<ScoreFlags>();
  CLI::App* command =
      add_command(app, flags, "score", "Measure perplexity, and mean KL divergence from exact",
                  "tenon score ./gpt2 --precision int4 --ids-file alice.ids");
  command->add_option("--ids-file", own->ids_file, "Token ids, separated by commas or white space")
      ->required();
  command->add_option("--window", own->window, "Tokens that are run from each fresh start; by default 512")
      ->check(CLI::Range(2, kMaxTokens));
  command->add_option("--skip", own->skip, "Positions at the start of each window that are not scored")
      ->check(CLI::Range(0, kMaxTokens));
  command->callback([&flags, own] { score(flags, *own); });
}

void add_bench(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<BenchFlags>();
  CLI::App* command = add_command(app, flags, "bench", "Measure tokens a second",
                                  "tenon bench ./llama --precision int4 --prefill 512 --decode 128");
  const auto add_size = [&](const char* name, int& size, const char* help) {
    command->add_option(name, size, help)
        ->check(CLI::Range(0, kMaxTokens / 2))
        ->capture_default_str()
        ->each([own](const std::string&) { own->sizes_given = true; });
  };
  add_size("--prefill", own->prefill, "Tokens fed in one step; 0 skips it");
  add_size("--decode", own->decode, "Tokens fed one by one; 0 skips it");
  add_size("--depth", own->depth, "Tokens fed before either, untimed");
  command->add_option("--batch", "Sequences at once; only 1 is supported")->check(CLI::IsMember({1}));
  command->add_option("--repeats", own->repeats, "Timed runs")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  command->add_flag("--profile", flags.options.profile, "Also give the time of each kernel");
  command->callback([&flags, own] { bench(flags, *own); });
}

int run_command(int argc, char** argv) {
  CLI::App app("Tenon compiles transformers to C++.", "tenon");
  app.set_version_flag("--version", std::string("tenon ") + kVersion);
  app.require_subcommand(1);
  ModelFlags flags{.threads = host::available_threads()};
  for (const auto add : {add_gen, add_run, add_eval, add_explain, add_verify, add_score, add_bench}) {
    add(app, flags);
  }
  try {
    app.parse(argc, argv);
    return 0;
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
}

int report(const char* kind, const std::exception& error, int code) noexcept {
  static_cast<void>(std::fprintf(stderr, "%s: %s\n", kind, error.what()));
  return code;
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  using namespace tenon::cli;
  try {
    return run_command(argc, argv);
  } catch (const Error& error) {
    return report("error", error, kBadInput);
  } catch (const tenon::host::Error& error) {
    return report("error", error, kBadInput);
  } catch (const std::system_error& error) {
    return report("error", error, kBadInput);
  } catch (const std::bad_alloc& error) {
    return report("error: out of memory", error, kBadInput);
  } catch (const std::exception& error) {
    return report("internal error", error, 1);
  }
}
