set(TENON_BENCH_TARGETS native CACHE STRING "Instruction sets to build limits_<name> and sampling_<name> for")

foreach(target IN LISTS TENON_BENCH_TARGETS)
  # Peaks are measured under the flags of generated code, which the command writes beside any model.
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target})
  add_custom_command(
    OUTPUT ${folder}/toy.tenon.flags
    COMMAND ${CMAKE_COMMAND} -E env TENON_CACHE=${CMAKE_BINARY_DIR}/tenon-cache $<TARGET_FILE:tenon> gen toy
            --target ${target} --no-weights --for-build-system --output ${folder}
    DEPENDS tenon
    COMMENT "Finding the compiler flags of the target ${target}"
    VERBATIM)
  add_custom_target(flags_${target} DEPENDS ${folder}/toy.tenon.flags)
  foreach(program limits sampling)
    add_executable(${program}_${target} ${program}.cpp)
    add_dependencies(${program}_${target} flags_${target})
    target_compile_options(${program}_${target} PRIVATE @${folder}/toy.tenon.flags)
    target_link_libraries(${program}_${target} PRIVATE tenon::host tenon::decoding)
  endforeach()
endforeach()
