// HEIC and AVIF, which are one container around two codecs.
#include <libheif/heif.h>

#include <vector>

#include "tools/io/bytes.h"
#include "tools/io/colors.h"
#include "tools/io/gain_map.h"

namespace lutra::tools {

namespace {

template <class T, auto kRelease>
using HeifOwner = std::unique_ptr<T, decltype([](T* object) { kRelease(object); })>;
using HeifHandle = HeifOwner<heif_image_handle, heif_image_handle_release>;

void check_heif(const heif_error& error) {
  if (error.code != heif_error_Ok)
    refuse("the HEIC or AVIF is damaged or unsupported: ", error.message);
}

/// Gives RGBA. The library applies the file's turns and mirrors.
Array decode_heif_pixels(const heif_image_handle* handle) {
  check_picture_size(heif_image_handle_get_height(handle), heif_image_handle_get_width(handle));
  const bool is_deep = heif_image_handle_get_luma_bits_per_pixel(handle) > 8;
  heif_image* decoded = nullptr;
  const heif_error error = heif_decode_image(
      handle, &decoded, heif_colorspace_RGB,
      is_deep ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RGBA, nullptr);
  const HeifOwner<heif_image, heif_image_release> image(decoded);
  check_heif(error);

  int stride = 0;
  const uint8_t* rows = heif_image_get_plane_readonly(decoded, heif_channel_interleaved, &stride);
  if (rows == nullptr) refuse("the HEIC or AVIF has no pixels");
  const Shape size{heif_image_get_height(decoded, heif_channel_interleaved),
                   heif_image_get_width(decoded, heif_channel_interleaved)};
  Array pixels = blank_picture(size, true, is_deep);
  const int64_t row_bytes = size[1] * pixels.shape()[2];
  for (int64_t row = 0; row < size[0]; ++row) {
    std::copy_n(rows + row * stride, row_bytes, &pixels.elements<uint8_t>()[row * row_bytes]);
  }
  if (is_deep) {
    const uint32_t most =
        (1U << std::clamp(heif_image_get_bits_per_pixel_range(decoded, heif_channel_interleaved), 1,
                          16)) -
        1;
    for (uint16_t& sample : pixels.elements<uint16_t>()) {
      sample =
          static_cast<uint16_t>((std::min<uint32_t>(sample, most) * UINT16_MAX + most / 2) / most);
    }
  }
  if (heif_image_handle_is_premultiplied_alpha(handle) != 0) {
    redraw(image_of(pixels).with_alpha(AlphaKind::kPremultiplied), image_of(pixels));
  }
  return pixels;
}

/// The first block of a type, or an empty string.
std::string heif_block(const heif_image_handle* handle, const char* type) {
  heif_item_id id = 0;
  if (heif_image_handle_get_list_of_metadata_block_IDs(handle, type, &id, 1) == 0) return {};
  std::string bytes(heif_image_handle_get_metadata_size(handle, id), '\0');
  if (!bytes.empty()) check_heif(heif_image_handle_get_metadata(handle, id, bytes.data()));
  return bytes;
}

/// The block starts with the offset of the byte order mark, in four bytes.
std::string heif_exif(const heif_image_handle* handle) {
  const std::string block = heif_block(handle, "Exif");
  if (block.size() < 4) return {};
  return block.substr(std::min<size_t>(size_t{4} + read_big_endian(block, 0, 4), block.size()));
}

void read_heif_colors(const heif_image_handle* handle, StoredMetadata& metadata) {
  metadata.profile.resize(heif_image_handle_get_raw_color_profile_size(handle));
  if (!metadata.profile.empty()) {
    return check_heif(heif_image_handle_get_raw_color_profile(handle, metadata.profile.data()));
  }
  heif_color_profile_nclx* codes = nullptr;
  if (heif_image_handle_get_nclx_color_profile(handle, &codes).code != heif_error_Ok) return;
  metadata.named_space = {codes->color_primaries, codes->transfer_characteristics};
  heif_nclx_color_profile_free(codes);
}

std::optional<GainMap> heif_gain_map(const heif_image_handle* handle) {
  constexpr int kOthers = LIBHEIF_AUX_IMAGE_FILTER_OMIT_ALPHA | LIBHEIF_AUX_IMAGE_FILTER_OMIT_DEPTH;
  std::vector<heif_item_id> ids(heif_image_handle_get_number_of_auxiliary_images(handle, kOthers));
  heif_image_handle_get_list_of_auxiliary_image_IDs(handle, kOthers, ids.data(),
                                                    static_cast<int>(ids.size()));
  for (const heif_item_id id : ids) {
    heif_image_handle* found = nullptr;
    check_heif(heif_image_handle_get_auxiliary_image_handle(handle, id, &found));
    const HeifHandle auxiliary(found);
    const char* type = nullptr;
    check_heif(heif_image_handle_get_auxiliary_type(found, &type));
    const bool is_gain_map = type == kAppleGainMap;
    heif_image_handle_free_auxiliary_types(found, &type);
    if (is_gain_map)
      return GainMap{to_8_bits(decode_heif_pixels(found)), heif_block(found, "mime"), {}};
  }
  return std::nullopt;
}

}  // namespace

bool is_heif(std::string_view file) { return file.size() >= 12 && file.substr(4, 4) == "ftyp"; }

Photo decode_heif(std::string_view file, Extras extras) {
  const HeifOwner<heif_context, heif_context_free> context(heif_context_alloc());
  check_heif(
      heif_context_read_from_memory_without_copy(context.get(), file.data(), file.size(), nullptr));
  heif_image_handle* primary = nullptr;
  check_heif(heif_context_get_primary_image_handle(context.get(), &primary));
  const HeifHandle handle(primary);
  Photo photo{decode_heif_pixels(primary), {}};
  read_heif_colors(primary, photo.metadata);
  photo.metadata.exif = heif_exif(primary);
  photo.metadata.xmp = heif_block(primary, "mime");
  if (extras == Extras::kGainMap) photo.gain_map = heif_gain_map(primary);
  return photo;
}

}  // namespace lutra::tools
