#include <png.h>

#include <optional>

#include "tools/io/picture.h"

namespace lutra::tools {

namespace {

/// libpng reports errors by longjmp, which runs no destructors. So everything that needs one
/// is a member, and lives outside the function that calls setjmp.
class PngReader {
 public:
  explicit PngReader(std::string_view file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Array read(int64_t sample_bytes) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) refuse("the PNG is damaged: ", error_);
    png_set_read_fn(png_, this, on_read);
    png_read_info(png_, info_);
    const int64_t height = png_get_image_height(png_, info_);
    const int64_t width = png_get_image_width(png_, info_);
    check_picture_size(height, width);
    png_set_expand(png_);
    if (sample_bytes == 1) {
      png_set_scale_16(png_);
    } else {
      png_set_expand_16(png_);
      png_set_swap(png_);
    }
    png_set_gray_to_rgb(png_);
    png_set_add_alpha(png_, 0xFFFF, PNG_FILLER_AFTER);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    Array& picture = picture_.emplace(DType::kUint8, Shape{height, width, 4 * sample_bytes});
    for (int64_t row = 0; row < passes * height; ++row) {
      png_read_row(png_, &picture.elements<png_byte>()[row % height * width * 4 * sample_bytes],
                   nullptr);
    }
    png_read_end(png_, info_);
    png_uint_32 exif_bytes = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png_, info_, &exif_bytes, &exif);
    return turn_upright(std::move(picture), {reinterpret_cast<const char*>(exif), exif_bytes});
  }

 private:
  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  /// Warnings concern metadata, never pixels.
  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  static void on_read(png_structp png, png_bytep target, size_t count) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (rest.size() < count) png_error(png, "the file is truncated");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(target), count));
  }

  std::string_view rest_;
  std::string error_;
  std::optional<Array> picture_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

bool is_png(std::string_view file) { return file.starts_with("\x89PNG"); }

Array decode_png(std::string_view file) { return PngReader(file).read(1); }

Array decode_deep_png(std::string_view file) { return PngReader(file).read(2); }

std::string encode_png(const Array& picture) {
  const int64_t channels = picture.shape()[2];
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = static_cast<png_uint_32>(picture.shape()[0]);
  image.width = static_cast<png_uint_32>(picture.shape()[1]);
  image.format = channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  if (channels == 4) image.format = PNG_FORMAT_RGBA;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, picture.tensor().data, 0, nullptr) ==
      0) {
    refuse("cannot encode a PNG: ", image.message);
  }
  file.resize(size);
  return file;
}

}  // namespace lutra::tools
