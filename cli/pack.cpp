#include "cli/pack.h"

#include "cli/interrupt.h"
#include "cli/progress.h"
#include "codegen/weights/packer.h"

namespace tenon::cli {

void pack(const codegen::Plan& plan, const codegen::WeightSource& weights, const fs::path& image,
          int threads) {
  const InterruptScope scope;
  Progress progress(fmt::format("packing {} MB of weights", plan.weights.bytes / 1'000'000));
  codegen::pack_weights(plan, weights, image, threads, [&](double share) {
    throw_if_interrupted();
    progress.show(share);
  });
}

}  // namespace tenon::cli
