#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <random>

#include "codegen/compile.h"
#include "codegen/interpreter.h"
#include "codegen/passes/arena.h"
#include "codegen/passes/expand.h"
#include "codegen/passes/simplify.h"
#include "codegen/passes/weight_layout.h"
#include "dsl/tenon.h"
#include "tests/runtime/banded.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using codegen::Area;
using codegen::Kernel;
using codegen::Op;
using codegen::Plan;
using codegen::Rate;
using D = model<80>;
using Source = tenon::Tensor<src<9>, D>;
using Target = tenon::Tensor<tgt<12>, D>;

const codegen::RandomWeights weights(3);

constexpr auto translator(Scope p) {
  const Source memory = linear(input<src<9>, D>(p, "source"), Linear<D, D>(p / "encoder"));
  const Target start = Embedding<vocab<50>, D>(p / "embedding")(tokens<tgt<12>>(p)) * sqrt(scalar(p, 80));
  return layers<3>(p / "layers", start, [&](Target y, MultiheadAttention<D, heads<2>> w) -> Target {
    return tap("hidden", y + multihead_attention(y, memory, w, full));
  });
}

template <bool kLeftFirst>
constexpr auto two_branches(Scope p) {
  const Target x = input<tgt<12>, D>(p, "x");
  const auto branch = [&](const char* name) { return linear(x, Linear<D, D>(p / name)); };
  const Target first = branch(kLeftFirst ? "left" : "right");
  const Target second = branch(kLeftFirst ? "right" : "left");
  branch("dead");
  return kLeftFirst ? exp(first) - exp(first) * second : exp(second) - exp(second) * first;
}

constexpr auto leaks(Scope p) {
  Target inner;
  const Target x = layers<2>(p / "layers", input<tgt<12>, D>(p, "x"),
                             [&](Target y, Linear<D, D> w) -> Target { return inner = linear(y, w); });
  return x + inner;
}

constexpr void early_output(Scope p) {
  const Target x = input<tgt<12>, D>(p, "x");
  const Target gate = linear(x, Linear<D, D>(p / "gate"));
  output(p, "aside", linear(x, Linear<D, D>(p / "aside")));
  output(p, "y", layers<2>(p / "layers", x, [&](Target y, Scope) -> Target {
           const auto split_y = split<heads<2>>(y);
           return merge<D>(attention(split_y, split_y, split_y, causal)) * gate;
         }));
}

template <bool kInLoop>
constexpr auto tap_of_its_own(Scope p) {
  const Target x = input<tgt<12>, D>(p, "x");
  if (kInLoop) layers<2>(p / "layers", x, [](Target y, Scope) -> Target { return tap("inside", y * y); });
  if (!kInLoop) tap("error", x - input<tgt<12>, D>(p, "wanted"));
  return exp(x);
}

constexpr auto namesakes(Scope p) {
  const auto memory = input<seq<16>, heads<2>, D>(p, "source");
  return attention(input<seq<32>, heads<2>, D>(p, "x"), memory, memory, full);
}

constexpr auto only_learned_tokens(Scope p) { return parameter<seq<8>, D>(p / "queries") + input<D>(p, "x"); }

constexpr auto position_of_a_pair(Scope p) {
  const auto x = input<seq<8>, heads<2>, D>(p, "x");
  return attention(x, x, x, full, [](Scores<heads<2>> s) { return s.score + position(s.score); });
}

constexpr auto stride_within_its_bound(Scope p) {
  return unfold<taps<3>, 2, 2, 2>(input<frames<3>, D>(p, "x"));
}

constexpr auto streams_no_input(Scope p) {
  return unfold<taps<2>, 2, 0, 0>(input<src<8>, D>(p, "source")) + position(input<frames<4>, D>(p, "unread"));
}

constexpr auto tap_of_a_later_step(Scope p) {
  const Target x = input<tgt<12>, D>(p, "x");
  return x + layers<3>(p, input<D>(p, "style"), [&](tenon::Tensor<D> style, Scope) {
           tap("styled", x * style);
           return tanh(style);
         });
}

constexpr auto vast_table(Scope p) {
  return gather(parameter<vocab<1 << 18>, heads<32>, head<256>>(p / "table"), tokens<seq<8>>(p));
}

constexpr auto kTranslator = decoder_of<translator>();
constexpr auto kBanded = Banded<300>::graph();

Plan plan_of(const ir::GraphView& view, const codegen::Options& options = {}) {
  return codegen::compile(codegen::import_graph(view), options, weights);
}

std::ptrdiff_t count(const codegen::Graph& graph, Op op) {
  return std::ranges::count(graph.nodes, op, &codegen::Node::op);
}

std::vector<double> translate(const codegen::Graph& graph) {
  codegen::Array source{4, std::vector<double>(std::size_t{4} * 80)};
  for (std::size_t place = 0; place < source.values.size(); ++place) source.values[place] = std::sin(place);
  return codegen::Interpreter(graph, weights, {{"source", source}, {"input_ids", {3, {7, 0, 49}}}})
      .run()
      .at("logits")
      .values;
}

