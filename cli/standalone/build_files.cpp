#include "cli/standalone/build_files.h"

#include <fmt/ranges.h>

#include "codegen/emit/api.h"

namespace tenon::cli {
namespace {

constexpr std::string_view kCMakeLists = R"(
# After add_subdirectory, each model in this folder is a static library of its own name.
cmake_minimum_required(VERSION 4.4)
project(tenon_models CXX)

file(GLOB models CONFIGURE_DEPENDS *.tenon.cmake)
foreach(model IN LISTS models)
  include(${model})
endforeach()
)";

// Link-time optimisation would assemble the weights without the include path.
constexpr std::string_view kCMakePart = R"(
add_library({name} STATIC {sources})
target_include_directories({name} PUBLIC ${{CMAKE_CURRENT_LIST_DIR}})
target_compile_features({name} PRIVATE cxx_std_20)
set_target_properties({name} PROPERTIES CXX_SCAN_FOR_MODULES OFF)
target_compile_options({name} PRIVATE {flags})
set_source_files_properties({name}.linked.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)
)";

constexpr std::string_view kMakefile = R"(
# Builds libNAME.a for each model in this folder. CXX overrides the target's usual compiler, and CXXFLAGS adds flags.
.PHONY: all clean
all:

include $(wildcard *.tenon.mk)

%.o: %.cpp $(wildcard runtime/*.* runtime/*/*.*)
	$(COMPILER) -std=c++20 -I. $(FLAGS) $(CXXFLAGS) $(if $(filter %.linked.o,$@),-fno-lto) -c $< -o $@

lib%.a:
	rm -f $@
	$(shell $(COMPILER) -print-prog-name=ar) rcs $@ $^

clean:
	rm -f $(BUILT)

COMPILER = $(if $(filter default,$(origin CXX)),$(USUAL_COMPILER),$(CXX))
)";

constexpr std::string_view kMakePart = R"(
{name}_SOURCES := {sources}
BUILT += lib{name}.a $({name}_SOURCES:.cpp=.o)

all: lib{name}.a
lib{name}.a: $({name}_SOURCES:.cpp=.o)
lib{name}.a: USUAL_COMPILER := {compiler}
lib{name}.a: FLAGS := {flags}
)";

}  // namespace

Files build_files(const std::string& name, const std::vector<std::string>& sources,
                  const codegen::Target& target) {
  const auto marked = [](std::string_view text) {
    return fmt::format("# {}{}", codegen::kGeneratedMark, text);
  };
  const auto part = [&](std::string_view pattern) {
    return marked(fmt::format(fmt::runtime(pattern), fmt::arg("name", name),
                              fmt::arg("sources", fmt::to_string(fmt::join(sources, " "))),
                              fmt::arg("flags", fmt::to_string(fmt::join(target.flags, " "))),
                              fmt::arg("compiler", target.compiler.empty() ? "c++" : target.compiler)));
  };
  return {{"CMakeLists.txt", marked(kCMakeLists)},
          {"Makefile", marked(kMakefile)},
          {name + ".tenon.cmake", part(kCMakePart)},
          {name + ".tenon.mk", part(kMakePart)}};
}

std::string pinned_to(const codegen::Target& target, std::string source) {
  std::string macros;
  for (const std::string& flag : target.flags) {
    if (!flag.starts_with("-D")) continue;
    const std::size_t sign = flag.find('=');
    macros += fmt::format("#undef {0}\n#define {0} {1}\n", flag.substr(2, sign - 2),
                          sign == std::string::npos ? "1" : flag.substr(sign + 1));
  }
  const std::string how =
      fmt::format("// For {}: -std=c++20 {}\n", target.name, fmt::join(target.flags, " "));
  return source.insert(source.find('\n') + 1, how + macros);
}

}  // namespace tenon::cli
