#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <map>
#include <span>

#include "cli/commands/commands.h"
#include "cli/installation.h"
#include "cli/literal_values.h"
#include "cli/output.h"
#include "codegen/emit/dispatch.h"
#include "codegen/limits.h"
#include "codegen/targets.h"
#include "host/pipeline/generation_settings.h"
#include "host/thread_pool.h"

namespace tenon::cli {
namespace {

using codegen::kMaxTokens;
using host::kMaxSequences;

constexpr int kDiffers = 1;

void require_known_target(const std::string& name) {
  if (name != codegen::kDispatchTarget) codegen::find_target(name);
}

CLI::App* add_command(CLI::App& app, ModelFlags& flags, const char* name, const char* summary,
                      const char* example) {
  CLI::App* command = app.add_subcommand(name, summary)->footer(std::string("Examples:\n  ") + example);
  command
      ->add_option(
          "MODEL", flags.model,
          "toy, seq2seq512, decoder4096, a .cpp declaration, a checkpoint's folder or a Hugging Face id")
      ->required();
  std::map<std::string, Precision> precisions;
  for (const char* word : kPrecisionNames)
    precisions.emplace(word, static_cast<Precision>(precisions.size()));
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
  command
      ->add_flag("--slide{4}", flags.options.sinks,
                 "Go on past a full context, keeping its first tokens: 4, or N with --slide=N")
      ->transform(plain_number);
  command->add_flag("--int8-cache", flags.options.int8_cache, "Keep keys and values in 8 bits");
  command->add_option("--threads", flags.threads, "By default all that the process may use")
      ->check(CLI::Range(1, 1024));
  command->add_option("--target", flags.target, "The instruction set, such as avx2 or portable")
      ->each(require_known_target)
      ->capture_default_str();
  CLI::Option* weights = command->add_option("--weights", flags.weights,
                                             "A safetensors file, or a folder that holds one or its shards");
  command->add_option("--random-weights", flags.random_seed, "Seeded random weights")
      ->type_name("SEED")
      ->transform(plain_number)
      ->excludes(weights);
  add_repeated(command, "-D,--define", flags.defines, "A macro for the declaration")->type_name("NAME=VALUE");
  command->add_flag("--json", flags.json, "Print the result as JSON");
  return command;
}

/// The options of which a command takes exactly one. Callers may add more.
CLI::App* add_input(CLI::App* command, TextFlags& given, const char* file_help) {
  CLI::App* input = command->add_option_group("Input")->require_option(1);
  input->add_option("--prompt", given.text, "The text itself")->type_name(kProse);
  input->add_option("--prompt-file", given.file, file_help);
  return input;
}

template <class Value>
CLI::Option* add_ranged(CLI::App* command, const char* name, std::optional<Value>& value, Value least,
                        Value most, const char* help) {
  return command->add_option(name, value, help)->check(CLI::Range(least, most).description(""));
}

void add_feeding_chunk(CLI::App* command, int& chunk) {
  command->add_option("--chunk", chunk, "Tokens a step, or a pass of an encoder; by default all at once")
      ->check(CLI::Range(1, kMaxTokens));
}

void add_decoding(CLI::App* command, ChatFlags& own) {
  constexpr float kLarge = 1000;
  DecodingFlags& flags = own.decoding;
  CLI::App* group = command->add_option_group(
      "Decoding", "What is not given follows the checkpoint's generation_config.json");
  add_ranged(group, "--max-tokens", flags.max_tokens, 1, kMaxTokens, "The most new tokens");
  add_ranged(group, "--min-tokens", flags.min_tokens, 0, kMaxTokens, "New tokens before an EOS may come");
  add_ranged(group, "--temperature", flags.temperature, 0.0F, kLarge, "Above 0 samples; 0 is greedy");
  add_ranged(group, "--top-k", flags.top_k, 0, kMaxTokens, "Sample from so many likeliest tokens; 0 for all");
  add_ranged(group, "--top-p", flags.top_p, 0.0F, 1.0F, "Sample from the likeliest with this much in all");
  add_ranged(group, "--min-p", flags.min_p, 0.0F, 1.0F, "Leave out tokens below this share of the likeliest");
  group->add_option("--seed", flags.seed, "Repeats a sample; by default a new one");
  add_ranged(group, "--repetition-penalty", flags.repetition_penalty, 1 / kLarge, kLarge,
             "Above 1 makes tokens that were seen less likely");
  add_ranged(group, "--no-repeat-ngram", flags.no_repeat_ngram, 0, kMaxTokens,
             "No run of so many tokens comes twice; 0 allows all");
  add_repeated(group, "--ban", flags.ban, "A token, or a run such as 5,9, that never comes; may be repeated")
      ->type_name("IDS");
  group->add_option("--force", flags.force, "Tokens that the answer starts with")->type_name("IDS");
  add_repeated(group, "--stop", flags.stop, "End before this text; may be repeated");
  add_ranged(group, "--beams", flags.beams, 1, kMaxSequences, "Beam search of this width");
  add_ranged(group, "--length-penalty", flags.length_penalty, -kLarge, kLarge,
             "The power of a beam's length that divides its score");
  group->add_flag("--logprobs", flags.logprobs, "Also give each new token's log-probability");
  CLI::Option* lookup = group->add_flag("--lookup", flags.lookup,
                                        "Guess ahead from repeats of the text so far; the result stays");
  group->add_option("--draft", flags.draft, "Guess ahead with a smaller model of the same vocabulary")
      ->type_name("MODEL")
      ->excludes(lookup);
  add_ranged(group, "--draft-tokens", flags.draft_tokens, 1, 64, "The most tokens of one guess");
  command->add_option("--system", own.system, "The system message of a conversation")->type_name(kProse);
  command->add_option("--state", own.state,
                      "Keep the prompt's cache in this file, and reuse what an earlier command left there");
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
  command->add_flag("--guards", flags.options.guards,
                    "Part the buffers in scratch, for AddressSanitizer to watch");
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
  CLI::App* command = add_command(
      app, flags, "run", "Continue, translate, answer or transcribe",
      "tenon run google/flan-t5-small --prompt \"translate English to German: The house is wonderful.\"\n"
      "  tenon run openai-community/gpt2 --prompt-file start.txt --temperature 0.8\n"
      "  tenon run openai/whisper-base --audio talk.mp3\n"
      "  tenon run toy --ids 0,1,2");
  CLI::App* input = add_input(command, own->prompt, "The text from a file, or - for the standard input");
  CLI::Option* ids = input->add_option("--ids", own->ids, "The prompt, or an encoder-decoder's source");
  CLI::Option* audio = input->add_option("--audio", own->audio, "A WAV, FLAC, Ogg or MP3 file to transcribe");
  CLI::Option* batch_file = input->add_option("--batch-file", own->batch_file,
                                              "A prompt on each line; the answers keep their order");
  CLI::Option* chat =
      command->add_flag("--chat", own->chat, "Put the prompt into the checkpoint's chat template")
          ->excludes(ids, audio);
  add_decoding(command, *own);
  command->get_option("--system")->needs(chat);
  command->get_option("--state")->excludes(audio, batch_file);
  command->add_option("--batch", own->batch, "Lines of --batch-file that are at work at once")
      ->check(CLI::Range(1, kMaxSequences))
      ->capture_default_str()
      ->needs(batch_file);
  command
      ->add_option("--language", own->language,
                   "Of the speech, such as de or German; by default it is detected")
      ->needs(audio);
  command->add_option("--task", own->task, "transcribe, or translate into English")->needs(audio);
  command->callback([&flags, own] { run(flags, *own); });
}

void add_chat(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<ChatFlags>();
  CLI::App* command =
      add_command(app, flags, "chat", "Hold a conversation, a line for each message; Ctrl-D ends it",
                  "tenon chat HuggingFaceTB/SmolLM2-135M-Instruct --system \"Answer briefly.\"");
  add_decoding(command, *own);
  command->callback([&flags, own] { chat(flags, *own); });
}

void add_embed(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<TextFlags>();
  CLI::App* command =
      add_command(app, flags, "embed", "Give a sentence embedding for each line",
                  "tenon embed sentence-transformers/all-MiniLM-L6-v2 --prompt-file lines.txt");
  add_input(command, *own, "A sentence on each line, or - for the standard input");
  command->callback([&flags, own] { embed(flags, *own); });
}

void add_tokenize(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<TextFlags>();
  CLI::App* command = add_command(app, flags, "tokenize", "Give a text's token ids",
                                  "tenon tokenize openai-community/gpt2 --prompt \"Hello, world\"");
  for (const char* name : {"--define", "--slide", "--int8-cache"})
    command->remove_option(command->get_option(name));
  add_input(command, *own, "The text from a file, line ends included, or - for the standard input");
  command->callback([&flags, own] { tokenize(flags, *own); });
}

void add_eval(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<EvalFlags>();
  CLI::App* command = add_command(app, flags, "eval", "Compute every output at every position",
                                  "tenon eval ./gpt2 --inputs ids.safetensors --outputs logits.safetensors");
  command->add_option("--inputs", own->inputs, "A safetensors file with the model's inputs")->required();
  command->add_option("--outputs", own->outputs, "The safetensors file to write")->required();
  add_feeding_chunk(command, own->chunk);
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
      add_repeated(command, "--ids", own->ids, "An input for the heat maps; repeat it for a second input");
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
  add_feeding_chunk(command, own->chunk);
  command
      ->add_option(
          "--tolerance", own->tolerance,
          "As a share of each tensor's largest value; by default 1e-4 for exact, else what rounding explains")
      ->check(CLI::NonNegativeNumber);
  command->callback([&flags, own] {
    if (!verify(flags, *own)) throw CLI::RuntimeError(kDiffers);
  });
}

void add_score(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<ScoreFlags>();
  CLI::App* command =
      add_command(app, flags, "score", "Measure perplexity, and mean KL divergence from exact",
                  "tenon score openai-community/gpt2 --precision int4 --prompt-file book.txt");
  add_input(command, own->prompt, "The text from a file, or - for the standard input")
      ->add_option("--ids-file", own->ids_file, "Token ids, separated by commas or white space");
  command
      ->add_option("--window", own->window,
                   "Tokens that are run from each fresh start: by default 512, or all with --slide")
      ->check(CLI::Range(2, kMaxTokens));
  command->add_option("--skip", own->skip, "Positions at the start of each window that are not scored")
      ->check(CLI::Range(0, kMaxTokens));
  command->callback([&flags, own] { score(flags, *own); });
}

void add_bench(CLI::App& app, ModelFlags& flags) {
  const auto own = std::make_shared<BenchFlags>();
  CLI::App* command = add_command(app, flags, "bench", "Measure tokens a second",
                                  "tenon bench ./llama --precision int4 --prefill 512 --decode 128");
  add_ranged(command, "--prefill", own->prefill, 0, kMaxTokens / 2,
             "Tokens fed in one step: by default 512; 0 skips it");
  add_ranged(command, "--decode", own->decode, 0, kMaxTokens / 2,
             "Tokens fed one by one: by default 128; 0 skips it");
  command->add_option("--depth", own->depth, "Tokens fed before either, untimed")
      ->check(CLI::Range(0, kMaxTokens / 2));
  command->add_option("--batch", own->batch, "Sequences at once")
      ->check(CLI::Range(1, kMaxSequences))
      ->capture_default_str();
  command->add_option("--repeats", own->repeats, "Timed runs")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  command->add_flag("--profile", flags.options.profile, "Also give the time of each kernel");
  command->callback([&flags, own] { bench(flags, *own); });
}

void add_cache(CLI::App& app, ModelFlags& flags) {
  CLI::App* command = app.add_subcommand("cache", "List or clear the compiled models and packed weights")
                          ->footer("Examples:\n  tenon cache list\n  tenon cache clear")
                          ->require_subcommand(1);
  const auto add_action = [&](const char* name, const char* summary, void (*action)(bool)) {
    command->add_subcommand(name, summary)
        ->callback([&flags, action] { action(flags.json); })
        ->add_flag("--json", flags.json, "Print the result as JSON");
  };
  add_action("list", "Show what takes room", list_cache);
  add_action("clear", "Remove all that Tenon wrote there; downloads stay in the hub's own cache",
             clear_cache);
}

}  // namespace

int run_command_line(int argc, char** argv) {
  CLI::App app("Tenon compiles transformers to C++.", "tenon");
  app.set_version_flag("--version", std::string("tenon ") + kVersion);
  app.require_subcommand(1);
  app.get_formatter()->enable_footer_formatting(false);  // An example stays on one line, ready to copy.
  ModelFlags flags{.threads = host::available_threads()};
  for (const auto add : {add_gen, add_run, add_chat, add_embed, add_tokenize, add_eval, add_explain,
                         add_verify, add_score, add_bench, add_cache}) {
    add(app, flags);
  }
  take_values_literally(app);
  if (argc < 2) {
    print_aside(app.help());
    return kBadInput;
  }
  try {
    app.parse(marked_arguments(std::span(argv, argc).subspan(1)));
    return 0;
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    // A mistyped word also leaves something missing, which CLI11 would report first.
    const std::vector<std::string> unknown = app.remaining(true);
    const bool mistyped = dynamic_cast<const CLI::RequiredError*>(&error) != nullptr && !unknown.empty();
    return (mistyped ? app.exit(CLI::ExtrasError(unknown)) : app.exit(error)) == 0 ? 0 : kBadInput;
  }
}

}  // namespace tenon::cli