TEST_CASE("each simplifying pass does its work and keeps the interpreter's result") {
  const codegen::Graph declared = codegen::import_graph(kTranslator);
  const auto is_sqrt = [](const codegen::Node& node) { return node.attributes.fn == ir::Fn::kSqrt; };
  const codegen::Graph detached = codegen::detach_taps(declared, false);
  const codegen::Graph folded = codegen::fold_literals(declared);
  const codegen::Graph canonical = codegen::canonicalise(declared);
  const codegen::Graph expanded = codegen::expand_contractions(declared, true);
  CHECK(count(detached, Op::kTap) == 0);
  CHECK(std::ranges::any_of(declared.nodes, is_sqrt));
  CHECK(std::ranges::none_of(folded.nodes, is_sqrt));
  CHECK(canonical.size() < declared.size());
  CHECK(count(expanded, Op::kContract) == 0);
  for (const codegen::Graph* graph : {&detached, &folded, &canonical, &expanded}) {
    CHECK((translate(*graph) == translate(declared)));
  }
}

TEST_CASE("the canonical graph shows neither the order of tracing, nor repeated or dead work") {
  static constexpr auto kLeftFirst = decoder_of<two_branches<true>>();
  static constexpr auto kRightFirst = decoder_of<two_branches<false>>();
  const codegen::Graph left = codegen::import_graph(kLeftFirst);
  const codegen::Graph right = codegen::import_graph(kRightFirst);
  CHECK(codegen::fingerprint(left) != codegen::fingerprint(right));
  CHECK(codegen::fingerprint(codegen::canonicalise(left)) ==
        codegen::fingerprint(codegen::canonicalise(right)));
  CHECK(count(codegen::canonicalise(left), Op::kContract) == 2);
  CHECK(count(codegen::canonicalise(left), Op::kMap) == 3);
}

TEST_CASE("cross-attention's keys and values are computed once for each source, and kept for each layer") {
  const Plan plan = plan_of(kTranslator);
  const int cache = plan.graph.ports({Op::kCache}).at(0);
  CHECK(plan.rates.rate[cache] == Rate::kEncode);
  CHECK(plan.memory.places.at(cache).area == Area::kState);
  CHECK(plan.memory.state_bytes == sizeof(layout::StateHeader) + (3 * plan.memory.places.at(cache).stride));
  CHECK(std::ranges::is_sorted(plan.kernels, {}, &Kernel::rate));
}

TEST_CASE("rotary tables are hoisted out of the layers") {
  const Plan plan = plan_of(kBanded);
  REQUIRE(count(plan.graph, Op::kAngle) == 1);
  CHECK(plan.rates.runs_in[plan.graph.ports({Op::kAngle})[0]] == codegen::kNone);
}

TEST_CASE(
    "a layer has four products: QKV merged, the gate paired with its value, and residuals in the epilogues") {
  const Plan plan = plan_of(kBanded);
  std::vector<std::vector<std::size_t>> products;
  for (const Kernel& kernel : plan.kernels) {
    if (kernel.kind != Kernel::Kind::kProduct) continue;
    products.emplace_back();
    for (const int root : kernel.roots) products.back().push_back(plan.fusion.projections[root].size());
    if (products.size() == 2) CHECK(plan.graph[kernel.roots[0]].attributes.fn == ir::Fn::kAdd);
    if (products.size() == 8) CHECK(plan.graph[kernel.roots[0]].op == Op::kRepeat);
  }
  CHECK(products ==
        std::vector<std::vector<std::size_t>>{{1, 1, 1}, {1}, {2}, {1}, {1, 1, 1}, {1}, {2}, {1}, {1}});
}

TEST_CASE("a tied head and its embedding are stored once") {
  const Plan plan = plan_of(kBanded, {.precision = Precision::int4});
  CHECK(plan.weights.entry_of.at(plan.graph.ports({Op::kEmbed})[0]) ==
        plan.weights.entry_of.at(plan.pack_of(plan.kernels.back())));
}

TEST_CASE("each ring has the slots that its own mask needs") {
  const Plan plan = plan_of(kBanded, {.chunk = 19});
  std::vector<int> slots;
  slots.reserve(plan.tiles.caches.size());
  for (const auto& [node, cache] : plan.tiles.caches) slots.push_back(cache.slots());
  CHECK(slots == std::vector{32, 384});  // 8 + 19 up to a panel, and 300 + 19 up to a block.
  CHECK(plan.context == 0);
}

TEST_CASE("a ring has a slot for the window and the rest of a chunk, and one more if values share words") {
  const auto slots = [](Precision precision, int chunk) {
    return plan_of(kBanded, {.precision = precision, .chunk = chunk}).tiles.caches.begin()->second.slots();
  };
  CHECK(slots(Precision::exact, 9) == 16);
  CHECK(slots(Precision::exact, 10) == 32);
  CHECK(slots(Precision::bf16, 8) == 16);
  CHECK(slots(Precision::bf16, 9) == 32);
}

