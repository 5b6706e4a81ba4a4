#include <csetjmp>
#include <cstdio>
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
class JpegReader {
 public:
  JpegReader() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

  Array read(std::string_view file) {
    if (setjmp(escape_) != 0) refuse("the JPEG is damaged or unsupported: ", message_.data());
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_read_header(&jpeg_, TRUE);
    jpeg_.out_color_space = JCS_EXT_RGBA;
    jpeg_start_decompress(&jpeg_);
    const int64_t width = jpeg_.output_width;
    Array& picture = picture_.emplace(DType::kUint8, Shape{jpeg_.output_height, width, 4});
    while (jpeg_.output_scanline < jpeg_.output_height) {
      JSAMPROW row = &picture.elements<JSAMPLE>()[jpeg_.output_scanline * width * 4];
      jpeg_read_scanlines(&jpeg_, &row, 1);
    }
    jpeg_finish_decompress(&jpeg_);
    return std::move(picture);
  }

 private:
  static void on_error(j_common_ptr jpeg) {
    auto* reader = static_cast<JpegReader*>(jpeg->client_data);
    jpeg->err->format_message(jpeg, reader->message_.data());
    std::longjmp(reader->escape_, 1);
  }

  /// libjpeg only warns about missing data, and paints it grey. Cameras often leave stray bytes
  /// or odd headers, though, and those lose nothing.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_NOT_SEQUENTIAL || code == JWRN_ADOBE_XFORM;
    if (level < 0 && !harmless) on_error(jpeg);
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  std::optional<Array> picture_;
};

}  // namespace

bool is_jpeg(std::string_view file) { return file.starts_with("\xFF\xD8\xFF"); }

Array decode_jpeg(std::string_view file) { return JpegReader().read(file); }

}  // namespace lutra::tools
