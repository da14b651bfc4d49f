tenon_add_tests(blocks_tests)

# The tutorial's project adds Tenon as a subfolder. This one has the same targets, already built.
set(built_tenon ${CMAKE_CURRENT_BINARY_DIR}/tenon)
file(GENERATE OUTPUT ${built_tenon}/CMakeLists.txt CONTENT "
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
find_package(Threads REQUIRED)
include(${built_tenon}/targets.cmake)
set_target_properties(tenon tenon_runtime tenon_host PROPERTIES IMPORTED_GLOBAL ON)
add_executable(tenon::tenon ALIAS tenon)
add_library(tenon::runtime ALIAS tenon_runtime)
add_library(tenon::host ALIAS tenon_host)
include(${PROJECT_SOURCE_DIR}/cmake/tenon_add_model.cmake)
")
export(TARGETS tenon tenon_runtime tenon_host FILE ${built_tenon}/targets.cmake)
target_compile_definitions(blocks_tests PRIVATE TENON_BUILT_PROJECT="${built_tenon}" TENON_TEST_CXX="${CMAKE_CXX_COMPILER}")
