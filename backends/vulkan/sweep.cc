#include "backends/vulkan/sweep.h"

#include "backends/claims.h"

namespace lutra::vulkan {

SweepAxis SweepAxis::of(const SlidingAxis& sliding) {
  return {{.inputs = sliding.input,
           .outputs = sliding.output,
           .count = sliding.output,
           .first_output = 0,
           .output_step = 1,
           .first_input = -sliding.pad_begin,
           .input_step = sliding.stride,
           .tap_spacing = sliding.dilation,
           .first_tap = 0,
           .tap_step = 1,
           .filter_taps = sliding.taps},
          sliding.taps};
}

bool SweepAxis::has_padding() const {
  const int64_t reach = (taps - 1) * window.tap_spacing.value;
  const int64_t travel = (count() - 1) * window.input_step.value;
  return window.first_input.value + std::min<int64_t>(reach, 0) < 0 ||
         window.first_input.value + travel + std::max<int64_t>(reach, 0) >= window.inputs.value;
}

Sweep Sweep::of(const ShaderContext& at, const SlidingGeometry& whole) {
  const SlidingGeometry geometry = at.tile.cut(whole);
  const Sweep sweep{at.shape[kBatch], SweepAxis::of(geometry.rows), SweepAxis::of(geometry.cols)};
  const auto keeps_pixels = [](const SlidingAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.input == axis.output;
  };
  return keeps_pixels(geometry.rows) && keeps_pixels(geometry.cols) ? pointwise(sweep.pixels())
                                                                    : sweep;
}

Sweep Sweep::pointwise(int64_t count) {
  return {1, SweepAxis::of({.input = 1, .output = 1}),
          SweepAxis::of({.input = count, .output = count})};
}

Status Sweep::check(int64_t depth) const {
  // Padding reads the first pixel.
  LUTRA_TRY(expect(rows.window.inputs.value > 0 && cols.window.inputs.value > 0,
                   "its input has no pixels"));
  return check_loop(taps() * depth);
}

std::vector<Setting> Sweep::settings(const ShaderContext& at, int64_t thread_pixels,
                                     const Channels& channels,
                                     std::initializer_list<Setting> own) const {
  const auto fixed = [&](const SweepAxis& axis) {
    return at.has_fixed_sizes || axis.count() == 1 ? axis.count() : 0;
  };
  std::vector<Setting> all{
      rows.taps,        cols.taps,       rows.has_padding() || cols.has_padding(),
      thread_pixels,    channels.groups, channels.inputs,
      channels.outputs, fixed(rows),     fixed(cols)};
  all.insert(all.end(), own);
  return all;
}

int64_t Sweep::choose_strip(int64_t blocks, int64_t most) const {
  const auto is_wasteful = [&](int64_t length) {
    return 4 * strips(length) * length > 5 * pixels();
  };
  while (most > 1 && (strips(most) * blocks < kLeastThreads || is_wasteful(most))) most /= 2;
  return most;
}

}  // namespace lutra::vulkan
