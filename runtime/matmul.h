// A matrix product as generated code calls it: with an epilogue for each part of its outputs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"
#include "runtime/multiplication.h"
#include "runtime/pack.h"
#include "runtime/pass.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// What becomes of the next `kWidth` outputs of a matrix: `body(row, lanes, sums)`. With two ways, the panels
/// of two projections take turns, and the body gets the sums of both.
template <int kWidth, int kWays, class Body>
struct Outputs {
  static constexpr int kPanels = kWays * divide_up(kWidth, kPanelOutputs);
  Body body;

  template <class Packed>
  TENON_INLINE void finish(Packed weights, int first_panel, const StripSums& sums) const {
    const int end = smaller(sums.panels.end, first_panel + kPanels);
    for (int panel = larger(sums.panels.begin, first_panel); panel < end; panel += kWays) {
      const int column = (panel - first_panel) / kWays * kPanelOutputs;
      const auto finish_lanes = [&]<int kCount>(Lanes<kCount> i) {
        const auto scale_of = [&](int way) {
          return load(floats(weights.bytes + Packed::kLayout.panel_offset(panel + way)), Lanes{i.first});
        };
        const float* values = sums.values + ((panel - sums.panels.begin) * kPanelOutputs);
        const auto sum_of = [&](int way) {
          const Floats sum = load(values + (way * kPanelOutputs), Lanes{i.first});
          return is_quantised(Packed::kLayout.format) ? sum * scale_of(way) : sum;
        };
        const int count = kMicrocontroller ? 1 : sums.rows.count();
        for (int done = 0, row = sums.rows.begin; done < count; ++done, ++row, values += kStripOutputs) {
          if constexpr (kWays == 1) {
            body(row, Lanes<kCount>{column + i.first}, sum_of(0));
          } else {
            body(row, Lanes<kCount>{column + i.first}, sum_of(0), sum_of(1));
          }
        }
      };
      if (kWidth % kPanelOutputs == 0 || column + kPanelOutputs <= kWidth) {
        for_lanes<kPanelOutputs>(finish_lanes);
      } else {
        for_lanes<kWidth % kPanelOutputs>(finish_lanes);
      }
    }
  }
};

template <int kWidth, int kWays = 1, class Body>
TENON_INLINE Outputs<kWidth, kWays, Body> outputs(Body body) {
  return {body};
}

/// Where in the image the next product's matrix lies. One core cannot fill the memory bus, so each moment
/// that a thread waits for another is lost unless it starts on that matrix meanwhile.
struct Upcoming {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

/// Multiplies up to `kMaxRows` packed rows by `weights`. The `parts` cover its outputs in order.
template <int kMaxRows, std::size_t kRowBytes, Format kFormat, int kInputs, int kPanels, class... Parts>
void matmul(const Pass& pass, Rows rows, PackedRows<kRowBytes> input,
            Weights<kFormat, kInputs, kPanels> weights, Upcoming upcoming, const Parts&... parts) {
  static_assert((Parts::kPanels + ...) == kPanels && kRowBytes == weights.kLayout.row_bytes());
  const auto finish = [=](const StripSums& sums) HWY_FLATTEN {
    int first_panel = 0;
    ((parts.finish(weights, first_panel, sums), first_panel += Parts::kPanels), ...);
  };
  using Finish = decltype(finish);
  // Past kStreamRows the bound makes no difference, so such products share their code.
  const Multiplication<kFormat, smaller(kMaxRows, kStreamRows + 1)> product{
      .layout = weights.kLayout,
      .weights = weights.bytes,
      .input = input[rows.begin],
      .rows = rows,
      .finish = [](const void* closure,
                   const StripSums& sums) { (*static_cast<const Finish*>(closure))(sums); },
      .closure = &finish,
      .upcoming = {reinterpret_cast<std::uintptr_t>(pass.weights) + upcoming.offset,
                   pass.outgrows_caches() ? upcoming.bytes : 0}};
  product.run(pass);
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
