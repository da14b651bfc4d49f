file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tenon_pipeline STATIC ${sources})
add_library(tenon::pipeline ALIAS tenon_pipeline)
target_link_libraries(tenon_pipeline PUBLIC tenon_audio tenon_decoding tenon_text PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(tenon_pipeline PRIVATE TENON_TEXT=$<BOOL:${TENON_TEXT}>)

# The time goes to the model, and more optimisation would only slow a first build.
target_compile_options(tenon_pipeline PRIVATE $<$<CONFIG:Release>:-O1>)
