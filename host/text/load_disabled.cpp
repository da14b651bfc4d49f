#include "host/error.h"
#include "host/text/pipeline.h"

namespace tenon::host::text {

std::shared_ptr<const Pipeline> load_pipeline(const std::filesystem::path& folder) {
  throw Error("cannot read the tokenizer in " + folder.string() +
              ": Tenon was built without tokenizers\n  configure it with -DTENON_TEXT=ON, or pass token ids");
}

}  // namespace tenon::host::text
