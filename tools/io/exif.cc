#include <libexif/exif-data.h>

#include <memory>

#include "runtime/core/image.h"
#include "tools/io/picture.h"

namespace lutra::tools {

namespace {

Orientation read_orientation(std::string_view tiff) {
  const std::string labelled = std::string("Exif\0\0", 6).append(tiff);
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(labelled.data()),
                              static_cast<unsigned>(labelled.size())),
      exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) {
    return Orientation::kUpright;
  }
  const ExifShort number = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return number >= 1 && number <= 8 ? static_cast<Orientation>(number) : Orientation::kUpright;
}

}  // namespace

Array turn_upright(Array picture, std::string_view tiff) {
  const Orientation orientation = tiff.empty() ? Orientation::kUpright : read_orientation(tiff);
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

}  // namespace lutra::tools
