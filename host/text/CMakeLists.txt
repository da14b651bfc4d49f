add_library(tenon_text STATIC chat.cpp document.cpp files.cpp text_stream.cpp tokenizer.cpp utf8.cpp vocabulary.cpp)
add_library(tenon::text ALIAS tenon_text)
target_link_libraries(tenon_text PUBLIC tenon_host PRIVATE nlohmann_json::nlohmann_json)

if(NOT TENON_TEXT)
  target_sources(tenon_text PRIVATE load_disabled.cpp)
  return()
endif()

# Distributions seldom ship these libraries' CMake packages, so their files are looked for.
function(tenon_text_dependency name header library)
  find_path(TENON_${name}_INCLUDE_DIR ${header})
  find_library(TENON_${name}_LIBRARY ${library})
  if(NOT TENON_${name}_INCLUDE_DIR OR NOT TENON_${name}_LIBRARY)
    message(FATAL_ERROR "The tokenizers need ${name} (${header} and lib${library}), which was not found. "
      "Install it (environment.yml lists the packages), or configure with -DTENON_TEXT=OFF.")
  endif()
  target_include_directories(tenon_text SYSTEM PRIVATE ${TENON_${name}_INCLUDE_DIR})
  target_link_libraries(tenon_text PRIVATE ${TENON_${name}_LIBRARY})
endfunction()

tenon_text_dependency(PCRE2 pcre2.h pcre2-8)
tenon_text_dependency(utf8proc utf8proc.h utf8proc)
tenon_text_dependency(SentencePiece sentencepiece_processor.h sentencepiece)

target_sources(tenon_text PRIVATE
  bpe.cpp charsmap.cpp components.cpp decoders.cpp encoder.cpp load.cpp marian.cpp model_tokens.cpp
  normalizers.cpp pattern.cpp pre_tokenizers.cpp regex.cpp unicode.cpp unigram.cpp wordpiece.cpp)

# More optimisation would only slow a first build.
target_compile_options(tenon_text PRIVATE $<$<CONFIG:Release>:-O2>)
