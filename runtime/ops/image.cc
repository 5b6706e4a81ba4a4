#include "runtime/ops/image.h"

#include <cmath>

namespace lutra::ops {

namespace {

/// The size at which `side` of the source has `length`. Like torchvision, it rounds down.
Pair scaled_down(Pair source, int side, int64_t length) {
  Pair resized{length, length};
  resized[1 - side] = std::max<int64_t>(source[1 - side] * length / source[side], 1);
  return resized;
}

/// The size of a picture whose sides are not both given.
Pair open_size(const ReadImage& op, Pair source) {
  Pair resized = source;
  if (op.shorter_side > 0)
    resized = scaled_down(source, source[0] < source[1] ? 0 : 1, op.shorter_side);
  if (op.longer_side > 0 && std::ranges::max(resized) > op.longer_side)
    resized = scaled_down(source, source[0] > source[1] ? 0 : 1, op.longer_side);
  for (const int side : {0, 1}) {
    if (op.size[side] != 0) resized = scaled_down(source, side, op.size[side]);
  }
  const int64_t most = op.longer_side > 0 ? op.longer_side / op.multiple : INT64_MAX;
  for (const int side : {0, 1}) {
    const int64_t units = std::min((resized[side] + op.multiple / 2) / op.multiple, most);
    if (op.size[side] == 0) resized[side] = std::max<int64_t>(units, 1) * op.multiple;
  }
  return resized;
}

Pair fitted_size(const ReadImage& op, Pair source) {
  if (!op.has_fixed_size()) return open_size(op, source);
  if (op.fit == ResizeFit::kStretch) return op.size;
  if (op.shorter_side > 0)
    return scaled_down(source, source[0] < source[1] ? 0 : 1, op.shorter_side);
  const bool is_wider = source[1] * op.size[0] > source[0] * op.size[1];
  if (op.fit == ResizeFit::kCover)
    return scaled_down(source, is_wider ? 0 : 1, op.size[is_wider ? 0 : 1]);
  // Detectors are trained on letterboxes that round to nearest.
  const int side = is_wider ? 1 : 0;
  Pair resized = op.size;
  resized[1 - side] = std::max<int64_t>(
      (2 * source[1 - side] * op.size[side] + source[side]) / (2 * source[side]), 1);
  return resized;
}

/// An odd margin of padding is larger at the end. An odd cut rounds to even, as torchvision's does.
int64_t centred(int64_t length, int64_t canvas) {
  if (length <= canvas) return (canvas - length) / 2;
  return -std::llrint(static_cast<double>(length - canvas) / 2);
}

}  // namespace

Status Normalization::check() const {
  for (size_t channel = 0; channel < mean.size(); ++channel) {
    if (!std::isfinite(mean[channel])) return invalid("a mean is ", mean[channel]);
    if (!std::isnormal(deviation[channel])) {
      return invalid("a standard deviation is ", deviation[channel]);
    }
  }
  return {};
}

double Normalization::in_bytes(float fraction) {
  const double bytes = 255.0 * fraction;
  return static_cast<float>(std::round(bytes) / 255) == fraction ? std::round(bytes) : bytes;
}

Transform Framing::to_source() const {
  const auto scale = [&](int axis) {
    return static_cast<float>(source[axis]) / static_cast<float>(resized[axis]);
  };
  return {{scale(1), 0},
          {0, scale(0)},
          {static_cast<float>(-corner[1]) * scale(1), static_cast<float>(-corner[0]) * scale(0)}};
}

Result<Operand> Decoding::infer(const Operand& image) const {
  LUTRA_TRY(expect_dtype("input", image, kImageOnly));
  const Pair source = sides_of(image);
  LUTRA_TRY(Sampling().check(source));
  LUTRA_TRY(normalization.check());
  LUTRA_TRY(alpha.check());
  return Operand{DType::kFloat32, {1, source[0], source[1], channel_count(order)}};
}

Result<Operand> ReadImage::infer(Operands inputs) const {
  LUTRA_ASSIGN(const Operand whole, decoding().infer(inputs[0]));
  LUTRA_TRY(sampling.check({kUnknown, kUnknown}));
  LUTRA_TRY(expect_between("padding", padding, 0, UINT8_MAX));
  if (!resizes()) return whole;

  for (const int64_t side : size) LUTRA_TRY(expect_between("a size", side, 0, kMaxResizeSide));
  LUTRA_TRY(expect_between("shorter_side", shorter_side, 0, kMaxResizeSide));
  LUTRA_TRY(expect_between("longer_side", longer_side, 0, kMaxResizeSide));
  LUTRA_TRY(expect_between("multiple", multiple, 1, kMaxResizeSide));
  if (has_fixed_size()) {
    if (shorter_side > 0 && fit != ResizeFit::kCover) return invalid("shorter_side needs a crop");
    if (longer_side > 0 || multiple > 1) return invalid("both sides are already fixed");
  } else if (fit != ResizeFit::kStretch) {
    return invalid("a crop or a letterbox needs both sides");
  } else if (size != Pair{0, 0} && shorter_side + longer_side > 0) {
    return invalid("a fixed side already gives the scale");
  }
  Pair sides{size[0] != 0 ? size[0] : kUnknown, size[1] != 0 ? size[1] : kUnknown};
  if (is_known(inputs[0].shape)) {
    const Pair resized = fitted_size(*this, sides_of(inputs[0]));
    LUTRA_TRY(expect_between("the resized picture's longer side", std::ranges::max(resized), 1,
                             kMaxResizeSide));
    if (!has_fixed_size()) sides = resized;
  }
  return Operand{DType::kFloat32, {1, sides[0], sides[1], channel_count(order)}};
}

Framing ReadImage::framing(Operands inputs) const {
  const Pair source = sides_of(inputs[0]);
  if (!resizes()) return {source, source, source};
  const Pair resized = fitted_size(*this, source);
  if (!has_fixed_size()) return {source, resized, resized};
  return {source, resized, size, {centred(resized[0], size[0]), centred(resized[1], size[1])}};
}

Result<Operand> WriteImage::infer(Operands inputs) const {
  const Shape& shape = inputs[0].shape;
  LUTRA_TRY(expect_floats("input", inputs[0], 4));
  LUTRA_TRY(normalization.check());
  LUTRA_TRY(alpha.check());
  if (inputs.size() > 1) {
    LUTRA_TRY(expect_dtype("the source of alpha", inputs[1], kImageOnly));
    if (channel_count(order) == 4) return invalid("alpha has two sources");
  }
  if (!may_equal(shape[kBatch], 1) || !may_equal(shape[kChannels], channel_count(order))) {
    return invalid("input has shape ", shape, ", expected one picture with ", channel_count(order),
                   " channels");
  }
  return Operand{DType::kImage, {shape[kHeight], shape[kWidth]}};
}

}  // namespace lutra::ops
