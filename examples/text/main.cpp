#include <iostream>

#include "host/instance.h"
#include "host/pipeline/status.h"
#include "host/pipeline/text_pipeline.h"
#include "writer.h"

int main(int argc, char** argv) try {
  const tenon::host::Instance instance(writer_needs(), WRITER_WEIGHTS_PATH);
  tenon::host::require_ok(writer_init(&instance));

  // The folder gives the tokenizer and the defaults for decoding.
  tenon::host::TextPipeline pipeline({&instance, writer_decoder()}, CHECKPOINT);
  pipeline.settings.max_new_tokens = 40;
  pipeline.complete(argc > 1 ? argv[1] : "Once upon a time",
                    {.on_text = [](std::string_view text) { std::cout << text << std::flush; }});
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
