// The expected values are worked out from the declarations' extents.
#include <catch2/catch_test_macros.hpp>

#include "models/decoder4096.h"
#include "tests/language/prelude.h"
#include "tests/language/sample.h"

namespace {

constexpr std::int64_t kSampleLayer = 4096LL * (4096 + 1024 + 1024 + 4096 + (3 * 11'008));

TEST_CASE("the sample decoder's budgets follow from its extents") {
  using test::sample::graph;
  STATIC_CHECK(param_count(graph) == (32 * (kSampleLayer + (2 * 4096))) + (2 * 32'000 * 4096) + 4096);
  STATIC_CHECK(operations_per_token(graph) ==
               2 * ((32 * (kSampleLayer + (2 * 4096 * 4096))) + (32'000 * 4096)));
  STATIC_CHECK(cache_bytes(graph) == 32LL * 4096 * 2 * 1024 * 4);
  STATIC_CHECK(cache_bytes(graph, Precision::bf16) == 32LL * 4096 * 2 * 1024 * 2);
}

TEST_CASE("cache bytes follow the declared precision, and the graph's size does not follow its depth") {
  constexpr auto kDeep = models::Decoder4096<32, models::PositionScheme::rope>::graph();
  constexpr auto kShallow = models::Decoder4096<2, models::PositionScheme::rope>::graph();
  STATIC_CHECK(cache_bytes(kDeep) == 32LL * 4096 * 2 * 4096 * 2);
  STATIC_CHECK(kDeep.nodes.size() == kShallow.nodes.size());
}

constexpr X mix(X x, Linear<D, D, with_bias> w) { return linear(x, w); }

template <auto kMask>
constexpr X attend(X x, Scope /*p*/) {
  const auto q = split<heads<4>>(x);
  return merge<D>(attention(q, q, q, kMask));
}

constexpr X looped(Scope p) { return layers<6>(p, input<T, D>(p, "x"), mix); }

constexpr X unrolled(Scope p) {
  X x = input<T, D>(p, "x");
  for (int index = 0; index < 6; ++index) x = mix(x, Linear<D, D, with_bias>(p / index));
  return x;
}

constexpr X nested(Scope p) {
  return layers<3>(p, input<T, D>(p, "x"), [](X x, Scope group) { return layers<2>(group, x, mix); });
}

TEST_CASE("a loop, a plain for and a loop inside a loop count alike") {
  constexpr auto kLooped = decoder_of<looped>();
  constexpr auto kUnrolled = decoder_of<unrolled>();
  constexpr auto kNested = decoder_of<nested>();
  for (const ir::GraphView& graph : std::initializer_list<ir::GraphView>{kLooped, kUnrolled, kNested}) {
    CHECK(param_count(graph) == 6 * ((64 * 64) + 64));
    CHECK(operations_per_token(graph) == 6 * 2 * 64 * 64);
  }
}

constexpr auto shared(Scope p) {
  const Embedding<V, D> embedding(p / "embedding");
  const Linear<D, D> all_layers(p / "mix");
  const auto layer = [&](X x, Scope /*p*/) { return linear(x, all_layers); };
  return linear(layers<5>(p / "layers", embedding(tokens<T>(p)), layer), embedding) + iota<V>(p);
}

TEST_CASE("a shared or tied parameter counts once, and its work each time") {
  constexpr auto kGraph = decoder_of<shared>();
  STATIC_CHECK(param_count(kGraph) == (100 * 64) + (64 * 64));
  STATIC_CHECK(operations_per_token(kGraph) == 2 * ((5 * 64 * 64) + (64 * 100)));
  STATIC_CHECK(cache_bytes(kGraph) == 0);
}

constexpr auto numbered_and_lettered(Scope p) {
  X x = input<T, D>(p, "x");
  for (const char* name :
       {"conv1a", "conv1b", "conv2a", "conv2b", "a1", "1a", "b", "ab", "ba", "10", "1.0"}) {
    x = x * parameter<D>(p / name);
  }
  return x;
}

TEST_CASE("names that are nearly the same are different parameters") {
  STATIC_CHECK(param_count(encoder_of<numbered_and_lettered>()) == 11 * 64);
}

constexpr auto local_and_global(Scope p) {
  return layers<6>(p, input<T, D>(p, "x"), attend<window<4>>, attend<causal>);
}

TEST_CASE("a window bounds the cache and the work, and an encoder keeps no cache") {
  constexpr auto kGraph = decoder_of<local_and_global>();
  STATIC_CHECK(cache_bytes(kGraph) == 3 * (4 + 16) * 2 * 64 * 4);
  STATIC_CHECK(operations_per_token(kGraph) == 3 * (4 + 16) * 2 * 64 * 2);
  STATIC_CHECK(cache_bytes(encoder_of<local_and_global>()) == 0);
}

constexpr auto translate(Scope p) {
  const auto source = input<src<40>, D>(p, "source");
  const auto memory = multihead_attention(source, source, MultiheadAttention<D, heads<4>>(p / "self"), full);
  return multihead_attention(input<T, D>(p, "x"), memory, MultiheadAttention<D, heads<4>>(p / "cross"), full);
}

TEST_CASE("an encoder-decoder counts all its parameters, but only the decoder's work and cache") {
  constexpr auto kGraph = decoder_of<translate>();
  STATIC_CHECK(param_count(kGraph) == 2 * 4 * ((64 * 64) + 64));
  STATIC_CHECK(operations_per_token(kGraph) == 2 * ((2 * 64 * 64) + (40 * 2 * 64)));
  STATIC_CHECK(cache_bytes(kGraph) == 40 * 2 * 64 * 4);
}

}  // namespace
