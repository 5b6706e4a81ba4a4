// Reads its input as each part of a photo's metadata. What is kept must survive being written.

#include "tests/fuzz/fuzzer.h"
#include "tools/io/gain_map.h"

using namespace lutra::test;
using namespace lutra::tools;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string part(as_text(data, size));
  const KeptMetadata kept = metadata_to_keep(
      {.profile = part, .space = {}, .exif = part, .xmp = part, .texts = {{"Creation Time", part}}},
      true);

  const Array pixel(lutra::DType::kUint8, {1, 1, 3});
  std::ranges::fill(pixel.elements<uint8_t>(), 0);
  const StoredMetadata written = decode_jpeg(encode_jpeg(pixel, kept)).metadata;
  expect(written.profile == kept.profile && written.exif == kept.exif, "metadata survives writing");

  const GainMap map{Array(lutra::DType::kUint8, {1, 1, 4}), part, "1"};
  std::ranges::fill(map.pixels.elements<uint8_t>(), 0);
  expect(decode_jpeg_with_gain_map(encode_with_gain_map(pixel, kept, map)).gain_map.has_value(),
         "a gain map survives writing");
  const std::string note = headroom_note(std::string("Apple iOS\0\0\1MM", 14) + part);
  expect(headroom_note(note) == note, "a maker note survives writing");

  std::array<uint8_t, 4> inks{};
  cmyk_to_rgba(inks, part);
  return 0;
}
