// A decoder whose inputs have the names that generated functions use for themselves.
#include "dsl/tenon.h"

using namespace tenon;

using T = seq<8>;
using D = model<2>;

constexpr auto namesakes(Scope p) {
  auto x = input<T, D>(p, "instance");
  for (const char* name :
       {"count", "wanted", "feeds", "feed_count", "all_feeds", "call", "pass", "chunk", "rt", "transfer",
        "position", "from", "step_batch", "status", "decoder", "tokens"}) {
    x = x + input<T, D>(p, name);
  }
  const auto split_x = split<heads<1>>(x);
  return merge<D>(attention(split_x, split_x, split_x, causal));
}

constexpr auto graph = decoder_of<namesakes>();
