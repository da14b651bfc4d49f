#include "cli/families/llama.h"

namespace tenon::cli {
namespace {

FamilyDeclaration declare_mistral(const FamilyInput& input) {
  return declare_llama_variant(input,
                               {.context = 131'072, .kv_heads = 8, .window = sliding_window(input.config)});
}

const Family kMistral("mistral", declare_mistral);

}  // namespace
}  // namespace tenon::cli
