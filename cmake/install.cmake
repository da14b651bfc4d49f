# An installation that can be moved: the command finds the rest from its own path.
set(root share/tenon)
set(third_party ${root}/third_party)

# Libraries that are not the system's come along.
set_target_properties(tenon PROPERTIES INSTALL_RPATH $ORIGIN/../lib/tenon)
install(TARGETS tenon RUNTIME_DEPENDENCY_SET libraries DESTINATION bin COMPONENT tenon)
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib OUTPUT_VARIABLE library_folders)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/tenon COMPONENT tenon
        DIRECTORIES ${library_folders} POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/")

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME tenon)
file(GLOB host_files host/*.h host/*.cpp)
install(FILES ${host_files} DESTINATION ${root}/host)
install(FILES host/text/chat_template.py DESTINATION ${root}/host/text)
install(DIRECTORY dsl models runtime DESTINATION ${root} PATTERN .clang-format EXCLUDE)
install(FILES LICENSE DESTINATION ${root})
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/tenon)
install(DIRECTORY docs examples DESTINATION share/doc/tenon USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

# The command compiles models, so it needs these headers wherever it runs.
install(DIRECTORY ${TENON_HIGHWAY_INCLUDE_DIR}/hwy DESTINATION ${third_party} FILES_MATCHING PATTERN *.h)
install(DIRECTORY ${TENON_HANA_INCLUDE_DIR}/boost/hana DESTINATION ${third_party}/boost)
install(FILES ${PROJECT_BINARY_DIR}/licences/highway DESTINATION ${third_party}/hwy RENAME LICENSE)

include(${CMAKE_CURRENT_LIST_DIR}/licences.cmake)
tenon_gather_licences(${PROJECT_BINARY_DIR}/licences/libraries missing_licences)
install(DIRECTORY ${PROJECT_BINARY_DIR}/licences/libraries/ DESTINATION share/doc/tenon/licences)

# The package holds sources and a command, so it also serves a cross build for another word size.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(tenonConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/tenonConfig.cmake cmake/libraries.cmake cmake/tenon_add_model.cmake
              ${PROJECT_BINARY_DIR}/tenonConfigVersion.cmake DESTINATION ${root}/cmake)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} tenon tenon /)  # Without what fetched projects install.
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "A transformer compiler for C++")
set(CPACK_PACKAGE_CONTACT "Tenon" CACHE STRING "Whom a package names as its maintainer")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Declare a model in constexpr C++ and generate source that needs no heap.")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ (>= 4:16)")  # On older releases it comes from outside dpkg.
if(NOT highway_conda_record)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)  # The system's libraries do not come along.
endif()
if(missing_licences)  # Installing for oneself needs none, but a package is passed on.
  list(JOIN missing_licences ", " missing_licences)
  set(CPACK_INSTALL_SCRIPTS ${PROJECT_BINARY_DIR}/licences/refuse.cmake)
  file(WRITE ${CPACK_INSTALL_SCRIPTS} "message(FATAL_ERROR [[A package must hold its libraries' licences. "
       "Restore these and configure again: ${missing_licences}]])")
endif()
include(CPack)
