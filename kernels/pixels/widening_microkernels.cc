#include "kernels/pixels/widening_microkernels.h"

#include "kernels/simd/integers.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

/// `kTaps` is zero if only the table knows it.
template <int kSpan, int kTaps>
LUTRA_INLINE void widen_within(const float* input, const WideningTable table, float* output) {
  const int tap_count = kTaps != 0 ? kTaps : table.taps;
  for (int64_t group = 0; group < table.groups; ++group) {
    const float* near = input + table.firsts[group];
    const TapGroup* taps = table.entries + group * tap_count;
    LUTRA_UNROLL
    for (int at = 0; at < TapGroup::kOutputs; at += kLanes) {
      Vec sum = pick(near, kSpan, load_as<Ints>(taps[0].places + at)) * load(taps[0].weights + at);
      for (int tap = 1; tap < tap_count; ++tap) {
        const auto places = load_as<Ints>(taps[tap].places + at);
        const Vec more =
            fma(pick(near, kSpan, places & (kSpan - 1)), load(taps[tap].weights + at), sum);
        sum = places < 0 ? sum : more;
      }
      store(output + group * TapGroup::kOutputs + at, sum);
    }
  }
}

void widen(const float* input, const WideningTable& table, float* output) {
  if (table.taps != 2) return widen_within<TapGroup::kSpan, 0>(input, table, output);
  table.span <= 4 ? widen_within<4, 2>(input, table, output)
                  : widen_within<TapGroup::kSpan, 2>(input, table, output);
}

}  // namespace

const EnlargeMicrokernels kEnlarge{widen};

}  // namespace lutra::kernels::LUTRA_ISA
