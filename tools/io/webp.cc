#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include "tools/io/exif.h"
#include "tools/io/picture.h"

namespace lutra::tools {

namespace {

WebPData webp_data(std::string_view bytes) {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

std::string webp_chunk(const WebPDemuxer* demuxer, const char* name) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(demuxer, name, 1, &found) == 0) return {};
  std::string bytes(found.chunk.bytes, found.chunk.bytes + found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return bytes;
}

}  // namespace

bool is_webp(std::string_view file) {
  return file.size() >= 12 && file.starts_with("RIFF") && file.substr(8, 4) == "WEBP";
}

/// The decoder of animations also takes still pictures.
Photo decode_webp(std::string_view file) {
  constexpr std::string_view kDamaged = "the WebP is damaged or truncated";
  const WebPData data = webp_data(file);
  int width = 0;
  int height = 0;
  if (WebPGetInfo(data.bytes, data.size, &width, &height) == 0) refuse(kDamaged);
  check_picture_size(height, width);
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo info{};
  uint8_t* rgba = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &info) == 0 ||
      WebPAnimDecoderGetNext(decoder.get(), &rgba, &time) == 0) {
    refuse(kDamaged);
  }
  Photo photo{Array(DType::kUint8, {info.canvas_height, info.canvas_width, 4}), {}};
  const std::span pixels = photo.pixels.elements<uint8_t>();
  std::copy_n(rgba, pixels.size(), pixels.begin());

  const WebPDemuxer* demuxer = WebPAnimDecoderGetDemuxer(decoder.get());
  photo.metadata.profile = webp_chunk(demuxer, "ICCP");
  photo.metadata.xmp = webp_chunk(demuxer, "XMP ");
  photo.metadata.exif = webp_chunk(demuxer, "EXIF");
  // Some writers keep the label that a JPEG has.
  if (photo.metadata.exif.starts_with(kExifLabel)) photo.metadata.exif.erase(0, kExifLabel.size());
  return photo;
}

std::string encode_webp(const Array& picture, const KeptMetadata& metadata) {
  const Shape& shape = picture.shape();
  if (std::max(shape[0], shape[1]) > WEBP_MAX_DIMENSION) {
    refuse("the picture is ", shape[1], "x", shape[0], ", and a WebP's sides are at most ",
           WEBP_MAX_DIMENSION);
  }
  uint8_t* bytes = nullptr;
  const size_t size = (shape[2] == 4 ? WebPEncodeRGBA : WebPEncodeRGB)(
      picture.elements<uint8_t>().data(), static_cast<int>(shape[1]), static_cast<int>(shape[0]),
      static_cast<int>(shape[1] * shape[2]), kLossyQuality, &bytes);
  const std::unique_ptr<uint8_t, decltype(&WebPFree)> owner(bytes, WebPFree);
  const WebPData encoded{bytes, size};
  const std::unique_ptr<WebPMux, decltype(&WebPMuxDelete)> mux(WebPMuxCreate(&encoded, 0),
                                                               WebPMuxDelete);
  const auto add = [&](const char* name, std::string_view content) {
    const WebPData chunk = webp_data(content);
    return content.empty() || WebPMuxSetChunk(mux.get(), name, &chunk, 0) == WEBP_MUX_OK;
  };
  WebPData whole{};
  if (!mux || !add("ICCP", metadata.profile) || !add("EXIF", metadata.exif) ||
      WebPMuxAssemble(mux.get(), &whole) != WEBP_MUX_OK) {
    refuse("cannot encode a WebP");
  }
  const std::unique_ptr<WebPData, decltype(&WebPDataClear)> assembled(&whole, WebPDataClear);
  return {whole.bytes, whole.bytes + whole.size};
}

}  // namespace lutra::tools
