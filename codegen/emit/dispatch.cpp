#include "codegen/emit/dispatch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "codegen/emit/functions.h"

namespace tenon::codegen {
namespace {

constexpr std::string_view kForwardSuffix = ".inc";

struct Level {
  std::string name;
  std::string highway;
  std::vector<std::string> adds;  ///< What Highway's HWY_TARGET_STR enables beyond the level before.

  [[nodiscard]] std::string suffix() const { return fmt::format(".{}.cpp", name); }
  [[nodiscard]] std::string function(const Api& api, const Function& common) const {
    return api.function(fmt::format("{}_for_{}", common.verb, name));
  }
};

// Highway's own detection is in its compiled library, which generated code does without.
std::vector<Level> levels() {
  return {
      {"sse2", "HWY_SSE2", {}},
      {"sse4", "HWY_SSE4", {"ssse3", "sse4.1", "sse4.2", "pclmul", "aes"}},
      {"avx2", "HWY_AVX2", {"avx", "avx2", "bmi", "bmi2", "fma", "f16c"}},
      {"avx3", "HWY_AVX3", {"avx512f", "avx512cd", "avx512vl", "avx512dq", "avx512bw"}},
      {"avx3_dl",
       "HWY_AVX3_DL",
       {"vpclmulqdq", "avx512vbmi", "avx512vbmi2", "vaes", "avx512vnni", "avx512bitalg", "avx512vpopcntdq",
        "gfni"}},
      {"avx3_zen4", "HWY_AVX3_ZEN4", {"avx512bf16"}},
  };
}

std::string emit_level(const Api& api, const Level& level) {
  Writer out;
  out.line("// {}", kGeneratedMark);
  out.line("#define HWY_BASELINE_TARGETS {0}\n#define TENON_EXPECTED_TARGET {0}", level.highway);
  out.line("#include \"runtime/x86_level.h\"\n");
  out.line("#define tenon tenon_{}", level.name);
  out.line("#define {0} {0}_for_{1}", api.name, level.name);
  for (const Function& function : functions_of(api)) {
    out.line("#define {} {}", api.function(function.verb), level.function(api, function));
  }
  out.line("\nHWY_BEFORE_NAMESPACE();");
  out.line("#include \"{}{}\"", api.name, kForwardSuffix);
  out.line("HWY_AFTER_NAMESPACE();");
  return out.text();
}

void emit_detection(Writer& out) {
  const std::vector<Level> all = levels();
  out.line("// The compiler's run-time library asks the processor, and the system, only once.");
  const auto body = out.block("static int best_level() {");
  out.line("__builtin_cpu_init();");
  for (std::size_t place = 1; place < all.size(); ++place) {
    for (const std::string& feature : all[place].adds) {
      out.line("if (!__builtin_cpu_supports(\"{}\")) return {};", feature, place - 1);
    }
  }
  out.line("return {};", all.size() - 1);
}

void emit_forwarder(const Api& api, const Function& function, Writer& out) {
  std::vector<std::string> versions;
  std::vector<std::string> arguments;
  for (const Level& level : levels()) versions.push_back(level.function(api, function));
  std::ranges::transform(function.parameters, std::back_inserter(arguments), &Parameter::name);
  out.gap();
  out.line("extern \"C\" decltype({}) {};", api.function(function.verb), fmt::join(versions, ", "));
  const auto body = out.block(function.signature(api) + " {");
  // A parameter has a name from the declaration, which may hide one of ours.
  out.line("switch (::best_level()) {{");
  for (std::size_t place = 0; place < versions.size(); ++place) {
    out.line("  {}: return {}({});", place == 0 ? "default" : fmt::format("case {}", place), versions[place],
             fmt::join(arguments, ", "));
  }
  out.line("}}");
}

std::string emit_dispatcher(const Api& api) {
  Writer out;
  out.line("// {}", kGeneratedMark);
  out.line("#include \"{}.h\"\n", api.name);
  out.line("#ifndef __x86_64__\n#error \"this model was generated for x86-64\"\n#endif\n");
  emit_detection(out);
  out.gap();
  {
    std::vector<std::string> names;
    for (const Level& level : levels()) names.push_back(string_literal(level.name));
    const auto body = out.block(fmt::format("const char* {}(void) {{", api.function("level")));
    out.line("const char* const names[] = {{{}}};", fmt::join(names, ", "));
    out.line("return names[best_level()];");
  }
  for (const Function& function : functions_of(api)) emit_forwarder(api, function, out);
  return out.text();
}

}  // namespace

void declare_dispatch(const Api& api, Writer& out) {
  out.line("");
  out.line("/* The x86 level that runs on this processor, such as \"avx2\". */");
  out.line("const char* {}(void);", api.function("level"));
}

std::map<std::string, std::string> emit_dispatch(const Api& api) {
  std::map<std::string, std::string> files{{".cpp", emit_dispatcher(api)},
                                           {std::string(kForwardSuffix), emit_source(api)}};
  for (const Level& level : levels()) files[level.suffix()] = emit_level(api, level);
  return files;
}

std::vector<std::string> dispatch_suffixes() {
  std::vector<std::string> suffixes{std::string(kForwardSuffix)};
  for (const Level& level : levels()) suffixes.push_back(level.suffix());
  return suffixes;
}

}  // namespace tenon::codegen
