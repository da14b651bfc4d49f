#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "codegen/graph.h"
#include "codegen/weights/source.h"

namespace tenon::cli {

/// A declaration and its weights, whichever of the four kinds of MODEL named them.
struct Model {
  std::string name;
  codegen::Graph graph;
  std::unique_ptr<codegen::WeightSource> weights;
  bool random_weights = false;
  std::optional<fs::path> folder;  ///< A checkpoint's, where its tokenizer and other settings lie.
  std::vector<fs::path> files;     ///< All that it was made from.

  /// The declaration's own spelling of its ids, if it has one.
  [[nodiscard]] std::vector<std::string> words() const;
  /// Throws if the model is an encoder, which would ignore `flag`.
  void require_decoder(std::string_view flag) const;
  /// Throws if writing `output` would replace one of the model's files, or `input`.
  void require_not_read(const fs::path& output, const std::optional<fs::path>& input) const;
};

/// The file of a MODEL that is a reference model or a `.cpp` file.
std::optional<fs::path> declaration_named(const std::string& model);

/// Without `needs_values`, a declaration may lack weights.
Model load_model(const ModelFlags& flags, bool needs_values = true);

}  // namespace tenon::cli
