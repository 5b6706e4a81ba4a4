#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <optional>

// These need <cstdio> first, and in this order.
#include <jpeglib.h>
//
#include <jerror.h>

#include "tools/io/picture.h"

namespace lutra::tools {

namespace {

/// libjpeg reports errors by longjmp, which runs no destructors. So everything that needs one
/// is a member, and lives outside the function that calls setjmp.
template <class State>
class Codec {
 public:
  Codec() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&jpeg_)); }

 protected:
  State jpeg_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};

 private:
  static void on_error(j_common_ptr jpeg) {
    auto* codec = static_cast<Codec*>(jpeg->client_data);
    jpeg->err->format_message(jpeg, codec->message_.data());
    std::longjmp(codec->escape_, 1);
  }

  /// libjpeg only warns about missing data, and paints it grey. Cameras often leave stray bytes
  /// or odd headers, though, and those lose nothing.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_NOT_SEQUENTIAL || code == JWRN_ADOBE_XFORM;
    if (level < 0 && !harmless) on_error(jpeg);
  }

  jpeg_error_mgr errors_{};
};

class JpegReader : Codec<jpeg_decompress_struct> {
 public:
  Array read(std::string_view file) {
    if (setjmp(escape_) != 0) refuse("the JPEG is damaged or unsupported: ", message_.data());
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(&jpeg_, TRUE);
    check_picture_size(jpeg_.image_height, jpeg_.image_width);
    keep_exif();
    jpeg_.out_color_space = JCS_EXT_RGBA;
    jpeg_start_decompress(&jpeg_);
    const int64_t width = jpeg_.output_width;
    Array& picture = picture_.emplace(DType::kUint8, Shape{jpeg_.output_height, width, 4});
    while (jpeg_.output_scanline < jpeg_.output_height) {
      JSAMPROW row = &picture.elements<JSAMPLE>()[jpeg_.output_scanline * width * 4];
      jpeg_read_scanlines(&jpeg_, &row, 1);
    }
    jpeg_finish_decompress(&jpeg_);
    return turn_upright(std::move(picture), exif_);
  }

 private:
  /// XMP uses the same marker.
  void keep_exif() {
    constexpr std::string_view kLabel("Exif\0\0", 6);
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (exif_.empty() && data.starts_with(kLabel)) exif_ = data.substr(kLabel.size());
    }
  }

  std::string exif_;
  std::optional<Array> picture_;
};

class JpegWriter : Codec<jpeg_compress_struct> {
 public:
  JpegWriter() = default;
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() { std::free(file_); }

  std::string write(const Array& picture) {
    constexpr int kQuality = 92;
    if (setjmp(escape_) != 0) refuse("cannot encode a JPEG: ", message_.data());
    const Shape& shape = picture.shape();
    jpeg_create_compress(&jpeg_);
    jpeg_mem_dest(&jpeg_, &file_, &size_);
    jpeg_.image_height = static_cast<JDIMENSION>(shape[0]);
    jpeg_.image_width = static_cast<JDIMENSION>(shape[1]);
    jpeg_.input_components = static_cast<int>(shape[2]);
    jpeg_.in_color_space = shape[2] == 3 ? JCS_RGB : JCS_EXT_RGBA;
    if (shape[2] == 1) jpeg_.in_color_space = JCS_GRAYSCALE;
    jpeg_set_defaults(&jpeg_);
    jpeg_set_quality(&jpeg_, kQuality, TRUE);
    jpeg_start_compress(&jpeg_, TRUE);
    while (jpeg_.next_scanline < jpeg_.image_height) {
      JSAMPROW row = &picture.elements<JSAMPLE>()[jpeg_.next_scanline * shape[1] * shape[2]];
      jpeg_write_scanlines(&jpeg_, &row, 1);
    }
    jpeg_finish_compress(&jpeg_);
    return {reinterpret_cast<const char*>(file_), size_};
  }

 private:
  unsigned char* file_ = nullptr;
  unsigned long size_ = 0;
};

}  // namespace

bool is_jpeg(std::string_view file) { return file.starts_with("\xFF\xD8\xFF"); }

Array decode_jpeg(std::string_view file) { return JpegReader().read(file); }

std::string encode_jpeg(const Array& picture) { return JpegWriter().write(picture); }

}  // namespace lutra::tools
