#include "benchmarks/peak_microkernels.h"

#include "kernels/simd/vec.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

constexpr int64_t kChains = kRegisters - 2;

float spin(int64_t rounds, float factor) {
  Vec chains[kChains];
  LUTRA_UNROLL
  for (int chain = 0; chain < kChains; ++chain) chains[chain] = splat(static_cast<float>(chain));
  for (int64_t round = 0; round < rounds; ++round) {
    LUTRA_UNROLL
    for (Vec& chain : chains) chain = fma(chain, splat(factor), splat(factor));
  }
  Vec total{};
  LUTRA_UNROLL
  for (const Vec chain : chains) total += chain;
  return sum_lanes(total);
}

}  // namespace

const PeakMicrokernels kPeak{2 * kChains * kLanes, spin};

}  // namespace lutra::kernels::LUTRA_ISA
