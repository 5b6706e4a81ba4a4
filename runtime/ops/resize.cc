// The checks and shape rule of resize.
#include "runtime/ops/resize.h"

#include <cmath>

namespace lutra::ops {

namespace {

constexpr float kMaxBoxOverhang = 1024;

struct OutputSize {
  int64_t size;
  std::optional<float> scale;
};

float float_at(const Operand& operand, int64_t position) {
  return static_cast<const float*>(operand.data)[position];
}

/// PyTorch drops the scale in some cases where an axis keeps its size, or exactly doubles.
std::optional<float> given_scale(const Resize& op, int64_t axis, int64_t input, int64_t output) {
  const float scale = axis == kHeight ? op.height_scale : op.width_scale;
  const bool is_dropped = op.sampling.coordinates == ResizeCoordinates::kAsymmetric
                              ? output == input || output == 2 * input
                              : output == input && op.sampling.antialias;
  return scale == 0 || is_dropped ? std::nullopt : std::optional(scale);
}

OutputSize resolve_output_size(const Resize& op, Operands inputs, int64_t entry) {
  const Shape& image = inputs[0].shape;
  const int64_t input = image[op.axes[entry]];
  if (inputs[1].dtype == DType::kFloat32) {
    // In float32, 10 * 0.7 is 7, as the model's author meant. Widened to double it is 6.99.
    const float scale = float_at(inputs[1], entry);
    const auto size = static_cast<int64_t>(static_cast<float>(input) * scale);
    return {is_known(input) ? size : kUnknown, scale};
  }
  if (op.fit == ResizeFit::kStretch) {
    const int64_t size = index_at(inputs[1], entry);
    return {size, given_scale(op, op.axes[entry], input, size)};
  }

  double scale = 0;
  for (int other = 0; other < op.axes.rank(); ++other) {
    if (!is_known(image[op.axes[other]])) return {kUnknown, std::nullopt};
    const double exact = static_cast<double>(index_at(inputs[1], other)) /
                         static_cast<double>(image[op.axes[other]]);
    if (other == 0 || (op.fit == ResizeFit::kInside) == (exact < scale)) scale = exact;
  }
  return {std::llround(scale * static_cast<double>(input)), static_cast<float>(scale)};
}

Status check_scale(float scale) {
  if (scale >= 1.0F / kMaxResizeSide && scale <= kMaxResizeSide) return {};
  return invalid("scale ", scale, " is out of range");
}

Status check_target(const Operand& target, int entry) {
  if (target.dtype == DType::kFloat32) return check_scale(float_at(target, entry));
  return expect_between("a size", index_at(target, entry), 1, kMaxResizeSide);
}

Status check_given_scales(const Resize& op) {
  for (const float scale : {op.height_scale, op.width_scale}) {
    if (scale != 0) LUTRA_TRY(check_scale(scale));
  }
  return {};
}

Status check_exact(const Operand& target, int entry, int64_t input) {
  if (target.dtype != DType::kFloat32 || !is_known(input)) return {};
  const float size = static_cast<float>(input) * float_at(target, entry);
  if (size == std::floor(size)) return {};
  return unsupported("with align_corners, a scale that is given at run time must give a whole size",
                     ", and this gives ", size);
}

Status check_box(const Resize& op, Operands inputs) {
  if ((op.sampling.coordinates == ResizeCoordinates::kCrop) != (inputs.size() > 2)) {
    return invalid("crop coordinates and a box must come together");
  }
  if (inputs.size() <= 2) return {};
  const int count = 2 * op.axes.rank();
  LUTRA_TRY(expect_vector("box", inputs[2], kFloat32Only, count));
  for (int position = 0; inputs[2].data != nullptr && position < count; ++position) {
    const float edge = float_at(inputs[2], position);
    if (!(std::fabs(edge) <= kMaxBoxOverhang)) return invalid("box edge ", edge, " is too far out");
    const int64_t axis = op.axes[position % op.axes.rank()];
    const float whole = position < op.axes.rank() ? 0 : 1;
    if ((axis == kBatch || axis == kChannels) && edge != whole) {
      return unsupported("only height and width can be cropped");
    }
  }
  return {};
}

/// Whether a sampling is one of PyTorch's smooth ones, which have a form in double precision.
bool has_double_positions(const Sampling& sampling) {
  using enum ResizeCoordinates;
  return sampling.filter != ResizeFilter::kNearest &&
         (sampling.coordinates == kHalfPixel || sampling.coordinates == kPytorchCorners ||
          (sampling.coordinates == kAlignCorners && !sampling.antialias));
}

ResizeAxis resolve_taps(const Resize& op, Operands inputs, ImageAxis axis) {
  const int64_t input = inputs[0].shape[axis];
  const int64_t entry = position_in(op.axes, axis);
  if (entry == op.axes.rank()) return {op.sampling, input, input, std::nullopt, 0, 1};
  auto [size, scale] = resolve_output_size(op, inputs, entry);
  // PyTorch skips a pass over bytes that keeps the size.
  if (op.as_bytes && size == input) scale.reset();
  const bool has_box = inputs.size() > 2;
  ResizeAxis resolved(op.sampling, input, size, scale, has_box ? float_at(inputs[2], entry) : 0,
                      has_box ? float_at(inputs[2], op.axes.rank() + entry) : 1);
  if (op.as_bytes || (inputs[0].dtype == DType::kFloat64 && has_double_positions(op.sampling))) {
    resolved.take_double_positions();
  }
  return resolved;
}

}  // namespace

Sampling Sampling::pytorch(ResizeFilter filter, bool antialias) {
  if (filter == ResizeFilter::kNearest) return {filter, ResizeCoordinates::kAsymmetric};
  if (!antialias) return {filter};
  return {.filter = filter, .antialias = true, .exclude_outside = true, .cubic_a = -0.5F};
}

Status Sampling::check(Pair sides) const {
  if (coordinates == ResizeCoordinates::kCrop) return unsupported("crop coordinates need a box");
  if (cubic_a < -1 || cubic_a > 0 || std::isnan(cubic_a))
    return unsupported("cubic_a is ", cubic_a);
  for (const int64_t side : sides) {
    if (is_known(side)) LUTRA_TRY(expect_between("a side of the picture", side, 1, kMaxResizeSide));
  }
  return {};
}

Result<Operand> Resize::infer(Operands inputs) const {
  const Shape& image = inputs[0].shape;
  const Operand& target = inputs[1];
  LUTRA_TRY(expect_rank("input", inputs[0], 4));
  const bool only_copies =
      sampling.filter == ResizeFilter::kNearest && sampling.coordinates != ResizeCoordinates::kCrop;
  LUTRA_TRY(expect_dtype("input", inputs[0], only_copies ? kAllTypes : kFloatTypes));
  if (as_bytes && (inputs[0].dtype != DType::kFloat32 || !has_double_positions(sampling))) {
    return unsupported("PyTorch has no such resize of bytes");
  }
  LUTRA_TRY(expect_axes(axes, 4));
  LUTRA_TRY(expect_vector("scales or sizes", target, kFloat32Only | kIndexTypes, axes.rank()));
  LUTRA_TRY(check_box(*this, inputs));
  LUTRA_TRY(check_given_scales(*this));
  for (const int64_t size : select_dims(image, axes)) {
    if (is_known(size)) LUTRA_TRY(expect_between("an input size", size, 1, kMaxResizeSide));
  }
  for (int entry = 0; target.data != nullptr && entry < axes.rank(); ++entry) {
    LUTRA_TRY(check_target(target, entry));
    if (exact_scales) LUTRA_TRY(check_exact(target, entry, image[axes[entry]]));
  }

  Operand output = inputs[0];
  for (int entry = 0; entry < axes.rank(); ++entry) {
    const int64_t axis = axes[entry];
    const int64_t size =
        target.data != nullptr ? resolve_output_size(*this, inputs, entry).size : kUnknown;
    if (axis == kHeight || axis == kWidth) {
      if (is_known(size)) LUTRA_TRY(expect_between("an output size", size, 1, kMaxResizeSide));
      output.shape[axis] = size;
    } else if (!may_equal(size, image[axis])) {
      return unsupported("only height and width can be resized");
    }
  }
  return output;
}

ResizeAxis Resize::resolve(Operands inputs, ImageAxis axis) const {
  ResizeAxis resolved = resolve_taps(*this, inputs, axis);
  if (as_bytes) resolved.take_byte_weights();
  return resolved;
}

Window Resize::input_window(Operands inputs, const Window& output) const {
  return {resolve_taps(*this, inputs, kHeight).inputs_for(output.rows),
          resolve_taps(*this, inputs, kWidth).inputs_for(output.cols)};
}

}  // namespace lutra::ops
