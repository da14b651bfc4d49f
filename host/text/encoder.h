// The way from a text to its ids: added tokens, normaliser, pre-tokenizer, model.
#pragma once

#include "host/text/components.h"

namespace tenon::host::text {

/// A token that is looked for in the text before the model sees it.
struct AddedToken {
  std::string content;
  bool special = true;
  bool normalized = false;  ///< Looked for after the normaliser, not before.
  bool single_word = false;
  bool strips_left = false;
  bool strips_right = false;
  Id id = 0;  ///< Chosen by `set_encoder`.
};

AddedToken read_added_token(const Setting& setting);

struct Steps {
  std::vector<AddedToken> added_tokens;
  Normalizer normalizer = keep_text;
  PreTokenizer pre_tokenizer = keep_whole;
  Model model;
};

/// Gives the added tokens their ids after `pipeline.model_tokens`, and sets `pipeline.encode`.
void set_encoder(Pipeline& pipeline, Steps steps);

}  // namespace tenon::host::text
