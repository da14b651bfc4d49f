// Checkpoints as they arrive: saved on other systems, half copied, or far too large.
#include <catch2/generators/catch_generators.hpp>
#include <regex>

#include "tests/pipeline/common.h"

namespace tenon::test {
namespace {

using codegen::read_file;
using codegen::write_file;

constexpr const char* kLlama = "llama_f16_tied";

Words run(const fs::path& checkpoint) { return {"run", checkpoint, "--ids", "7,11,7", "--max-tokens", "6"}; }

TEST_CASE("a read-only folder of links, with an odd name and configs from Windows, gives the same tokens") {
  const ScratchFolder scratch;
  const fs::path folder = scratch / "-it's \"模型\" $(x) `y`; *";
  fs::create_directory(folder);
  fs::create_symlink(fixture(kLlama) / "model.safetensors", folder / "model.safetensors");
  for (const char* name : {"config.json", "generation_config.json"}) {
    const std::string text = json::parse(read_file(fixture(kLlama) / name)).dump(1);
    write_file(folder / name, "\xef\xbb\xbf" + std::regex_replace(text, std::regex("\n"), "\r\n"));
  }
  fs::create_directory_symlink(folder, scratch / "link");
  const json expected = result_of(run(fixture(kLlama)))["ids"];
  const fs::file_time_type changed = fs::last_write_time(folder);
  fs::permissions(folder, fs::perms::owner_read | fs::perms::owner_exec);
  CHECK(result_of(run(folder))["ids"] == expected);
  CHECK(result_of(run(scratch / "link/"))["ids"] == expected);
  CHECK((fs::last_write_time(folder) == changed));  // Permissions do not stop root.
  fs::permissions(folder, fs::perms::owner_all);
}

TEST_CASE("a file of a checkpoint that cannot be what its name says is refused, and never passed over") {
  require_tokenizers();
  const std::string name = GENERATE("config.json", "generation_config.json", "tokenizer.json",
                                    "tokenizer_config.json", "model.safetensors.index.json");
  CAPTURE(name);
  const ScratchFolder folder;
  fs::copy(speller(), folder.path());
  const fs::path file = folder / name;
  const auto check = [&](const std::string& cause) {
    const Outcome outcome =
        run_tenon({name.starts_with("token") ? "tokenize" : "run", folder.path(), "--prompt", "a"});
    CHECK(outcome.exit_code == 2);
    CHECK_THAT(outcome.err, ContainsSubstring(file) && ContainsSubstring(cause));
    fs::remove(file);
  };
  if (name == "generation_config.json") fs::copy(fixture(kLlama) / "model.safetensors", folder.path());

  write_file(file, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n");
  check("Git LFS pointer");
  write_file(file, "{\"a\": ");
  check("not valid JSON");
  write_file(file, "{\"a\": " + std::string(100, '['));
  check("deep");
  write_file(file, "{}");
  fs::resize_file(file, 100'000'001);
  check("the most is 100000000");
  fs::create_symlink("../../blobs/gone", file);
  check("No such file");
  REQUIRE(run_program({"mkfifo", file}).exit_code == 0);
  check("not a regular file");
}

TEST_CASE("broken weights end the command with the file and the cause, and give no token") {
  const EditedCheckpoint llama(kLlama);
  const fs::path file = llama.path() / "model.safetensors";
  const auto check = [&](const std::string& place, const std::string& cause) {
    const Outcome outcome = run_tenon(run(llama.path()));
    CHECK(outcome.exit_code == 2);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, ContainsSubstring(place) && ContainsSubstring(cause));
  };
  const auto set_gain = [&](float gain) {
    llama.edit_tensors(
        [&](Tensors& tensors) { std::ranges::fill(tensors.at("model.norm.weight").values, gain); });
  };

  for (const float gain : {NAN, INFINITY}) {
    set_gain(gain);
    check(llama.path(), "model.norm.weight");
  }
  set_gain(3e38F);  // It is finite, and the logits are not.
  check("error", "finite");
  fs::resize_file(file, fs::file_size(file) - 1);
  check(file, "cut short");
}

TEST_CASE("control characters from a checkpoint reach a terminal as escapes") {
  require_tokenizers();
  const ScratchFolder folder;
  fs::copy(speller(), folder.path());
  const auto check = [](const Words& arguments) {
    const Outcome outcome = run_tenon(arguments);
    CHECK(outcome.exit_code == 2);
    CHECK_THAT(outcome.err, ContainsSubstring(R"(\x1b[2J\x9b木)") && !ContainsSubstring("\x1b"));
  };
  write_file(folder / "chat_template.jinja", "{{ raise_exception('\x1b[2J\u009b木') }}");
  check({"explain", folder / "\x1b[2J\u009b木"});
  if (run_program({"python3", "-c", "import jinja2"}).exit_code != 0) SKIP("there is no python3 with Jinja2");
  check(on_speller("run", folder.path()) + Words{"--chat", "--prompt", "a"});
}

TEST_CASE("a config that disagrees with the tensors is refused with a tensor's name") {
  const auto [changes, message] = GENERATE(table<std::string, std::string>({
      {R"({"num_hidden_layers": 1})", "left over  model.layers.1.input_layernorm.weight"},
      {R"({"intermediate_size": 54})", "wrong shape  model.layers.0.mlp."},
  }));
  check_refused(run(EditedCheckpoint(kLlama, changes).path()), message);
}

TEST_CASE("a config past a limit, or one that points to other files, is refused by the key's name") {
  const auto [name, changes, message] = GENERATE(table<std::string, std::string, std::string>({
      {kLlama, R"({"num_hidden_layers": 1025})", "num_hidden_layers is 1025, and the most is 1024"},
      {"bart_bare", R"({"decoder_layers": 16000000})", "decoder_layers is 16000000"},
      {kLlama, R"({"vocab_size": 16777217})", "vocab_size is 16777217"},
      {kLlama, R"({"num_attention_heads": 65536, "head_dim": 65536})", "num_attention_heads is 65536"},
      {"t5_tied", R"({"num_heads": 65536, "d_kv": 65536})", "num_heads is 65536"},
      {"t5_tied", R"({"relative_attention_max_distance": 8000000})", "max_distance is 8000000"},
      {kLlama, R"({"rms_norm_eps": 1e300})", "rms_norm_eps is 1e+300"},
      {kLlama, R"({"transformers_weights": "ema.safetensors"})", "transformers_weights is"},
      {kLlama, R"({"configuration_files": ["config.5.0.0.json"]})", "configuration_files is"},
      {kLlama, R"({"hidden_act": "\u001b[2J\u202e\"); abort();"})", R"(is "\u001b[2J\u202e\"); abort();")"},
  }));
  check_refused(run(EditedCheckpoint(name, changes).path()), message);
}

TEST_CASE("layer types that do not repeat within 128 layers are refused") {
  Words types(129, "full_attention");
  types.front() = "sliding_attention";
  const json changes{{"num_hidden_layers", types.size()}, {"layer_types", types}};
  check_refused(run(EditedCheckpoint("mistral_bare_window", changes.dump()).path()), "at most 128 layers");
}

TEST_CASE("a declaration past a limit is refused with the size") {
  const ScratchFolder folder;
  write_file(folder / "wide.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto wide(Scope p) { return input<seq<2>, heads<65536>, head<65536>>(p, "x") * 2; }
constexpr auto graph = encoder_of<wide>();
)");
  check_refused({"explain", folder / "wide.cpp"}, "4294967296 elements a token, and the most is 16777216");
  check_refused({"explain", "decoder4096", "-D", "LAYERS=1025"}, "1025 layers");
}

TEST_CASE("a window, a bound or a padding that would overflow is refused with the size") {
  const ScratchFolder folder;
  write_file(folder / "far.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto far(Scope p) {
  const auto x = input<seq<2147483647>, heads<1>, head<80>>(p, "x");
  return attention(x, x, x, MASK) + sum<taps<1>>(first_token(unfold<taps<1>, 1, PADDING, 0>(input<src<2>>(p, "y"))));
}
constexpr auto graph = decoder_of<far>();
)");
  const auto explain = [&](const std::string& mask, const std::string& padding = "0") {
    return Words{"explain", folder / "far.cpp", "-D", "MASK=" + mask, "-D", "PADDING=" + padding};
  };
  require_tenon(explain("window<8>"));
  require_tenon(explain("causal") + Words{"--context", "8"});
  check_refused(explain("causal"), "2147483647 tokens in a cache");
  check_refused(explain("window<2147483647>"), "2147483647 tokens in a cache");
  check_refused(explain("window<8>", "2000000000"), "2000000000 tokens in a stride or a padding");
}

TEST_CASE("a prompt without an end is refused") {
  require_tokenizers();
  const ScratchFolder folder;
  write_file(folder / "prompt", "");
  fs::resize_file(folder / "prompt", 100'000'001);
  check_refused({"tokenize", speller(), "--prompt-file", folder / "prompt"}, "more than 100000000 bytes");
}

TEST_CASE("a model too large for the process is refused before it is packed, with flags that fit") {
  const ScratchFolder folder;
  const auto refusal = [&](const std::string& kilobytes, const Words& flags) {
    const Outcome outcome = run_in_shell("ulimit -v " + kilobytes + " && \"$@\"",
                                         Words{"run", "decoder4096", "--ids", "1"} + flags, folder.path());
    CHECK(outcome.exit_code == 2);
    return outcome.err;
  };
  if (run_in_shell("ulimit -v 7000000 && \"$@\"", {"--version"}, folder.path()).exit_code != 0) {
    SKIP("the command does not start in a limited address space, as under a sanitizer");
  }
  // Its 6.7e9 weights take 6.8 GB in int8 and 3.5 GB in int4, and its cache 2.2 GB.
  CHECK_THAT(refusal("6400000", {"--precision", "exact"}), ContainsSubstring("--precision int4 "));
  CHECK_THAT(refusal("3000000", {}), ContainsSubstring("no precision would fit"));
}

TEST_CASE("a state counts against memory as far as a command may feed it") {
  // A token takes 64 kB of state: 2 MB for a short answer, and 4 TB for the context.
  const EditedCheckpoint wide(kLlama, R"({"num_hidden_layers": 32, "head_dim": 128, "num_attention_heads": 2,
      "num_key_value_heads": 2})");
  const Words model{wide.path(), "--random-weights", "1", "--context", "67108864"};
  CHECK(result_of(Words{"run"} + model + Words{"--ids", "1", "--min-tokens", "3", "--max-tokens", "3"})["ids"]
            .size() == 3);
  check_refused(Words{"run"} + model + Words{"--ids", "1", "--max-tokens", "60000000"},
                "MB of memory for 60000000 tokens at");
  check_refused(Words{"bench"} + model + Words{"--prefill", "60000", "--batch", "1000"},
                "for 60000 tokens in each of 1000 sequences");
}

