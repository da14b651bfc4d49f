// From a checkpoint's config.json to the constants of a declaration in models/.
#pragma once

#include <string>

#include "cli/families/config.h"
#include "codegen/weights/checkpoint.h"

namespace tenon::cli {

struct FamilyInput {
  const Config& config;
  const codegen::Checkpoint* checkpoint;  ///< Null with random weights.

  /// As transformers decides it: a head that the file holds is used, whatever the config says.
  [[nodiscard]] bool tied(bool by_default) const;
  /// The enumerator of `tenon::Activation` that `key` names.
  [[nodiscard]] std::string activation(const char* key, const char* fallback) const;
};

/// `fields` initialises `<type>Config` of `header`. It holds only numbers and words of our own, never a
/// file's text.
struct FamilyDeclaration {
  std::string header;
  std::string type;
  std::string fields;
};

FamilyDeclaration declare_gpt2(const FamilyInput& input);
FamilyDeclaration declare_llama(const FamilyInput& input);

/// The source of a declaration for the family that `model_type` names. `generation` gives the EOS ids.
std::string family_source(const FamilyInput& input, const Config& generation);

}  // namespace tenon::cli
