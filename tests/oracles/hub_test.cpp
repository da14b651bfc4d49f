// Hub ids, with a stand-in for the hub's client. tests/checkpoints runs the real one.
#include <algorithm>
#include <cstdlib>

#include "tests/oracles/oracle.h"

namespace tenon::test {
namespace {

constexpr const char* kId = "owner/name";
constexpr const char* kShard = "model-00002-of-00003.safetensors";

class Hub {
 public:
  explicit Hub(const std::string& changes = "{}") : repository_("llama_f32_sharded", changes) {
    fs::create_directory(remote("1_Pooling"));
    for (const char* file :
         {"tokenizer.json", "1_Pooling/config.json", "pytorch_model.bin", "model.fp16.safetensors"}) {
      codegen::write_file(remote(file), "{}");
    }
    codegen::write_file(cache_ / "calls", "");
  }

  [[nodiscard]] fs::path remote(const char* file) const { return repository_.path() / file; }
  [[nodiscard]] fs::path cached(const char* file) const {
    return cache_ / "models--owner--name/snapshots/c0ffee" / file;
  }
  [[nodiscard]] std::string calls() const { return codegen::read_file(cache_ / "calls"); }

  [[nodiscard]] std::vector<std::string> online() const { return environment(repository_.path()); }
  [[nodiscard]] std::vector<std::string> unreachable() const { return environment(cache_ / "nowhere"); }

 private:
  [[nodiscard]] std::vector<std::string> environment(const fs::path& hub) const {
    const std::string path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
    return {"PATH=" + source_path("tests/oracles/fake_hub_client").string() + ':' + path,
            "HF_HUB_CACHE=" + cache_.path().string(), "HF_HUB_OFFLINE=0", "FAKE_HUB=" + hub.string()};
  }

  EditedCheckpoint repository_;
  ScratchFolder cache_;
};

TEST_CASE("a hub id fetches only the files that are needed, and only once") {
  const Hub hub;
  CHECK(generated_source({kId}, hub.online()) == generated_source({fixture("llama_f32_sharded")}));
  CHECK(fs::exists(hub.cached("tokenizer.json")));
  CHECK(fs::exists(hub.cached("1_Pooling/config.json")));
  CHECK(!fs::exists(hub.cached("pytorch_model.bin")));
  CHECK(!fs::exists(hub.cached("model.fp16.safetensors")));

  const std::string calls = hub.calls();
  require_tenon({"explain", kId}, hub.unreachable());
  CHECK(hub.calls() == calls);
}

TEST_CASE("a partial snapshot is completed at its own commit") {
  const Hub hub;
  require_tenon({"explain", kId}, hub.online());
  const std::size_t earlier = hub.calls().size();
  fs::remove(hub.cached("tokenizer.json"));
  fs::remove(hub.cached(kShard));
  require_tenon({"explain", kId}, hub.online());
  CHECK(fs::exists(hub.cached("tokenizer.json")));
  CHECK(fs::exists(hub.cached(kShard)));
  CHECK(hub.calls().find("--revision=main", earlier) == std::string::npos);
}

TEST_CASE("without the hub, a partial snapshot serves as far as it goes") {
  const Hub hub;
  require_tenon({"explain", kId}, hub.online());
  fs::remove(hub.cached("tokenizer.json"));
  CHECK_THAT(require_tenon({"explain", kId}, hub.unreachable()).err,
             Catch::Matchers::ContainsSubstring("as it is cached"));
  fs::remove(hub.cached(kShard));
  check_refused({"explain", kId}, std::string("lacks ") + kShard, hub.unreachable());

  require_tenon({"explain", kId}, hub.online());
  CHECK(fs::exists(hub.cached("tokenizer.json")));
}

TEST_CASE("HF_HUB_OFFLINE keeps the client from being run") {
  const Hub hub;
  std::vector<std::string> environment = hub.online();
  std::ranges::replace(environment, std::string("HF_HUB_OFFLINE=0"), std::string("HF_HUB_OFFLINE=True"));
  check_refused({"explain", kId}, "HF_HUB_OFFLINE is set", environment);
  CHECK(hub.calls().empty());
}

TEST_CASE("a config that is refused costs no download of weights") {
  const Hub hub(R"({"model_type": "mamba"})");
  check_refused({"explain", kId}, "model_type", hub.online());
  CHECK(!hub.calls().contains("safetensors"));
}

TEST_CASE("a repository or a folder with only pickles is refused, with the way to convert it") {
  const Hub hub;
  fs::remove(hub.remote("model.safetensors.index.json"));
  check_refused({"explain", kId}, "save_pretrained", hub.online());
  CHECK(!fs::exists(hub.cached("pytorch_model.bin")));
  check_refused({"explain", hub.remote("")}, "save_pretrained");
}

}  // namespace
}  // namespace tenon::test
