include(Catch)

# Tests spend their time in the command and the compiler, so they are quickest unoptimised.
add_compile_options(-O0)

add_library(tenon_test_support STATIC support/support.cpp)
target_link_libraries(tenon_test_support PUBLIC tenon_codegen tenon_host Catch2::Catch2WithMain)
target_compile_definitions(tenon_test_support PUBLIC
  TENON_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  TENON_COMMAND="$<TARGET_FILE:tenon>"
  TENON_TEST_CACHE="${PROJECT_BINARY_DIR}/tenon-cache")
add_dependencies(tenon_test_support tenon)

# Each *_test.cpp of the calling folder goes into one program, and each of its cases becomes a CTest test.
function(tenon_add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE tenon_test_support ${ARGN})
  # Batches share the cost of Catch2. The first file stays apart, so that two cores share a suite.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  list(GET sources 0 first)
  set_source_files_properties(${first} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  catch_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES SKIP_RETURN_CODE 4 LABELS ${name})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
