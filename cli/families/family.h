// From a checkpoint's config.json to the constants of a declaration in models/.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/families/config.h"
#include "cli/families/fields.h"
#include "codegen/weights/checkpoint.h"

namespace tenon::cli {

/// The name under which a file keeps its token embedding, and whether that table is also the head.
struct TokenTable {
  std::string name;
  bool tied;
};

struct FamilyInput {
  Config config;
  Config generation;
  const codegen::Checkpoint* checkpoint;  ///< Null with random weights.
  std::optional<int> context;             ///< The command's flag, which bounds the streamed axis by itself.

  [[nodiscard]] bool holds(const std::string& tensor) const;
  /// `usual`, unless the file has no name under it.
  [[nodiscard]] std::string prefix(const char* usual) const;
  /// Of tied tables, a file may hold any or all: the spellings `names` under `prefix`, and `head`.
  /// As transformers decides it, a head that stands beside the embedding is used, whatever the config says.
  [[nodiscard]] TokenTable token_table(const std::string& prefix, const std::vector<std::string>& names,
                                       const std::string& head, bool tied) const;
  /// transformers takes a generic spelling beside a family's own, and prefers it.
  [[nodiscard]] int extent(const char* generic, const char* own, int fallback) const;
  /// Refuses `key` if the heads together are wider than an axis may be.
  void check_heads(const char* key, int heads, int head_width) const;
  /// The `tenon::Activation` that transformers calls `name`, which comes from `key`.
  [[nodiscard]] Enumerator activation_named(const std::string& name, const char* key) const;
  [[nodiscard]] Enumerator activation(const char* key, const char* fallback) const;
  /// The token that an encoder-decoder's output starts from.
  [[nodiscard]] int start(int fallback, int vocabulary) const;
};

/// `fields` initialises `<type>Config` of `header`.
struct FamilyDeclaration {
  std::string header;
  std::string type;
  Fields fields;
  bool is_encoder = false;
  std::optional<int> start{};  ///< Of an encoder-decoder.
  bool reads_window = false;   ///< Whether the family gives `sliding_window` a meaning.
};

/// A mapping defines one of these at namespace scope, which makes its `model_type` known.
struct Family {
  using Mapping = FamilyDeclaration (*)(const FamilyInput&);
  Family(const char* model_type, Mapping mapping);
};

/// The source of a declaration for the family that `model_type` names.
std::string family_source(const FamilyInput& input);

}  // namespace tenon::cli