TEST_CASE("an image that the disk cannot hold is refused before anything is written") {
  const EditedCheckpoint huge(
      kLlama, R"({"hidden_size": 3072, "intermediate_size": 16777216, "num_hidden_layers": 1024})");
  const fs::path folder = huge.path() / "new/out";
  check_refused({"gen", huge.path(), "--random-weights", "1", "-o", folder},
                "MB of free space in " + folder.string());
  CHECK(!fs::exists(folder));
  check_refused(run(huge.path()) + Words{"--random-weights", "1"}, "MB of memory");
}

TEST_CASE("an encoder-decoder's settings without a start token start from their BOS, as in transformers") {
  const EditedCheckpoint marian("marian_copies");
  write_file(marian.path() / "generation_config.json", R"({"bos_token_id": 7})");
  require_tenon({"gen", marian.path(), "--no-weights", "-o", marian.path()});
  CHECK_THAT(read_file(marian.path() / "marian.h"), ContainsSubstring("MARIAN_START_TOKEN 7"));
}

TEST_CASE("force_bos_token_to_be_generated forces the BOS") {
  const auto first_token = [](const std::string& changes) {
    return result_of(run(EditedCheckpoint("bart_bare", changes).path()))["ids"][0];
  };
  REQUIRE(first_token("{}") != 1);
  CHECK(first_token(R"({"force_bos_token_to_be_generated": true})") == 1);
}

TEST_CASE("force_bos_token_to_be_generated counts only in settings that were made from a config") {
  const EditedCheckpoint bart("bart_bare");
  const auto first_token = [&](bool from_config) {
    const json settings{{"bos_token_id", 1},
                        {"decoder_start_token_id", 5},
                        {"force_bos_token_to_be_generated", true},
                        {"_from_model_config", from_config}};
    write_file(bart.path() / "generation_config.json", settings.dump());
    return result_of(run(bart.path()))["ids"][0];
  };
  CHECK(first_token(true) == 1);
  CHECK(first_token(false) != 1);
}

}  // namespace
}  // namespace tenon::test
