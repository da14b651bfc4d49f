// The least model with a large vocabulary, for work on rows of logits.
#include "dsl/tenon.h"

#ifndef VOCABULARY
#define VOCABULARY 9001
#endif

using namespace tenon;

constexpr auto wide(Scope p) {
  const Embedding<vocab<VOCABULARY>, model<16>> embedding(p / "embedding");
  return linear(embedding(tokens<seq<64>>(p)), embedding);
}

constexpr auto graph = decoder_of<wide>();
