#include "codegen/emit/adapters.h"

#include <fmt/format.h>

namespace tenon::codegen {

std::string emit_adapters(const Api& api) {
  const auto adapter = [&](const Entry& entry, std::string_view name, std::string_view sizes,
                           std::string_view verb, std::string_view passed) {
    std::string arguments;
    for (std::size_t place = 0; place < entry.inputs.size(); ++place) {
      arguments += fmt::format(", static_cast<{}*>(in[{}])", api.element_type(entry.inputs[place]), place);
    }
    arguments += passed;
    for (std::size_t place = 0; place < entry.outputs.size(); ++place) {
      arguments += fmt::format(", out[{}]", place);
    }
    return fmt::format(
        "extern \"C\" tenon_status {}(const tenon_instance* instance, const void* const* in, {}, "
        "float* const* out) {{\n  return {}(instance{});\n}}\n",
        name, sizes, api.function(verb), arguments);
  };
  std::string lengths;
  for (std::size_t place = 0; place < api.interface.whole.axes.size(); ++place) {
    lengths += fmt::format(", lengths[{}]", place);
  }
  return (api.interface.has_whole
              ? adapter(api.interface.whole, "any_whole", "const int32_t* lengths", api.whole_verb(), lengths)
              : "") +
         (api.interface.has_step
              ? adapter(api.interface.step, "any_step", "const tenon_feed* feeds, int32_t count",
                        "step_batch", ", feeds, count")
              : "");
}

}  // namespace tenon::codegen
