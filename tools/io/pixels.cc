#include "tools/io/pixels.h"

#include <cmath>

#include "compiler/ir/picture_axes.h"

namespace lutra::tools {

namespace {

using compiler::picture_axes;

/// Calls `body(pixel number, channel, position in the tensor)`.
template <class Body>
void for_each_sample(const Shape& tensor, const Dims& axes, const Body& body) {
  const Layout layout = Layout::dense(tensor).permuted(axes);
  for (int64_t pixel = 0; pixel < layout.shape[0] * layout.shape[1]; ++pixel) {
    for (int64_t channel = 0; channel < layout.shape[2]; ++channel) {
      body(pixel, channel, pixel * layout.strides[1] + channel * layout.strides[2]);
    }
  }
}

/// BT.601, as JPEG and Pillow use.
uint8_t luma(const uint8_t* rgb) {
  return static_cast<uint8_t>((299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000);
}

uint8_t to_byte(float value) {
  return value > 0 ? static_cast<uint8_t>(std::lround(std::min(value, 255.0F))) : 0;
}

}  // namespace

MutableImage image_of(const Array& picture) {
  const auto [dtype, shape, data] = picture.tensor();
  const int64_t channels = shape.rank() == 3 ? shape[2] : 1;
  if (dtype != DType::kUint8 || (shape.rank() != 2 && shape.rank() != 3) ||
      !contains({1, 3, 4}, channels) || std::max(shape[0], shape[1]) > INT32_MAX) {
    refuse("the array is ", dtype, " ", shape,
           ", and an image is uint8 [height, width, 1, 3 or 4]");
  }
  auto describe = channels == 3 ? MutableImage::rgb : MutableImage::rgba;
  if (channels == 1) describe = MutableImage::grey;
  return describe(picture.elements<uint8_t>(), static_cast<int32_t>(shape[1]),
                  static_cast<int32_t>(shape[0]), 0);
}

Array picture_to_tensor(const Array& picture, const InputInfo& input, float white) {
  const ShapeRange& range = input.shapes[0];
  Shape shape = range.min;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (range.max[axis] != shape[axis]) shape[axis] = kUnknown;
  }
  const std::optional<Dims> found = picture_axes(shape);
  const bool is_float = input.dtype == DType::kFloat32;
  if (!found || (!is_float && input.dtype != DType::kUint8)) {
    refuse("input '", input.name, "' is ", input.dtype, " ", range,
           ", which is not a picture; pass a .npy file");
  }
  const Dims& axes = *found;
  if (shape.rank() == 4) shape[0] = 1;
  shape[axes[0]] = picture.shape()[0];
  shape[axes[1]] = picture.shape()[1];
  if (!is_known(shape[axes[2]])) shape[axes[2]] = 3;

  Array tensor(input.dtype, shape);
  const uint8_t* rgba = picture.elements<uint8_t>().data();
  for_each_sample(shape, axes, [&](int64_t pixel, int64_t channel, int64_t position) {
    const uint8_t byte = shape[axes[2]] == 1 ? luma(rgba + 4 * pixel) : rgba[4 * pixel + channel];
    if (is_float) {
      tensor.elements<float>()[position] = static_cast<float>(byte) * white / 255;
    } else {
      tensor.elements<uint8_t>()[position] = byte;
    }
  });
  return tensor;
}

std::optional<Array> tensor_to_picture(const Tensor& tensor, float white) {
  // Lists of boxes and scores are shaped like very thin pictures.
  constexpr int64_t kMinSide = 5;
  constexpr int64_t kMaxAspect = 32;
  const std::optional<Dims> axes = picture_axes(tensor.shape);
  const bool is_float = tensor.dtype == DType::kFloat32;
  if (!axes || (!is_float && tensor.dtype != DType::kUint8)) return std::nullopt;
  const Shape shape = select_dims(tensor.shape, *axes);
  const auto [shorter, longer] = std::minmax({shape[0], shape[1]});
  if (shorter < kMinSide || longer > kMaxAspect * shorter) return std::nullopt;

  Array picture(DType::kUint8, shape);
  for_each_sample(tensor.shape, *axes, [&](int64_t pixel, int64_t channel, int64_t position) {
    picture.elements<uint8_t>()[pixel * shape[2] + channel] =
        is_float ? to_byte(static_cast<const float*>(tensor.data)[position] * 255 / white)
                 : static_cast<const uint8_t*>(tensor.data)[position];
  });
  return picture;
}

}  // namespace lutra::tools
