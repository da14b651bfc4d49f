# Stands in for Tenon's root, which takes minutes to build. Its targets are the files that the build in $BUILD made.
cmake_minimum_required(VERSION 4.4)
project(built_root CXX)
set(root $ENV{ROOT})
set(build $ENV{BUILD})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

load_cache(${build} READ_WITH_PREFIX "" hwy_DIR TENON_PCRE2_LIBRARY TENON_utf8proc_LIBRARY TENON_SentencePiece_LIBRARY)
find_package(hwy REQUIRED)
get_target_property(TENON_HIGHWAY_INCLUDE_DIR hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)
include(${root}/cmake/libraries.cmake)
include(${root}/cmake/tenon_add_model.cmake)

add_executable(tenon::tenon IMPORTED)
set_target_properties(tenon::tenon PROPERTIES IMPORTED_LOCATION $ENV{TENON})

cmake_path(GET TENON_SentencePiece_LIBRARY PARENT_PATH library_folder)
add_library(tenon::pipeline INTERFACE IMPORTED)
target_link_directories(tenon::pipeline INTERFACE ${library_folder})
target_link_libraries(tenon::pipeline INTERFACE tenon::runtime
  ${build}/host/pipeline/libtenon_pipeline.a ${build}/host/text/libtenon_text.a
  ${build}/runtime/decoding/libtenon_decoding.a ${build}/libtenon_host.a
  ${TENON_PCRE2_LIBRARY} ${TENON_utf8proc_LIBRARY} ${TENON_SentencePiece_LIBRARY})

add_subdirectory(${root}/examples/text text)

configure_file(text_page.cpp.in text_page.cpp COPYONLY)
add_executable(text_page ${PROJECT_BINARY_DIR}/text_page.cpp)
target_include_directories(text_page PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(text_page PRIVATE tenon::pipeline)
