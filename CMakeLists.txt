cmake_minimum_required(VERSION 4.4)
project(tenon VERSION 0.4.0 LANGUAGES C CXX)

option(TENON_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(TENON_TEXT "Build the tokenizers and chat, which need PCRE2, utf8proc and SentencePiece" ${PROJECT_IS_TOP_LEVEL})
option(TENON_AUDIO "Build audio input, which needs libsndfile, soxr and Eigen" ${PROJECT_IS_TOP_LEVEL})
option(TENON_WARNINGS_AS_ERRORS "Fail on a warning in Tenon's own code" OFF)
option(TENON_SANITIZE "Check addresses and undefined behaviour everywhere, generated code included" OFF)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Inside another project, that project's warnings are for its own code.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_compile_options(-w)
endif()

include(cmake/tenon_add_model.cmake)
if(CMAKE_CROSSCOMPILING)
  include(cmake/host_command.cmake)
  include(cmake/libraries.cmake)
  add_subdirectory(runtime/decoding EXCLUDE_FROM_ALL)
  return()
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16 OR
   CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22)
  message(FATAL_ERROR "Tenon needs g++ 16 or clang 22, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Name another in CXX, and configure a new folder.")
endif()
# What a cross compiler may get stays C++20 and C99, since those for boards lag: see cmake/libraries.cmake.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_C_STANDARD 23)
include(cmake/dependencies.cmake)

# These reach this folder and those below it, never a parent project. Designated initialisers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${TENON_WARNINGS_AS_ERRORS}>:-Werror>)

if(TENON_SANITIZE)
  # The command compiles generated code with these too.
  set(tenon_sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  add_compile_options(${tenon_sanitizer_flags})
  add_link_options(${tenon_sanitizer_flags})
endif()

include(cmake/libraries.cmake)

file(GLOB parts CONFIGURE_DEPENDS runtime/*/CMakeLists.txt host/*/CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

file(GLOB_RECURSE codegen_sources CONFIGURE_DEPENDS codegen/*.cpp)
add_library(tenon_codegen STATIC ${codegen_sources})
target_link_libraries(tenon_codegen PUBLIC tenon_dsl tenon_runtime fmt::fmt nlohmann_json::nlohmann_json PRIVATE hwy::hwy Threads::Threads)
# Images must come out the same on every machine.
target_compile_options(tenon_codegen PRIVATE -ffp-contract=off)

add_subdirectory(cli)

# A first build is quickest in batches, which share the cost of fmt and JSON, and with little optimisation.
# Only the packer and the interpreter gain from more.
foreach(target tenon tenon_codegen)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
# The fuzzers replace these objects with instrumented ones.
set_source_files_properties(codegen/files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
list(FILTER codegen_sources INCLUDE REGEX "/(weights/[a-z]+|interpreter)\\.cpp$")
set_source_files_properties(${codegen_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${TENON_SANITIZE}>>>:-O3>)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
