#include "tools/io/pixels.h"

#include <cmath>
#include <limits>

#include "compiler/ir/picture_axes.h"
#include "runtime/core/image.h"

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

/// A pixel's luma by BT.601, which JPEG and Pillow use.
template <class Sample>
Sample luma(const Sample* rgb) {
  return static_cast<Sample>((299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000);
}

template <class Sample>
void fill_tensor(const Array& tensor, const Dims& axes, const Array& picture, float white) {
  const Sample* rgba = picture.elements<Sample>().data();
  const bool is_grey = tensor.shape()[axes[2]] == 1;
  const bool is_float = tensor.tensor().dtype == DType::kFloat32;
  for_each_sample(tensor.shape(), axes, [&](int64_t pixel, int64_t channel, int64_t position) {
    const Sample sample = is_grey ? luma(rgba + 4 * pixel) : rgba[4 * pixel + channel];
    if (is_float) {
      tensor.elements<float>()[position] =
          static_cast<float>(sample * double{white} / std::numeric_limits<Sample>::max());
    } else {
      tensor.elements<Sample>()[position] = sample;
    }
  });
}

uint8_t to_byte(float value) {
  return value > 0 ? static_cast<uint8_t>(std::lround(std::min(value, 255.0F))) : 0;
}

}  // namespace

MutableImage image_of(const Array& picture) {
  using enum PixelFormat;
  const Shape& shape = picture.shape();
  constexpr PixelFormat kFormats[] = {kGrey, kRgb, kRgba, kRgb16, kRgba16};
  const auto* format = std::ranges::find(kFormats, shape.rank() == 3 ? shape[2] : 1, pixel_bytes);
  if (format == std::end(kFormats) || std::max(shape[0], shape[1]) > INT32_MAX) {
    refuse("an array of ", shape, " is not a picture");
  }
  return MutableImage::of(*format, picture.elements<uint8_t>(), static_cast<int32_t>(shape[1]),
                          static_cast<int32_t>(shape[0]));
}

Array blank_picture(const Shape& size, bool has_alpha, bool is_deep) {
  return {DType::kUint8, {size[0], size[1], int64_t{has_alpha ? 4 : 3} * (is_deep ? 2 : 1)}};
}

bool is_opaque(const Array& picture) {
  const Image image = image_of(picture);
  if (!has_alpha(image)) return true;
  const std::span bytes = picture.elements<uint8_t>();
  const auto pixel = static_cast<size_t>(pixel_bytes(image.format));
  for (size_t end = pixel; end <= bytes.size(); end += pixel) {
    if ((bytes[end - 1] & bytes[end - pixel / 4]) != UINT8_MAX) return false;
  }
  return true;
}

DeepImage deep_image_of(const Array& picture) {
  return {picture.elements<uint16_t>(), static_cast<int>(picture.shape()[1]),
          static_cast<int>(picture.shape()[0])};
}

Array to_8_bits(Array picture) {
  if (!is_deep(picture)) return picture;
  Array bytes(DType::kUint8, {picture.shape()[0], picture.shape()[1], picture.shape()[2] / 2});
  std::ranges::transform(picture.elements<uint16_t>(), bytes.elements<uint8_t>().begin(),
                         [](int sample) { return static_cast<uint8_t>((sample + 128) / 257); });
  return bytes;
}

Array to_16_bits(Array picture) {
  if (is_deep(picture)) return picture;
  Array deep(DType::kUint8, {picture.shape()[0], picture.shape()[1], 2 * picture.shape()[2]});
  std::ranges::transform(picture.elements<uint8_t>(), deep.elements<uint16_t>().begin(),
                         [](int byte) { return static_cast<uint16_t>(byte * 257); });
  return deep;
}

Array to_fewest_channels(const Array& rgba) {
  const std::span bytes = rgba.elements<uint8_t>();
  int64_t channels = 1;
  for (size_t at = 0; at < bytes.size(); at += 4) {
    if (bytes[at] != bytes[at + 1] || bytes[at] != bytes[at + 2]) channels = 3;
  }
  Array fewer(DType::kUint8, {rgba.shape()[0], rgba.shape()[1], channels});
  auto next = fewer.elements<uint8_t>().begin();
  for (size_t at = 0; at < bytes.size(); at += 4) next = std::copy_n(&bytes[at], channels, next);
  return fewer;
}

Array turn_upright(Array picture, Orientation orientation) {
  if (orientation == Orientation::kUpright) return picture;
  const Shape& stored = picture.shape();
  const Image geometry{.width = static_cast<int32_t>(stored[1]),
                       .height = static_cast<int32_t>(stored[0]),
                       .orientation = orientation};
  const Shape sides = geometry.shape();
  Array upright(DType::kUint8, {sides[0], sides[1], stored[2]});
  auto target = upright.elements<uint8_t>().begin();
  for (int64_t y = 0; y < sides[0]; ++y) {
    for (int64_t x = 0; x < sides[1]; ++x) {
      const Position from = stored_position(geometry, {x, y});
      target = std::copy_n(&picture.elements<uint8_t>()[(from.y * stored[1] + from.x) * stored[2]],
                           stored[2], target);
    }
  }
  return upright;
}

Array picture_to_tensor(Array picture, const InputInfo& input, float white) {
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
  if (is_float && is_deep(picture)) {
    fill_tensor<uint16_t>(tensor, axes, picture, white);
  } else {
    fill_tensor<uint8_t>(tensor, axes, to_8_bits(std::move(picture)), white);
  }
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
