#include "bindings/c/values.h"

#include "runtime/core/dims.h"
#include "runtime/core/dtype.h"

namespace lutra::c {

namespace {

static_assert(LUTRA_IMAGE == static_cast<int>(DType::kImage) && LUTRA_MAX_RANK == Shape::kMaxRank &&
              LUTRA_ALPHA == static_cast<int>(PixelFormat::kAlpha) &&
              LUTRA_BT2020_LIMITED == static_cast<int>(YuvEncoding::kBt2020Limited));

/// One group of an image's `encoding`, which takes four bits from those of `first`.
template <class Enum>
Enum group_of(int32_t encoding, int32_t first) {
  return static_cast<Enum>(encoding / first % 16);
}

/// A number that is out of range must not wrap around to a valid one.
template <class Enum>
Enum to_enum(int32_t number) {
  return static_cast<Enum>(std::min<uint32_t>(number, UINT8_MAX));
}

std::span<uint8_t> bytes_at(void* data, size_t bytes) {
  return {static_cast<uint8_t*>(data), data != nullptr ? bytes : 0};
}

lutra_image with_orientation(lutra_image image, Orientation orientation) {
  // C reads zero as upright, and C++ marks a bad rotation with it.
  const auto number = static_cast<int32_t>(orientation);
  image.orientation = number != 0 ? number : -1;
  return image;
}

MutableImage in_buffer(int32_t format, std::span<uint8_t> bytes, int32_t width, int32_t height,
                       int32_t row_stride) {
  constexpr std::pair<int32_t, decltype(&MutableImage::rgb)> kLayouts[] = {
      {LUTRA_P010, MutableImage::p010}, {LUTRA_YUV420_HIGH10, MutableImage::p010},
      {LUTRA_I010, MutableImage::i010}, {LUTRA_YUV420_LOW10, MutableImage::i010},
      {LUTRA_NV12, MutableImage::nv12}, {LUTRA_NV21, MutableImage::nv21},
      {LUTRA_I420, MutableImage::i420}, {LUTRA_YUV420, MutableImage::i420}};
  for (const auto& [known, describe] : kLayouts) {
    if (known == format) return describe(bytes, width, height, row_stride);
  }
  return MutableImage::of(to_enum<PixelFormat>(format), bytes, width, height, row_stride);
}

}  // namespace

ColorSpace to_color_space(int32_t encoding) {
  return {group_of<Primaries>(encoding, LUTRA_PRIMARIES_DISPLAY_P3),
          group_of<TransferFunction>(encoding, LUTRA_TRANSFER_LINEAR)};
}

MutableImage to_image(const lutra_image& image) {
  const bool is_known = image.encoding >= 0 && image.encoding < 2 * LUTRA_DITHER;
  MutableImage converted{.format = to_enum<PixelFormat>(image.format),
                         .width = image.width,
                         .height = image.height,
                         .encoding = to_enum<YuvEncoding>(is_known ? image.encoding % 256 : -1),
                         .color_space = to_color_space(image.encoding),
                         .alpha = group_of<AlphaKind>(image.encoding, LUTRA_ALPHA_PREMULTIPLIED),
                         .siting = group_of<ChromaSiting>(image.encoding, LUTRA_CHROMA_CENTER),
                         .dithers = (image.encoding & LUTRA_DITHER) != 0};
  std::ranges::transform(image.planes, converted.planes.begin(), [](const lutra_plane& plane) {
    return MutableImage::Plane{bytes_at(plane.data, plane.bytes), plane.row_stride,
                               plane.pixel_stride};
  });
  if (image.format == LUTRA_PLATFORM_BUFFER && image.planes[0].data != nullptr) {
    converted.buffer = static_cast<ImageBuffer*>(image.planes[0].data);
    converted.format = converted.buffer->frame().format;
  }
  const auto [left, top, width, height] = image.crop;
  if ((left | top | width | height) != 0) converted.crop = {left, top, width, height};
  if (image.orientation != 0) converted.orientation = to_enum<Orientation>(image.orientation);
  return converted;
}

lutra_image to_c(ImageBuffer& buffer) {
  const Image whole = buffer.image();
  return {LUTRA_PLATFORM_BUFFER, whole.width, whole.height, 0, {{&buffer, 0, 0, 0}}, {}, 0};
}

lutra_transform to_c(const Transform& transform) {
  const auto [x_axis, y_axis, origin] = transform;
  return {{x_axis.x, x_axis.y}, {y_axis.x, y_axis.y}, {origin.x, origin.y}};
}

lutra_tensor to_c(const Tensor& tensor) {
  lutra_tensor converted{static_cast<int32_t>(tensor.dtype), tensor.shape.rank(), {}, nullptr, 0};
  std::ranges::copy(tensor.shape, converted.shape);
  if (tensor.dtype == DType::kImage || !is_known(tensor.shape)) return converted;
  converted.data = tensor.data;
  converted.bytes = byte_size(tensor.dtype, tensor.shape);
  return converted;
}

Status Arguments::read_input(const lutra_tensor& given, size_t position) {
  const auto dtype = to_enum<DType>(given.dtype);
  if (!is_valid(dtype)) return invalid("the dtype ", given.dtype, " is unknown");
  if (dtype == DType::kImage && given.data != nullptr) {
    images_[position] = to_image(*static_cast<const lutra_image*>(given.data));
    inputs_[position] = images_[position];
    return {};
  }
  if (given.rank < 0 || given.rank > LUTRA_MAX_RANK) return invalid("its rank is ", given.rank);
  const Shape shape(std::span(given.shape, given.rank));
  LUTRA_TRY(check_shape(shape));
  if (!is_known(shape)) return invalid("a dimension is negative");
  if (given.data != nullptr && given.bytes < byte_size(dtype, shape)) {
    return invalid("it has ", given.bytes, " bytes, and ", dtype, shape, " needs ",
                   byte_size(dtype, shape));
  }
  inputs_[position] = {dtype, shape, given.data};
  return {};
}

Status Arguments::read(const lutra_tensor* inputs, size_t input_count, const lutra_image* frames,
                       size_t frame_count) {
  LUTRA_TRY(expect_array(inputs, input_count));
  LUTRA_TRY(expect_array(frames, frame_count));
  inputs_.resize(input_count);
  images_.resize(input_count);
  frames_.resize(frame_count);
  for (size_t position = 0; position < input_count; ++position) {
    const Status status = read_input(inputs[position], position);
    if (!status) return in_context(join_text("input ", position), status);
  }
  std::transform(frames, frames + frame_count, frames_.begin(), to_image);
  return {};
}

}  // namespace lutra::c

using namespace lutra::c;

lutra_image lutra_image_in_buffer(int32_t format, void* data, size_t bytes, int32_t width,
                                  int32_t height, int32_t row_stride) {
  const lutra::MutableImage image =
      in_buffer(format, bytes_at(data, bytes), width, height, row_stride);
  const int32_t encoding = static_cast<int32_t>(image.encoding) +
                           static_cast<int32_t>(image.siting) * LUTRA_CHROMA_CENTER;
  lutra_image converted{static_cast<int32_t>(image.format), width, height, encoding, {}, {}, 0};
  std::ranges::transform(image.planes, converted.planes, [](const auto& plane) {
    return lutra_plane{plane.bytes.data(), plane.bytes.size(), plane.row_stride,
                       plane.pixel_stride};
  });
  return converted;
}

lutra_image lutra_image_rotated(lutra_image image, int32_t degrees) {
  return with_orientation(image, to_image(image).rotated(degrees).orientation);
}

lutra_image lutra_image_mirrored(lutra_image image) {
  return with_orientation(image, to_image(image).mirrored().orientation);
}

lutra_transform lutra_image_to_stored(lutra_image image) {
  return to_c(to_image(image).to_stored());
}
