# It is the same for every model and instruction set. A program links only the functions that it calls.
add_library(tenon_decoding STATIC beams.cpp engine.cpp rules.cpp sampling.cpp scoring.cpp speculation.cpp)
target_link_libraries(tenon_decoding PUBLIC tenon_runtime)
target_compile_options(tenon_decoding PRIVATE -ffp-contract=off -fno-exceptions -fno-rtti -ffunction-sections)
add_library(tenon::decoding ALIAS tenon_decoding)
