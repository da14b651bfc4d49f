add_library(tenon_audio STATIC)
add_library(tenon::audio ALIAS tenon_audio)
target_link_libraries(tenon_audio PUBLIC tenon_host)

if(NOT TENON_AUDIO)
  target_sources(tenon_audio PRIVATE disabled.cpp)
  return()
endif()

# soxr has no CMake package, and libsndfile's is often left out, so their files are looked for.
find_path(TENON_SNDFILE_INCLUDE_DIR sndfile.h)
find_library(TENON_SNDFILE_LIBRARY sndfile)
find_path(TENON_SOXR_INCLUDE_DIR soxr.h)
find_library(TENON_SOXR_LIBRARY soxr)
find_path(TENON_EIGEN_INCLUDE_DIR unsupported/Eigen/FFT PATH_SUFFIXES eigen3)
foreach(part SNDFILE_INCLUDE_DIR SNDFILE_LIBRARY SOXR_INCLUDE_DIR SOXR_LIBRARY EIGEN_INCLUDE_DIR)
  if(NOT TENON_${part})
    message(FATAL_ERROR "Audio needs libsndfile, soxr and Eigen, and TENON_${part} was not found. "
      "Install them (environment.yml lists the packages), or configure with -DTENON_AUDIO=OFF.")
  endif()
endforeach()

target_sources(tenon_audio PRIVATE audio_file.cpp log_mel.cpp)
target_include_directories(tenon_audio SYSTEM PRIVATE
  ${TENON_SNDFILE_INCLUDE_DIR} ${TENON_SOXR_INCLUDE_DIR} ${TENON_EIGEN_INCLUDE_DIR})
target_link_libraries(tenon_audio PRIVATE ${TENON_SNDFILE_LIBRARY} ${TENON_SOXR_LIBRARY})
