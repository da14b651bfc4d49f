# tenon_add_model(<name> SOURCE <declaration.cpp, checkpoint folder or reference model>
#                 [WEIGHTS <safetensors> | RANDOM_WEIGHTS <seed>] [PRECISION <precision>] [CONTEXT <tokens>]
#                 [CHUNK <tokens>] [TARGET <instruction set>] [DEFINES <NAME=VALUE>...] [TAPS] [GUARDS]
#                 [SLIDE <sinks>] [INT8_CACHE] [LINK_WEIGHTS] [NO_TEXT] [RAM <bytes>] [FLASH <bytes>])
#
# Makes a static library <name>. Whoever links it can include <name>.h, and finds the path of the weight image in
# the macro <NAME>_WEIGHTS_PATH. It is generated again when the declaration, a header of it or the weights change.
# A cross build needs TARGET, and implies LINK_WEIGHTS. The cache is in the build folder, unless the environment of the
# build sets TENON_CACHE.
function(tenon_add_model name)
  set(switches TAPS GUARDS INT8_CACHE LINK_WEIGHTS NO_TEXT)
  set(options WEIGHTS RANDOM_WEIGHTS PRECISION CONTEXT CHUNK TARGET SLIDE RAM FLASH)
  cmake_parse_arguments(PARSE_ARGV 1 model "${switches}" "SOURCE;${options}" "DEFINES")
  if(model_UNPARSED_ARGUMENTS OR model_KEYWORDS_MISSING_VALUES OR NOT model_SOURCE)
    message(FATAL_ERROR "tenon_add_model(${name}) needs SOURCE and a value for each keyword. "
                        "Not understood: ${model_UNPARSED_ARGUMENTS} ${model_KEYWORDS_MISSING_VALUES}")
  endif()

  if(TENON_SANITIZE)
    set(model_GUARDS ON)
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.tenon)
  set(launcher sh -c [[TENON_CACHE=${TENON_CACHE:-$0} exec "$@"]] ${CMAKE_BINARY_DIR}/tenon-cache)
  set(arguments --name ${name} --output ${folder} --for-build-system)
  if(CMAKE_CROSSCOMPILING)
    if(NOT model_TARGET OR model_TARGET STREQUAL "native")
      message(FATAL_ERROR "tenon_add_model(${name}) needs the TARGET of a cross build, such as cortex-m4, neon or portable")
    endif()
    # The command brings its own runtime and Highway, so the target's toolchain has to find nothing.
    list(APPEND arguments --standalone)
    set(model_LINK_WEIGHTS ON)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
      list(PREPEND launcher env TENON_CROSS_CXX=${CMAKE_CXX_COMPILER})
    endif()
  endif()
  foreach(keyword IN LISTS switches options)
    string(TOLOWER --${keyword} flag)
    string(REPLACE "_" "-" flag ${flag})
    if(keyword IN_LIST options AND DEFINED model_${keyword})
      list(APPEND arguments ${flag}=${model_${keyword}})
    elseif(model_${keyword})
      list(APPEND arguments ${flag})
    endif()
  endforeach()
  foreach(define IN LISTS model_DEFINES)
    list(APPEND arguments --define ${define})
  endforeach()

  set(stem ${folder}/${name})
  set(sources ${stem}.cpp ${stem}.h)
  if(model_LINK_WEIGHTS)
    list(APPEND sources ${stem}.linked.cpp)
    # Link-time optimisation would assemble the weights without the include path.
    set_source_files_properties(${stem}.linked.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)
  endif()
  if(CMAKE_CROSSCOMPILING)
    list(APPEND sources ${stem}.decoding.cpp)
  endif()
  if(model_TARGET STREQUAL "x86")
    foreach(level sse2 sse4 avx2 avx3 avx3_dl avx3_zen4)
      list(APPEND sources ${stem}.${level}.cpp)
    endforeach()
  endif()
  add_custom_command(
    OUTPUT ${sources} ${stem}.weights ${stem}.tenon.flags
    COMMAND ${launcher} $<TARGET_FILE:tenon::tenon> gen ${model_SOURCE} ${arguments}
    DEPENDS tenon::tenon
    DEPFILE ${stem}.tenon.d
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Generating the model ${name}"
    VERBATIM)

  string(TOUPPER ${name} upper_name)
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES CXX_SCAN_FOR_MODULES OFF)
  target_include_directories(${name} PUBLIC ${folder})
  target_compile_definitions(${name} INTERFACE ${upper_name}_WEIGHTS_PATH="${stem}.weights")
  target_compile_options(${name} PRIVATE @${stem}.tenon.flags)
  target_compile_features(${name} PRIVATE cxx_std_20)
  if(NOT tenon_IS_TOP_LEVEL)  # Another project's warnings are for its own code.
    target_include_directories(${name} SYSTEM INTERFACE ${folder})
    target_compile_options(${name} PRIVATE -w)
  endif()
  if(NOT CMAKE_CROSSCOMPILING)
    target_link_libraries(${name} PUBLIC tenon::runtime)
  endif()
endfunction()
