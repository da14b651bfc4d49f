# In a cross build, tenon::tenon is a command for the machine that builds. Nothing of it is built for the target.
set(TENON_EXECUTABLE "" CACHE FILEPATH "An existing tenon command for a cross build to use. If empty, one is built")
set(TENON_HOST_CMAKE_ARGS "" CACHE STRING "Options for building that command, such as -DCMAKE_PREFIX_PATH=...")

add_executable(tenon::tenon IMPORTED GLOBAL)
if(TENON_EXECUTABLE)
  if(NOT EXISTS ${TENON_EXECUTABLE})
    message(FATAL_ERROR "TENON_EXECUTABLE names ${TENON_EXECUTABLE}, which does not exist")
  endif()
  set_target_properties(tenon::tenon PROPERTIES IMPORTED_LOCATION ${TENON_EXECUTABLE})
  return()
endif()

# An SDK's environment names the target's tools.
set(target_variables CC CXX CFLAGS CXXFLAGS LDFLAGS CMAKE_TOOLCHAIN_FILE)
list(TRANSFORM target_variables PREPEND --unset=)

include(ExternalProject)
set(host_build ${PROJECT_BINARY_DIR}/for-host)
ExternalProject_Add(tenon_for_host
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${host_build}
  CONFIGURE_COMMAND ${CMAKE_COMMAND} -E env ${target_variables}
                    ${CMAKE_COMMAND} -S <SOURCE_DIR> -B <BINARY_DIR> -G ${CMAKE_GENERATOR} -DTENON_BUILD_TESTS=OFF
                    -DTENON_AUDIO=OFF -DTENON_TEXT=${TENON_TEXT} ${TENON_HOST_CMAKE_ARGS}
  BUILD_COMMAND ${CMAKE_COMMAND} --build <BINARY_DIR> --target tenon
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${host_build}/bin/tenon
  INSTALL_COMMAND "")
set_target_properties(tenon::tenon PROPERTIES IMPORTED_LOCATION ${host_build}/bin/tenon)
add_dependencies(tenon::tenon tenon_for_host)
