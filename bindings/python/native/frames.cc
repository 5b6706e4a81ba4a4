#include "bindings/python/native/frames.h"

#include "bindings/python/native/module.h"
#include "host/error.h"
#include "runtime/core/color_space.h"
#include "runtime/core/image.h"
#include "tools/io/icc.h"

namespace lutra::python {

using namespace nb::literals;

namespace {

/// The names are in the enumeration's order.
template <class Enum>
Enum parse_tag(std::string_view role, std::string_view name,
               std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) refuse(role, " '", name, "' is none of ", join_list(names));
  return static_cast<Enum>(found - names.begin());
}

Image::Plane plane_of(const GivenArray& array, Position size, int64_t pixel) {
  const auto item = static_cast<int64_t>(array.itemsize());
  const Shape shape(std::span(array.shape_ptr(), std::min<size_t>(array.ndim(), Shape::kMaxRank)));
  const int64_t channels = shape.rank() == 3 ? shape[2] : 1;
  if ((shape.rank() != 2 && shape.rank() != 3) || shape[0] != size.y || shape[1] != size.x ||
      channels * item != pixel) {
    refuse("it has shape ", shape, " with ", item, " bytes an element, and the format needs ",
           size.y, " rows of ", size.x, " pixels with ", pixel, " bytes each");
  }
  const int64_t step = size.x > 1 ? array.stride(1) * item : pixel;
  const int64_t row = (size.x - 1) * step + pixel;
  const int64_t stride = size.y > 1 ? array.stride(0) * item : row;
  if ((channels > 1 && array.stride(2) != 1) || step < pixel || stride < row) {
    refuse("its pixels are not in rising order; use np.ascontiguousarray");
  }
  if (stride > INT32_MAX) refuse("it is too large");
  return {
      {static_cast<const uint8_t*>(array.data()), static_cast<size_t>((size.y - 1) * stride + row)},
      static_cast<int32_t>(stride),
      static_cast<int32_t>(step)};
}

void describe_frame(Frame* frame, std::vector<GivenArray> planes, std::string_view format,
                    std::string_view space, std::string_view alpha, std::string_view encoding,
                    std::string_view siting,
                    std::optional<std::tuple<int32_t, int32_t, int32_t, int32_t>> crop,
                    uint8_t orientation, bool dithers) {
  Image image{
      .format = parse_tag<PixelFormat>(
          "the format", format,
          {"rgb", "rgba", "bgra", "grey", "yuv420", "rgb16", "rgba16", "grey16", "rgba-half",
           "rgba-1010102", "bgra-1010102", "yuv420-high10", "yuv420-low10", "alpha"}),
      .encoding = parse_tag<YuvEncoding>("the encoding", encoding,
                                         {"bt601-full", "bt601-limited", "bt709-full",
                                          "bt709-limited", "bt2020-full", "bt2020-limited"}),
      .orientation = Orientation{orientation},
      .color_space = or_refuse(ColorSpace::named(space)),
      .alpha = parse_tag<AlphaKind>("alpha", alpha, {"straight", "premultiplied", "opaque"}),
      .siting =
          parse_tag<ChromaSiting>("the siting", siting, {"none", "center", "left", "top-left"}),
      .dithers = dithers};
  if (std::ssize(planes) != plane_count(image.format)) {
    refuse("format ", format, " has ", plane_count(image.format), " planes, and was given ",
           planes.size());
  }
  if (planes[0].ndim() < 2 || std::max(planes[0].shape(0), planes[0].shape(1)) > INT32_MAX) {
    refuse("a plane needs a height and a width, each under 2**31");
  }
  image.height = static_cast<int32_t>(planes[0].shape(0));
  image.width = static_cast<int32_t>(planes[0].shape(1));
  const Rect whole = stored_area(image);
  if (crop) image.crop = std::apply([](auto... sides) { return Rect{sides...}; }, *crop);
  or_refuse(check_geometry(image));
  for (int index = 0; index < std::ssize(planes); ++index) {
    image.planes[index] = refusing_at(join_text("plane ", index), [&] {
      return plane_of(planes[index], sample_counts(whole, index), pixel_bytes(image.format));
    });
  }
  new (frame) Frame{std::move(planes), image};
}

std::optional<std::string> name_profile(const nb::bytes& bytes) {
  const std::string_view profile(bytes.c_str(), bytes.size());
  if (tools::is_damaged_profile(profile)) refuse("the picture's ICC profile is damaged");
  const std::string rgb = tools::as_rgb_profile(profile);
  const std::optional<ColorSpace> space = rgb.empty() ? std::nullopt : tools::space_of_profile(rgb);
  return space ? std::optional(name_of(*space)) : std::nullopt;
}

}  // namespace

Tensor input_of(const GivenInput& given) {
  const Frame* frame = std::get_if<Frame>(&given);
  return frame != nullptr ? Tensor(frame->image) : tensor_of(std::get<GivenArray>(given));
}

void bind_frames(nb::module_& module) {
  nb::class_<Frame>(module, "Frame")
      .def("__init__", describe_frame, "planes"_a, "format"_a, "space"_a, "alpha"_a, "encoding"_a,
           "siting"_a, "crop"_a.none(), "orientation"_a, "dither"_a);
  module.def("space_of_profile", name_profile, "profile"_a);
}

}  // namespace lutra::python
