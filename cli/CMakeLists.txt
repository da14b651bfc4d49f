set(dependency_includes ${TENON_HANA_INCLUDE_DIR} ${TENON_HIGHWAY_INCLUDE_DIR})
list(REMOVE_DUPLICATES dependency_includes)
list(REMOVE_ITEM dependency_includes ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM dependency_includes REPLACE "(.+)" "R\"path(\\1)path\"")
list(JOIN dependency_includes ", " tenon_dependency_includes)
list(TRANSFORM tenon_sanitizer_flags REPLACE "(.+)" "\"\\1\"")
list(JOIN tenon_sanitizer_flags ", " tenon_sanitizer_flags)
configure_file(installation.h.in ${PROJECT_BINARY_DIR}/configured/cli/installation.h @ONLY)

tenon_dependency(indicators 2.3 https://github.com/p-ranav/indicators/archive/refs/tags/v2.3.tar.gz)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(tenon ${cli_sources})
target_include_directories(tenon PRIVATE ${PROJECT_BINARY_DIR}/configured)
target_link_libraries(tenon PRIVATE tenon_codegen tenon_pipeline CLI11::CLI11 indicators::indicators ${CMAKE_DL_LIBS})

# For #embed, which C++ gets only after C.
target_compile_options(tenon PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-c23-extensions>)

# CLI11 alone takes as long as a batch of other files.
set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_executable(tenon::tenon ALIAS tenon)
