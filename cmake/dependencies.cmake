# Each library comes from find_package if it is there, and is fetched otherwise. environment.yml pins the same versions.
include(FetchContent)
find_package(Threads REQUIRED)

# Leaves `<name>_SOURCE_DIR` set if the library was fetched.
macro(tenon_dependency name version url)
  find_package(${name} ${version} CONFIG QUIET)
  if(NOT ${name}_FOUND)
    message(STATUS "Fetching ${name} ${version}")
    FetchContent_Declare(${name} URL ${url} SYSTEM)
    FetchContent_MakeAvailable(${name})
  endif()
endmacro()

# These let plain variables override the options of a fetched project.
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
set(HWY_ENABLE_CONTRIB OFF)
set(HWY_ENABLE_EXAMPLES OFF)
set(HWY_ENABLE_INSTALL OFF)
set(HWY_ENABLE_TESTS OFF)
tenon_dependency(hwy 1.4.0 https://github.com/google/highway/archive/refs/tags/1.4.0.tar.gz)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()

tenon_dependency(fmt 12.2.0 https://github.com/fmtlib/fmt/archive/refs/tags/12.2.0.tar.gz)
tenon_dependency(CLI11 2.7.2 https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.7.2.tar.gz)
tenon_dependency(nlohmann_json 3.12.0 https://github.com/nlohmann/json/archive/refs/tags/v3.12.0.tar.gz)

if(TENON_BUILD_TESTS)
  tenon_dependency(Catch2 3.16.0 https://github.com/catchorg/Catch2/archive/refs/tags/v3.16.0.tar.gz)
  if(catch2_SOURCE_DIR)
    list(APPEND CMAKE_MODULE_PATH ${catch2_SOURCE_DIR}/extras)
  endif()
endif()

# Hana is headers only and needs nothing else of Boost, whose own CMake package is often missing.
find_path(TENON_HANA_INCLUDE_DIR boost/hana/define_struct.hpp)
if(NOT TENON_HANA_INCLUDE_DIR)
  message(STATUS "Fetching Boost.Hana 1.91.0")
  FetchContent_Declare(hana URL https://github.com/boostorg/hana/archive/refs/tags/boost-1.91.0.tar.gz SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(hana)
  set(TENON_HANA_INCLUDE_DIR ${hana_SOURCE_DIR}/include)
endif()

if(hwy_SOURCE_DIR)
  set(TENON_HIGHWAY_INCLUDE_DIR ${hwy_SOURCE_DIR})
else()
  get_target_property(TENON_HIGHWAY_INCLUDE_DIR hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)
endif()

# A standalone folder holds Highway's headers, so it must hold their licence. That is Apache 2.0, whose text every
# Debian has too.
set(licence_folders ${hwy_SOURCE_DIR} ${TENON_HIGHWAY_INCLUDE_DIR}/../share/licenses/highway)
file(GLOB highway_conda_record ${TENON_HIGHWAY_INCLUDE_DIR}/../conda-meta/libhwy-*.json)
if(highway_conda_record)
  file(READ ${highway_conda_record} json)
  string(JSON unpacked ERROR_VARIABLE unrecorded GET "${json}" extracted_package_dir)
  list(APPEND licence_folders ${unpacked}/info/licenses)
endif()
find_file(TENON_HIGHWAY_LICENSE NAMES LICENSE Apache-2.0 PATHS ${licence_folders} /usr/share/common-licenses NO_DEFAULT_PATH)
if(EXISTS ${TENON_HIGHWAY_LICENSE})
  configure_file(${TENON_HIGHWAY_LICENSE} ${PROJECT_BINARY_DIR}/licences/highway COPYONLY)
endif()
