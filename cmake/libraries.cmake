# The libraries that a user's program may link. A checkout, a cross build and an installation all define them here.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH tenon_root)

# Another project's warnings are for its own code.
set(tenon_system "")
set(tenon_quiet "")
if(NOT tenon_IS_TOP_LEVEL)
  set(tenon_system SYSTEM)
  set(tenon_quiet -w)
endif()

add_library(tenon_dsl INTERFACE)
add_library(tenon::dsl ALIAS tenon_dsl)
target_include_directories(tenon_dsl ${tenon_system} INTERFACE ${tenon_root})
target_include_directories(tenon_dsl SYSTEM INTERFACE ${TENON_HANA_INCLUDE_DIR})
target_compile_features(tenon_dsl INTERFACE cxx_std_20)

# Generated code needs Highway's headers but not its library.
add_library(tenon_runtime INTERFACE)
add_library(tenon::runtime ALIAS tenon_runtime)
target_include_directories(tenon_runtime ${tenon_system} INTERFACE ${tenon_root})
target_include_directories(tenon_runtime SYSTEM INTERFACE ${TENON_HIGHWAY_INCLUDE_DIR})
target_compile_features(tenon_runtime INTERFACE cxx_std_20)

if(UNIX)
  find_package(Threads REQUIRED)
  file(GLOB tenon_host_sources CONFIGURE_DEPENDS ${tenon_root}/host/*.cpp)
  add_library(tenon_host STATIC EXCLUDE_FROM_ALL ${tenon_host_sources})
  add_library(tenon::host ALIAS tenon_host)
  target_link_libraries(tenon_host PUBLIC tenon_runtime Threads::Threads)
  target_compile_options(tenon_host PRIVATE ${tenon_quiet})
endif()
