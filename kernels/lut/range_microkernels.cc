#include "kernels/lut/microkernels.h"
#include "kernels/simd/integers.h"
#include "kernels/simd/math.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

[[gnu::flatten]] int64_t clamp_colors(const ColorLine& colors, float least, float most,
                                      int64_t count, ColorLine& clamped, int32_t* outside) {
  // Black and white often decode to just beyond the table, which is not worth a second lookup.
  constexpr float kRounding = 1e-6F;
  int64_t found = 0;
  for (int64_t at = 0; at < count; at += kLanes) {
    Vec farthest{};
    LUTRA_UNROLL
    for (int c = 0; c < 3; ++c) {
      const Vec color = load(colors.channels[c] + at);
      const Vec held = clamp(color, least, most);
      store(clamped.channels[c] + at, held);
      farthest = at_least(farthest, abs(color - held));
    }
    const Ints is_outside = farthest > kRounding;
    if (!any(is_outside)) continue;
    for (int64_t lane = 0; lane < smaller(kLanes, count - at); ++lane) {
      outside[found] = static_cast<int32_t>(at + lane);
      found -= is_outside[lane];
    }
  }
  return found;
}

[[gnu::flatten]] void to_levels(const float* levels, int64_t steps, float least, float most,
                                int64_t count, float* channel) {
  const auto last = static_cast<float>(steps);
  const auto size = static_cast<int>(steps);
  for (int64_t at = 0; at < count; at += kLanes) {
    const Vec place = (load(channel + at) - least) * (last / (most - least));
    const Vec whole = truncate(within(place, last - 1));
    const Ints index = to_ints(whole);
    store(channel + at,
          lerp(pick(levels, size, index), pick(levels + 1, size, index), place - whole));
  }
}

[[gnu::flatten]] void find_unmoved(const ColorLine& before, const ColorLine& after, float distance,
                                   int64_t count, int32_t* marks) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto is_near = [&](int c) {
      return abs(load(after.channels[c] + at) - load(before.channels[c] + at)) < distance;
    };
    store_as<Ints>(marks + at, is_near(0) & is_near(1) & is_near(2));
  }
}

[[gnu::flatten]] void copy_marked(const ColorLine& source, const int32_t* marks, int64_t count,
                                  ColorLine& target) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto is_marked = load_as<Ints>(marks + at);
    LUTRA_UNROLL
    for (int c = 0; c < 3; ++c) {
      float* color = target.channels[c] + at;
      store(color, is_marked != 0 ? load(source.channels[c] + at) : load(color));
    }
  }
}

}  // namespace

const LutRangeMicrokernels kLutRange{clamp_colors, to_levels, find_unmoved, copy_marked};

}  // namespace lutra::kernels::LUTRA_ISA
