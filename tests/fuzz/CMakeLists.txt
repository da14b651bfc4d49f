# The libFuzzer targets, which scripts/fuzz builds with clang. Each compiles its parser's sources again, instrumented.
if(NOT TENON_TEXT)
  return()
endif()

set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

function(tenon_instrument target)
  target_compile_options(${target} PRIVATE ${sanitize} -O1 -gline-tables-only)
  target_link_options(${target} PRIVATE ${sanitize})
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
endfunction()

# Instrumented copies of the sources that match the given patterns. What else they call comes from the ordinary libraries.
function(tenon_instrumented_copy name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "disabled\\.cpp$")
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PUBLIC tenon_codegen tenon_host)
  tenon_instrument(${name})
  # Or clang-tidy would check them twice.
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

tenon_instrumented_copy(fuzzed_weights codegen/files.cpp codegen/weights/checkpoint.cpp codegen/weights/json.cpp
  codegen/weights/safetensors.cpp)
tenon_instrumented_copy(fuzzed_families cli/families/*.cpp host/pipeline/generation_settings.cpp host/pipeline/settings_file.cpp)
tenon_instrumented_copy(fuzzed_text host/text/*.cpp)
tenon_instrumented_copy(fuzzed_toy generated/toy.cpp)
target_include_directories(fuzzed_text SYSTEM PRIVATE $<TARGET_PROPERTY:tenon_text,INCLUDE_DIRECTORIES>)
target_link_libraries(fuzzed_text PUBLIC tenon_text)

tenon_add_model(fuzzed_int4 SOURCE small.cpp RANDOM_WEIGHTS 1 CHUNK 5 CONTEXT 40 PRECISION int4)
tenon_add_model(fuzzed_int8 SOURCE small.cpp RANDOM_WEIGHTS 1 CHUNK 5 CONTEXT 24 PRECISION int8 SLIDE 3 INT8_CACHE)
# clang-tidy needs their headers from an ordinary build.
add_custom_target(fuzzed_headers ALL DEPENDS fuzzed_int4.tenon/fuzzed_int4.h fuzzed_int8.tenon/fuzzed_int8.h)
foreach(model fuzzed_int4 fuzzed_int8)
  tenon_instrument(${model})
  add_dependencies(${model} fuzzed_headers)
endforeach()
set(models fuzzed_toy fuzzed_int4 fuzzed_int8)

add_library(json_mutator OBJECT EXCLUDE_FROM_ALL json_mutator.cpp)
target_link_libraries(json_mutator PRIVATE tenon_runtime nlohmann_json::nlohmann_json)
target_compile_options(json_mutator PRIVATE -O1)

function(tenon_add_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  target_compile_definitions(${name}_fuzzer PRIVATE TENON_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  tenon_instrument(${name}_fuzzer)
endfunction()

tenon_add_fuzzer(safetensors json_mutator fuzzed_weights)
tenon_add_fuzzer(config json_mutator fuzzed_families fuzzed_text)
tenon_add_fuzzer(tokenizer json_mutator fuzzed_text)
tenon_add_fuzzer(image ${models})
tenon_add_fuzzer(state ${models})