TEST_CASE("an image fits the same model at any context and chunk, but not another window") {
  static constexpr auto kOther = Banded<299>::graph();
  CHECK(plan_of(kBanded, {.context = 100, .chunk = 3}).weights.hash == plan_of(kBanded).weights.hash);
  CHECK(plan_of(kOther).weights.hash != plan_of(kBanded).weights.hash);
}

TEST_CASE(
    "no output is written while unwanted rows still run, even if its product is merged with one that they "
    "need") {
  static constexpr auto kEarly = decoder_of<early_output>();
  const Plan plan = plan_of(kEarly);
  const auto writes_output = [&](const Kernel& kernel) {
    return std::ranges::count(kernel.roots, Op::kOutput, [&](int root) { return plan.graph[root].op; }) > 0;
  };
  CHECK(std::ranges::find_if(plan.kernels, &Kernel::ends_state) <
        std::ranges::find_if(plan.kernels, writes_output));
}

TEST_CASE("a tap that needs a loop or an input of its own is refused") {
  static constexpr auto kLoop = encoder_of<tap_of_its_own<true>>();
  static constexpr auto kInput = encoder_of<tap_of_its_own<false>>();
  CHECK_THROWS_WITH(plan_of(kLoop, {.taps = true}), ContainsSubstring("that no output needs"));
  CHECK_THROWS_WITH(plan_of(kInput, {.taps = true}), ContainsSubstring("\"wanted\" is read only for a tap"));
}

TEST_CASE("a value that leaks out of a loop is refused") {
  static constexpr auto kLeaks = decoder_of<leaks>();
  CHECK_THROWS_WITH(plan_of(kLeaks), ContainsSubstring("used outside"));
}

TEST_CASE("a context neither merges two axes nor cuts learned tokens") {
  static constexpr auto kNamesakes = decoder_of<namesakes>();
  static constexpr auto kLearned = encoder_of<only_learned_tokens>();
  CHECK(plan_of(kNamesakes, {.context = 32}).context == 32);
  CHECK_THROWS_WITH(plan_of(kNamesakes, {.context = 16}),
                    ContainsSubstring("the same axis as the model's seq<16>"));
  CHECK_THROWS_WITH(plan_of(kLearned, {.context = 3}), ContainsSubstring("--context needs"));
}

TEST_CASE("a pair has no position of its own") {
  static constexpr auto kGraph = encoder_of<position_of_a_pair>();
  CHECK_THROWS_WITH(plan_of(kGraph), ContainsSubstring("`query`, `key` and `distance`"));
}

TEST_CASE("a token axis needs exactly one source of its length") {
  static constexpr auto kTwo = encoder_of<stride_within_its_bound>();
  static constexpr auto kNone = decoder_of<streams_no_input>();
  CHECK_THROWS_WITH(plan_of(kTwo), ContainsSubstring("frames<3> gets its length in two different ways"));
  CHECK_THROWS_WITH(plan_of(kNone), ContainsSubstring("has the token axis frames<4>"));
}

TEST_CASE("a loop over encoded values cannot tap a step") {
  static constexpr auto kGraph = decoder_of<tap_of_a_later_step>();
  CHECK_THROWS_WITH(plan_of(kGraph, {.taps = true}),
                    ContainsSubstring("\"styled\" follows a decoder's tokens"));
}

TEST_CASE("a table that an int cannot index is refused") {
  static constexpr auto kGraph = encoder_of<vast_table>();
  CHECK_THROWS_WITH(plan_of(kGraph), ContainsSubstring("2^31 elements"));
}

TEST_CASE("the arena never overlaps buffers that live at the same time, nor their guards") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<codegen::Place> places(12);
    std::vector<codegen::Place*> pointers;
    for (codegen::Place& place : places) {
      place.bytes = 64 * (1 + (random() % 9));
      place.first_kernel = static_cast<int>(random() % 10);
      place.last_kernel = place.first_kernel + static_cast<int>(random() % 4);
      pointers.push_back(&place);
    }
    const std::size_t guard = std::size_t{64} * (seed % 2);
    const std::size_t bytes = codegen::pack_by_lifetime(pointers, guard);
    for (int kernel = 0; kernel < 13; ++kernel) {
      std::vector<int> users(bytes / 64);
      for (const codegen::Place& place : places) {
        if (kernel < place.first_kernel || kernel > place.last_kernel) continue;
        for (std::size_t line = 0; line < (place.bytes + guard) / 64; ++line)
          ++users.at((place.offset / 64) + line);
      }
      REQUIRE(std::ranges::max(users) <= 1);
    }
  }
}

TEST_CASE("a chain of buffers needs the room of two") {
  std::vector<codegen::Place> places;
  std::vector<codegen::Place*> pointers;
  places.reserve(6);
  pointers.reserve(6);
  for (int kernel = 0; kernel < 6; ++kernel) {
    pointers.push_back(&places.emplace_back(
        codegen::Place{.bytes = 128, .first_kernel = kernel, .last_kernel = kernel + 1}));
  }
  CHECK(codegen::pack_by_lifetime(pointers) == 256);
}

}  // namespace
}  // namespace tenon::test
