// Files of pictures. A picture is an array of bytes [height, width, bytes in a pixel].
#pragma once

#include <string>
#include <string_view>

#include "tools/io/array.h"
#include "tools/io/metadata.h"

namespace lutra::tools {

bool is_png(std::string_view file);
bool is_jpeg(std::string_view file);
bool is_webp(std::string_view file);
bool is_heif(std::string_view file);

/// Limits a picture's size, since a small file can claim any.
inline void check_picture_size(int64_t height, int64_t width) {
  constexpr int64_t kMaxPixels = int64_t{1} << 30;
  if (height * width > kMaxPixels) {
    refuse("the picture is ", width, "x", height, ", and the limit is ", kMaxPixels, " pixels");
  }
}

struct GainMap {
  /// RGBA bytes, which lie as the photo's do.
  Array pixels;
  std::string xmp;
  /// Its block of ISO 21496-1, if it has one.
  std::string iso;
};

/// What to decode besides a photo's own pixels.
enum class Extras : uint8_t { kNone, kGainMap };

struct Photo {
  /// The pixels, always as RGBA. Samples of over 8 bits get 16, and then a pixel has eight bytes.
  Array pixels;
  StoredMetadata metadata;
  std::optional<GainMap> gain_map{};
};

/// The decoders apply no profile but a CMYK one, and no orientation from EXIF.
Photo decode_png(std::string_view file);
Photo decode_jpeg(std::string_view file);
Photo decode_jpeg_with_gain_map(std::string_view file);
/// Of an animation, it gives the first frame.
Photo decode_webp(std::string_view file);
/// It applies the container's own turns, which EXIF only repeats.
Photo decode_heif(std::string_view file, Extras extras = Extras::kNone);

// What comes before the data in a JPEG's segments.
inline constexpr std::string_view kXmpLabel("http://ns.adobe.com/xap/1.0/\0", 29);
inline constexpr std::string_view kIsoGainMapLabel("urn:iso:std:iso:ts:21496:-1\0", 28);

/// Gives nothing if the bytes do not start with a JPEG's header.
std::optional<StoredMetadata> read_jpeg_header(std::string_view file);

inline constexpr int kLossyQuality = 92;

/// The encoders take 8-bit RGB or RGBA. PNG and JPEG also take grey, and PNG 16-bit RGB and RGBA.
/// JPEG has no alpha, so there the picture lies on white.
std::string encode_png(const Array& picture, const KeptMetadata& metadata = {});
std::string encode_jpeg(const Array& picture, const KeptMetadata& metadata = {});
std::string encode_webp(const Array& picture, const KeptMetadata& metadata = {});

}  // namespace lutra::tools
