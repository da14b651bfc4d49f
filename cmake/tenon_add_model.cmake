# tenon_add_model(<name> SOURCE <declaration.cpp, checkpoint folder or reference model>
#                 [WEIGHTS <safetensors> | RANDOM_WEIGHTS <seed>] [PRECISION <precision>] [CONTEXT <tokens>]
#                 [CHUNK <tokens>] [TARGET <instruction set>] [DEFINES <NAME=VALUE>...] [TAPS]
#                 [SLIDE <sinks>] [INT8_CACHE])
#
# Makes a static library <name>. Whoever links it can include <name>.h, and finds the path of the weight image in
# the macro <NAME>_WEIGHTS_PATH. It is generated again when the declaration, a header of it or the weights change.
function(tenon_add_model name)
  set(options WEIGHTS RANDOM_WEIGHTS PRECISION CONTEXT CHUNK TARGET)
  cmake_parse_arguments(PARSE_ARGV 1 model "TAPS;INT8_CACHE" "SOURCE;SLIDE;${options}" "DEFINES")
  if(model_UNPARSED_ARGUMENTS OR model_KEYWORDS_MISSING_VALUES OR NOT model_SOURCE)
    message(FATAL_ERROR "tenon_add_model(${name}) needs SOURCE and a value for each keyword. "
                        "Not understood: ${model_UNPARSED_ARGUMENTS} ${model_KEYWORDS_MISSING_VALUES}")
  endif()
  if(CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "tenon_add_model(${name}) does not support cross-compiling. Run `tenon gen` on the host.")
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.tenon)
  set(arguments --name ${name} --output ${folder} --for-build-system)
  foreach(option IN LISTS options)
    if(DEFINED model_${option})
      string(TOLOWER --${option} flag)
      string(REPLACE "_" "-" flag ${flag})
      list(APPEND arguments ${flag} ${model_${option}})
    endif()
  endforeach()
  foreach(define IN LISTS model_DEFINES)
    list(APPEND arguments --define ${define})
  endforeach()
  if(DEFINED model_SLIDE)
    list(APPEND arguments --slide=${model_SLIDE})
  endif()
  if(model_INT8_CACHE)
    list(APPEND arguments --int8-cache)
  endif()
  if(model_TAPS)
    list(APPEND arguments --taps)
  endif()

  set(stem ${folder}/${name})
  add_custom_command(
    OUTPUT ${stem}.cpp ${stem}.h ${stem}.weights ${stem}.tenon.flags
    COMMAND ${CMAKE_COMMAND} -E env TENON_CACHE=${CMAKE_BINARY_DIR}/tenon-cache $<TARGET_FILE:tenon::tenon> gen
            ${model_SOURCE} ${arguments}
    DEPENDS tenon::tenon
    DEPFILE ${stem}.tenon.d
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Generating the model ${name}"
    VERBATIM)

  string(TOUPPER ${name} upper_name)
  add_library(${name} STATIC ${stem}.cpp ${stem}.h)
  target_include_directories(${name} PUBLIC ${folder})
  target_compile_definitions(${name} INTERFACE ${upper_name}_WEIGHTS_PATH="${stem}.weights")
  target_compile_options(${name} PRIVATE @${stem}.tenon.flags)
  target_link_libraries(${name} PUBLIC tenon::runtime)
endfunction()
