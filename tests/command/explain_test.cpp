#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>
#include <regex>

#include "tests/support/support.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;

bool has_line(const std::string& text, const char* pattern) {
  return std::regex_search(text, std::regex(pattern));
}

TEST_CASE("explain reproduces the worked case of one token after 128") {
  const std::string text = require_tenon({"explain", "decoder4096", "--tokens", "1", "--history", "128"}).out;
  CHECK(has_line(text, R"(hidden +1 x 4096 .* scratch .*fused: product \+)"));
  CHECK(has_line(text, "q_proj_rotated +1 x 32 x 128 .*views: split"));
  CHECK(has_line(text, "cache .* state"));
  CHECK(has_line(text, "self_attn_matrix +12288 x 4096 +int4 +weights"));
  CHECK(has_line(text, "logits +1 x 32000"));
  CHECK_THAT(text, ContainsSubstring("Q 32 x 1 x 128, K 32 x 1 x 128, V 32 x 1 x 128") &&
                       ContainsSubstring("cache 32 x 128 x 128, then 32 x 129 x 128") &&
                       ContainsSubstring("scores and weights 32 x 1 x 129") &&
                       ContainsSubstring("context 32 x 1 x 128, merged to 1 x 4096"));
  constexpr std::int64_t kLayer = (4LL * 4096 * 4096) + (3LL * 4096 * 11008) + (2LL * 129 * 4096);
  CHECK_THAT(text, ContainsSubstring("a token: " + std::to_string(2 * ((32 * kLayer) + (4096LL * 32000))) +
                                     " operations"));
}

TEST_CASE("explain reproduces the worked case of a source of 3 and a target of 5") {
  const std::string text = require_tenon({"explain", "seq2seq512", "--source", "3", "--tokens", "5"}).out;
  CHECK(has_line(text, "memory +3 x 512"));
  CHECK(has_line(text, "states +5 x 512"));
  CHECK(has_line(text, "logits +5 x 32000"));
  CHECK_THAT(text, ContainsSubstring("Q 8 x 3 x 64, K 8 x 3 x 64, V 8 x 3 x 64") &&
                       ContainsSubstring("scores and weights 8 x 3 x 3") &&
                       ContainsSubstring("scores and weights 8 x 5 x 3") &&
                       ContainsSubstring("context 8 x 5 x 64"));
}

TEST_CASE("a browser draws the page's graph, arena, rings and heat map, and words stay text") {
  if (!fs::exists(TENON_BROWSER)) SKIP("Chromium is not installed");
  const ScratchFolder folder;
  require_tenon({"explain", "toy", "--ids", "0,1,2", "--html", folder / "toy.html"});
  const std::string page = codegen::read_file(folder / "toy.html");
  CHECK_FALSE(has_line(page, R"(<script|<link|src=|href=|url\()"));

  // The probe reports what the browser really laid out.
  codegen::write_file(folder / "probed.html", page + R"(<script>
document.title = [...document.querySelectorAll("svg")].filter(s => s.getBBox().width > 50 && s.getBBox().height > 50)
    .map(s => s.ariaLabel).join("|") + "|" + [...document.querySelectorAll("section:last-child svg:last-child text")].map(t => t.textContent).join(" ");
</script>)");
  const Outcome browser = run_program({TENON_BROWSER, "--headless", "--no-sandbox", "--disable-gpu",
                                       "--disable-background-networking", "--no-first-run",
                                       "--user-data-dir=" + (folder / "profile").string(), "--dump-dom",
                                       "file://" + (folder / "probed.html").string()});
  CHECK_THAT(
      browser.out,
      ContainsSubstring(
          "<title>The graph|The arena|The ring k_ring|The ring v_ring|self-attention on seq, layer 0, head 0|"
          "head 0 &lt;bos&gt; &lt;bos&gt; 1.00 我 爱 我 0.33 0.67 爱 0.25 0.25 0.50</title>"));
}

}  // namespace
}  // namespace tenon::test
