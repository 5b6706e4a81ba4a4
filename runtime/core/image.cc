#include "runtime/core/image.h"

#include <utility>

#include "runtime/core/dims.h"
#include "runtime/core/error.h"

namespace lutra {

namespace {

/// This value stands for any invalid orientation, so that `check_image` can refuse it later.
constexpr Orientation kNoOrientation{};

constexpr const char* kFormatNames[] = {"RGB",          "RGBA",         "BGRA",
                                        "grey",         "YUV 4:2:0",    "16-bit RGB",
                                        "16-bit RGBA",  "16-bit grey",  "half-float RGBA",
                                        "RGBA 1010102", "BGRA 1010102", "P010",
                                        "I010",         "alpha"};

bool is_valid(Orientation orientation) {
  return orientation >= Orientation::kUpright && orientation <= Orientation::kRotate270;
}

/// `successors` holds the EXIF number that follows each of 1 to 8.
Orientation successor(Orientation orientation, const std::array<uint8_t, 8>& successors) {
  return is_valid(orientation) ? Orientation{successors[static_cast<int>(orientation) - 1]}
                               : kNoOrientation;
}

Position reverse(const Turn& turn, const Rect& area, Position at) {
  return {turn.reverses_cols ? int64_t{area.width} - 1 - at.x : at.x,
          turn.reverses_rows ? int64_t{area.height} - 1 - at.y : at.y};
}

template <class Enum>
Status check_choice(std::string_view role, Enum choice, Enum last) {
  if (choice <= last) return {};
  return invalid(role, " is unknown: it has the number ", static_cast<int>(choice));
}

Status check_plane(const Image::Plane& plane, int64_t rows, int64_t cols, int64_t pixel) {
  if (plane.pixel_stride < pixel) {
    return invalid("has pixel stride ", plane.pixel_stride, ", expected at least ", pixel);
  }
  const int64_t row = (cols - 1) * plane.pixel_stride + pixel;
  if (plane.row_stride < row) {
    return invalid("has row stride ", plane.row_stride, ", and a row of ", cols, " needs ", row);
  }
  if (plane.bytes.data() == nullptr) return invalid("has no data");
  const int64_t needed = (rows - 1) * plane.row_stride + row;
  if (std::cmp_less(plane.bytes.size(), needed)) {
    return invalid("is short: it has ", plane.bytes.size(), " bytes, and ", rows,
                   " rows with stride ", plane.row_stride, " need ", needed);
  }
  return {};
}

}  // namespace

Position stored_position(const Image& image, Position upright) {
  const Turn turn = Turn::of(image.orientation);
  const Rect area = stored_area(image);
  if (turn.transposes) std::swap(upright.x, upright.y);
  const Position inside = reverse(turn, area, upright);
  return {area.left + inside.x, area.top + inside.y};
}

Position upright_position(const Image& image, Position stored) {
  const Turn turn = Turn::of(image.orientation);
  const Rect area = stored_area(image);
  const Position inside = reverse(turn, area, stored - Position{area.left, area.top});
  return turn.transposes ? Position{inside.y, inside.x} : inside;
}

MutableImage as_mutable(const Image& image) {
  const auto& [format, width, height, planes, encoding, crop, orientation, buffer, color_space,
               alpha, siting, dithers] = image;
  MutableImage frame{format,      width,  height,      {},    encoding, crop,
                     orientation, buffer, color_space, alpha, siting,   dithers};
  std::ranges::transform(planes, frame.planes.begin(), [](const Image::Plane& plane) {
    const std::span bytes(const_cast<uint8_t*>(plane.bytes.data()), plane.bytes.size());
    return MutableImage::Plane{bytes, plane.row_stride, plane.pixel_stride};
  });
  return frame;
}

Rect sampled_area(const Image& image) {
  const Rect area = stored_area(image);
  if (!is_sited(image)) return area;
  const int32_t left = std::max(area.left - 1, 0);
  const int32_t top = std::max(area.top - 1, 0);
  return {left, top, std::min(area.left + area.width, image.width - 1) + 1 - left,
          std::min(area.top + area.height, image.height - 1) + 1 - top};
}

bool share_chroma_grid(const Image& a, const Image& b) {
  const Rect mine = stored_area(a);
  const Rect theirs = stored_area(b);
  return is_yuv(a.format) && is_yuv(b.format) && a.siting == b.siting &&
         a.orientation == b.orientation && mine.left % 2 == theirs.left % 2 &&
         mine.top % 2 == theirs.top % 2;
}

Image crop_picture(const Image& image, const Window& window) {
  const Position a = stored_position(image, {window.cols.begin, window.rows.begin});
  const Position b = stored_position(image, {window.cols.end - 1, window.rows.end - 1});
  const auto narrow = [](int64_t number) { return static_cast<int32_t>(number); };
  return image.cropped({narrow(std::min(a.x, b.x)), narrow(std::min(a.y, b.y)),
                        narrow(std::abs(a.x - b.x) + 1), narrow(std::abs(a.y - b.y) + 1)});
}

Window whole_samples(const Image& frame, const Window& window) {
  if (!is_yuv(frame.format)) return window;
  const Shape shape = frame.shape();
  const auto moved = [&](int64_t edge, int axis) {
    if (edge == 0 || edge == shape[axis]) return edge;
    const auto sample = [&](int64_t at) {
      const Position stored = stored_position(frame, axis == 0 ? Position{0, at} : Position{at, 0});
      return std::pair(stored.x / 2, stored.y / 2);
    };
    return sample(edge - 1) == sample(edge) ? edge - 1 : edge;
  };
  return {{moved(window.rows.begin, 0), moved(window.rows.end, 0)},
          {moved(window.cols.begin, 1), moved(window.cols.end, 1)}};
}

Status check_color_space(ColorSpace space) {
  LUTRA_TRY(
      check_choice("the colour space's set of primaries", space.primaries, Primaries::kBt2020));
  return check_choice("the colour space's transfer function", space.transfer,
                      TransferFunction::kPq);
}

Status check_geometry(const Image& image) {
  LUTRA_TRY(check_choice("the pixel format", image.format, PixelFormat::kAlpha));
  LUTRA_TRY(check_choice("the YUV encoding", image.encoding, YuvEncoding::kBt2020Limited));
  LUTRA_TRY(check_color_space(image.color_space));
  LUTRA_TRY(check_choice("the kind of alpha", image.alpha, AlphaKind::kOpaque));
  LUTRA_TRY(check_choice("the chroma siting", image.siting, ChromaSiting::kTopLeft));
  if (!is_valid(image.orientation)) {
    return invalid("the orientation is unknown, or a rotation is not a multiple of 90 degrees");
  }
  if (std::min(image.width, image.height) < 1) {
    return invalid("the image is ", image.width, " pixels wide and ", image.height, " high");
  }
  const auto [left, top, width, height] = stored_area(image);
  if (std::min(left, top) < 0 || std::min(width, height) < 1 || width > image.width - left ||
      height > image.height - top) {
    return invalid("the crop of width ", width, " and height ", height, " at (", left, ", ", top,
                   ") is not inside an image of width ", image.width, " and height ", image.height);
  }
  return {};
}

Status check_image(const Image& image) {
  if (image.buffer != nullptr) return invalid("only an executor takes an image in a buffer");
  LUTRA_TRY(check_geometry(image));
  constexpr std::string_view kYuvPlanes[] = {"the Y plane ", "the U plane ", "the V plane "};
  for (int plane = 0; plane < plane_count(image.format); ++plane) {
    const int64_t block = plane == 0 ? 1 : 2;
    const Status status = check_plane(image.planes[plane], ceil_div(image.height, block),
                                      ceil_div(image.width, block), pixel_bytes(image.format));
    if (status) continue;
    return invalid(is_yuv(image.format) ? kYuvPlanes[plane] : "the plane ", status.message(),
                   ", in format ", kFormatNames[static_cast<int>(image.format)]);
  }
  return {};
}

Result<Image> copy_picture(const Image& image, Buffer& storage) {
  const Rect area = sampled_area(image);
  const Rect picture = stored_area(image);
  const uint64_t most_bytes = std::max(pixel_bytes(image.format), 4) *
                              (uint64_t{3} + picture.width) * (uint64_t{3} + picture.height);
  if (storage.size() < most_bytes) {
    LUTRA_ASSIGN(storage, Buffer::allocate(most_bytes));
  }
  // An odd corner stays odd, so that each pixel keeps its U and V.
  const Rect crop{area.left % 2, area.top % 2, area.width, area.height};
  Image copy = image.cropped({crop.left + picture.left - area.left,
                              crop.top + picture.top - area.top, picture.width, picture.height});
  copy.width = crop.left + crop.width;
  copy.height = crop.top + crop.height;
  const int32_t pixel = pixel_bytes(image.format);
  const uint8_t* next = storage.data<uint8_t>();
  for (int plane = 0; plane < plane_count(image.format); ++plane) {
    const Position stored = sample_counts({0, 0, copy.width, copy.height}, plane);
    const auto row_stride = static_cast<int32_t>(stored.x * pixel);
    copy.planes[plane] = {{next, static_cast<size_t>(stored.y * row_stride)}, row_stride, pixel};
    next += copy.planes[plane].bytes.size();

    const Image::Plane& source = image.planes[plane];
    const auto [cols, rows] = sample_counts(area, plane);
    const int64_t run = source.pixel_stride == pixel ? cols : 1;
    for (int64_t row = 0; row < rows; ++row) {
      const uint8_t* from =
          sample_at(image, plane, {area.left, area.top}) + row * source.row_stride;
      uint8_t* to = sample_at(copy, plane, {crop.left, crop.top}) + row * row_stride;
      for (int64_t col = 0; col < cols; col += run) {
        std::copy_n(from + col * source.pixel_stride, run * pixel, to + col * pixel);
      }
    }
  }
  return copy;
}

template <class Byte>
BasicImage<Byte> BasicImage<Byte>::rotated(int degrees) const {
  Orientation turned = degrees % 90 == 0 ? orientation : kNoOrientation;
  for (int quarters = (degrees / 90) & 3; quarters > 0; --quarters) {
    turned = successor(turned, {6, 7, 8, 5, 2, 3, 4, 1});
  }
  return oriented(turned);
}

template <class Byte>
BasicImage<Byte> BasicImage<Byte>::mirrored() const {
  return oriented(successor(orientation, {2, 1, 4, 3, 6, 5, 8, 7}));
}

template <class Byte>
Shape BasicImage<Byte>::shape() const {
  const Rect area = stored_area(*this);
  return Turn::of(orientation).transposes ? Shape{area.width, area.height}
                                          : Shape{area.height, area.width};
}

template <class Byte>
Transform BasicImage<Byte>::to_stored() const {
  const Turn turn = Turn::of(orientation);
  const Rect area = stored_area(*this);
  const Point along_cols{turn.reverses_cols ? -1.0F : 1.0F, 0};
  const Point along_rows{0, turn.reverses_rows ? -1.0F : 1.0F};
  const Point origin{
      static_cast<float>(int64_t{area.left} + (turn.reverses_cols ? area.width : 0)),
      static_cast<float>(int64_t{area.top} + (turn.reverses_rows ? area.height : 0))};
  return turn.transposes ? Transform{along_rows, along_cols, origin}
                         : Transform{along_cols, along_rows, origin};
}

template struct BasicImage<const uint8_t>;
template struct BasicImage<uint8_t>;

}  // namespace lutra
