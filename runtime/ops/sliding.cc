#include "runtime/ops/sliding.h"

namespace lutra {

namespace {

SlidingAxis resolve(const Sliding& sliding, int which, int64_t input, int64_t taps,
                    bool ceil_mode) {
  SlidingAxis axis{.input = input,
                   .taps = taps,
                   .stride = sliding.stride[which],
                   .dilation = sliding.dilation[which],
                   .pad_begin = sliding.pad_begin[which],
                   .pad_end = sliding.pad_end[which]};
  if (sliding.padding != Padding::kExplicit) {
    axis.output = ceil_div(input, axis.stride);
    const int64_t total =
        std::max<int64_t>((axis.output - 1) * axis.stride + axis.extent() - input, 0);
    axis.pad_begin = sliding.padding == Padding::kSameUpper ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
    return axis;
  }
  const int64_t travel = input + axis.pad_begin + axis.pad_end - axis.extent();
  axis.output = (ceil_mode ? ceil_div(travel, axis.stride) : floor_div(travel, axis.stride)) + 1;
  // Rounding up never adds a window that starts beyond the image.
  if (ceil_mode && axis.source(axis.output - 1, 0) >= input) --axis.output;
  return axis;
}

}  // namespace

Result<Pair> Sliding::output_size(const Shape& image, Pair kernel, bool ceil_mode) const {
  Pair size{kUnknown, kUnknown};
  for (const int which : {0, 1}) {
    LUTRA_TRY(expect_between("stride", stride[which], 1, kMaxStep));
    LUTRA_TRY(expect_between("dilation", dilation[which], 1, kMaxStep));
    LUTRA_TRY(expect_between("padding", pad_begin[which], 0, kMaxStep));
    LUTRA_TRY(expect_between("padding", pad_end[which], 0, kMaxStep));
    if (!is_known(kernel[which])) continue;
    LUTRA_TRY(expect_between("kernel size", kernel[which], 1, kMaxStep));
    const int64_t input = image[kHeight + which];
    if (!is_known(input)) continue;
    const SlidingAxis axis = resolve(*this, which, input, kernel[which], ceil_mode);
    if (input == 0 || axis.output < 1) {
      return invalid("input ", which == 0 ? "height " : "width ", input,
                     " is too small for a kernel that spans ", axis.extent());
    }
    size[which] = axis.output;
  }
  return size;
}

SlidingGeometry Sliding::geometry(const Shape& image, Pair kernel, bool ceil_mode) const {
  return {resolve(*this, 0, image[kHeight], kernel[0], ceil_mode),
          resolve(*this, 1, image[kWidth], kernel[1], ceil_mode)};
}

}  // namespace lutra
