# With chunks of 19, the rings have 32 and 384 slots.
tenon_add_model(banded_exact SOURCE banded.cpp RANDOM_WEIGHTS 1 CHUNK 19)
tenon_add_model(banded_int4 SOURCE banded.cpp RANDOM_WEIGHTS 1 CHUNK 19 PRECISION int4)
tenon_add_model(banded_bytes SOURCE banded.cpp RANDOM_WEIGHTS 1 CHUNK 19 CONTEXT 260 SLIDE 3 INT8_CACHE)
tenon_add_model(translator SOURCE translator.cpp RANDOM_WEIGHTS 1 CHUNK 19 PRECISION bf16)
tenon_add_model(bounded SOURCE banded.cpp RANDOM_WEIGHTS 1 CHUNK 4 CONTEXT 10 DEFINES WIDE_WINDOW=9 TARGET portable)

# The committed source, as it is. The toy's image comes from the example.
add_library(committed OBJECT ${PROJECT_SOURCE_DIR}/generated/toy.cpp ${PROJECT_SOURCE_DIR}/generated/seq2seq512.cpp
                             ${PROJECT_SOURCE_DIR}/generated/decoder4096.cpp)
# These two are only linked.
set_source_files_properties(${PROJECT_SOURCE_DIR}/generated/seq2seq512.cpp ${PROJECT_SOURCE_DIR}/generated/decoder4096.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
target_link_libraries(committed PUBLIC tenon::runtime)
target_compile_options(committed PRIVATE -O1 -fno-exceptions -fno-rtti)
target_compile_definitions(committed INTERFACE $<TARGET_PROPERTY:toy,INTERFACE_COMPILE_DEFINITIONS>)
add_dependencies(committed toy)

# Its headers must be C99.
add_library(headers_as_c OBJECT headers.c)
target_include_directories(headers_as_c PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(headers_as_c PRIVATE -std=c99 -pedantic-errors)

tenon_add_tests(runtime_tests banded_exact banded_int4 banded_bytes translator bounded committed)
target_compile_definitions(runtime_tests PRIVATE TENON_NM="${CMAKE_NM}" TENON_MODEL_LIBRARY="$<TARGET_FILE:banded_int4>")

# Several files describe the same models under the same names.
set_target_properties(runtime_tests PROPERTIES UNITY_BUILD OFF)
