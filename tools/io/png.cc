#include <png.h>
#include <zlib.h>

#include <cmath>
#include <optional>

#include "tools/io/picture.h"

namespace lutra::tools {

namespace {

/// libpng reports errors by longjmp, which runs no destructors. So in the classes below,
/// everything that needs one is a member, and lives outside the function that calls setjmp.
struct PngFaults {
  std::string error;
  bool has_faulty_profile = false;
};

void on_png_error(png_structp png, png_const_charp message) {
  static_cast<PngFaults*>(png_get_error_ptr(png))->error = message;
  png_longjmp(png, 1);
}

/// Warnings concern metadata, never pixels. Programs often leave an RGB profile on a picture that
/// they made grey, and that is no damage.
void on_png_warning(png_structp png, png_const_charp message) {
  const std::string_view text = message;
  if (text.starts_with("iCCP") && text.find("not permitted") == std::string_view::npos) {
    static_cast<PngFaults*>(png_get_error_ptr(png))->has_faulty_profile = true;
  }
}

constexpr png_byte kCodesChunk[] = "cICP";

std::string latin1_to_utf8(std::string_view latin1) {
  std::string utf8;
  for (const unsigned char c : latin1) {
    if (c >= 0x80) utf8 += static_cast<char>(0xC0 | c >> 6);
    utf8 += static_cast<char>(c >= 0x80 ? c & 0xBF : c);
  }
  return utf8;
}

class PngReader {
 public:
  explicit PngReader(std::string_view file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, &faults_, on_png_error, on_png_warning)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Photo read() {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) refuse("the PNG is damaged: ", faults_.error);
    png_set_read_fn(png_, this, on_read);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_ALWAYS, kCodesChunk, 1);
    png_read_info(png_, info_);
    const int64_t height = png_get_image_height(png_, info_);
    const int64_t width = png_get_image_width(png_, info_);
    check_picture_size(height, width);
    const int64_t pixel_bytes = png_get_bit_depth(png_, info_) == 16 ? 8 : 4;
    png_set_expand(png_);
    png_set_swap(png_);
    png_set_gray_to_rgb(png_);
    png_set_add_alpha(png_, 0xFFFF, PNG_FILLER_AFTER);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    Array& picture = picture_.emplace(DType::kUint8, Shape{height, width, pixel_bytes});
    for (int64_t row = 0; row < passes * height; ++row) {
      png_read_row(png_, &picture.elements<png_byte>()[row % height * width * pixel_bytes],
                   nullptr);
    }
    png_read_end(png_, info_);
    return {std::move(picture), metadata()};
  }

 private:
  static void on_read(png_structp png, png_bytep target, size_t count) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (rest.size() < count) png_error(png, "the file is truncated");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(target), count));
  }

  /// Many programs write sRGB as a gamma of 2.2 with its primaries, rounded in various ways.
  std::optional<GammaSpace> color_space() const {
    GammaSpace space;
    double* xy = space.chromaticities.data();
    png_get_cHRM(png_, info_, xy, xy + 1, xy + 2, xy + 3, xy + 4, xy + 5, xy + 6, xy + 7);
    if (double encoding = 0; png_get_gAMA(png_, info_, &encoding) != 0 && encoding > 0) {
      space.gamma = 1 / encoding;
    }
    const auto is_near = [](double a, double b) { return std::abs(a - b) <= 0.015 * b; };
    const bool is_srgb =
        is_near(space.gamma, GammaSpace().gamma) &&
        std::ranges::equal(space.chromaticities, GammaSpace().chromaticities, is_near);
    if (is_srgb || png_get_valid(png_, info_, PNG_INFO_sRGB) != 0) return std::nullopt;
    return space;
  }

  StoredMetadata metadata() const {
    StoredMetadata stored;
    png_bytep bytes = nullptr;
    png_uint_32 size = 0;
    png_charp name = nullptr;
    int method = 0;
    if (png_get_iCCP(png_, info_, &name, &method, &bytes, &size) != 0) {
      stored.profile.assign(bytes, bytes + size);
    }
    stored.has_lost_profile = faults_.has_faulty_profile && stored.profile.empty() &&
                              png_get_valid(png_, info_, PNG_INFO_sRGB) == 0;
    stored.space = color_space();
    if (png_unknown_chunkp codes = nullptr;
        png_get_unknown_chunks(png_, info_, &codes) > 0 && codes->size == 4) {
      stored.named_space = {codes->data[0], codes->data[1]};
    }
    if (png_get_eXIf_1(png_, info_, &size, &bytes) != 0) stored.exif.assign(bytes, bytes + size);
    png_textp texts = nullptr;
    const int count = png_get_text(png_, info_, &texts, nullptr);
    for (const png_text& text : std::span(texts, count)) {
      const bool is_utf8 = text.compression >= PNG_ITXT_COMPRESSION_NONE;
      stored.texts.try_emplace(text.key, is_utf8 ? text.text : latin1_to_utf8(text.text));
    }
    if (auto xmp = stored.texts.extract("XML:com.adobe.xmp")) stored.xmp = std::move(xmp.mapped());
    return stored;
  }

  std::string_view rest_;
  PngFaults faults_;
  std::optional<Array> picture_;
  png_structp png_;
  png_infop info_;
};

/// A chunk's type and data.
using PngChunk = std::pair<const char*, std::string>;

/// The metadata as plain chunks, since libpng rejects some profiles that viewers accept.
std::vector<PngChunk> metadata_chunks(const KeptMetadata& metadata) {
  using std::string_literals::operator""s;
  std::vector<PngChunk> chunks;
  if (metadata.hdr_space) {
    // The last two codes say that the samples are RGB, in full range.
    const auto [primaries, transfer] = Cicp::of(*metadata.hdr_space);
    chunks.emplace_back(
        "cICP", std::string{static_cast<char>(primaries), static_cast<char>(transfer), 0, 1});
  } else if (const std::string& profile = metadata.profile; profile.empty()) {
    chunks.emplace_back("sRGB", std::string(1, PNG_sRGB_INTENT_PERCEPTUAL));
  } else {
    uLongf size = compressBound(profile.size());
    std::string packed(size, '\0');
    if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
                 reinterpret_cast<const Bytef*>(profile.data()), profile.size()) != Z_OK) {
      throw std::bad_alloc();
    }
    chunks.emplace_back("iCCP", "ICC profile\0\0"s.append(packed, 0, size));
  }
  if (!metadata.exif.empty()) chunks.emplace_back("eXIf", metadata.exif);
  for (const auto& [keyword, text] : metadata.texts) {
    // After its keyword, iTXt has fields for compression, a language and a translation.
    const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
    chunks.emplace_back(is_ascii ? "tEXt" : "iTXt",
                        std::string(keyword).append(is_ascii ? 1 : 5, '\0').append(text));
  }
  return chunks;
}

class PngWriter {
 public:
  PngWriter()
      : png_(
            png_create_write_struct(PNG_LIBPNG_VER_STRING, &faults_, on_png_error, on_png_warning)),
        info_(png_create_info_struct(png_)) {}
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png_, &info_); }

  std::string write(const Array& picture, const std::vector<PngChunk>& chunks) {
    constexpr int kFastCompression = 3;
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) refuse("cannot encode a PNG: ", faults_.error);
    const Shape& shape = picture.shape();
    const int colour_type = shape[2] % 3 == 0 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGBA;
    png_set_write_fn(png_, &file_, on_write, [](png_structp /*png*/) {});
    png_set_IHDR(png_, info_, static_cast<png_uint_32>(shape[1]),
                 static_cast<png_uint_32>(shape[0]), shape[2] > 4 ? 16 : 8,
                 shape[2] == 1 ? PNG_COLOR_TYPE_GRAY : colour_type, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_filter(png_, PNG_FILTER_TYPE_BASE, PNG_FILTER_NONE);
    png_set_compression_level(png_, kFastCompression);
    png_write_info(png_, info_);
    png_set_swap(png_);
    for (const auto& [type, data] : chunks) {
      png_write_chunk(png_, reinterpret_cast<png_const_bytep>(type),
                      reinterpret_cast<png_const_bytep>(data.data()), data.size());
    }
    for (int64_t row = 0; row < shape[0]; ++row) {
      png_write_row(png_, &picture.elements<png_byte>()[row * shape[1] * shape[2]]);
    }
    png_write_end(png_, nullptr);
    return std::move(file_);
  }

 private:
  static void on_write(png_structp png, png_bytep bytes, size_t count) {
    try {
      static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(bytes), count);
      return;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): libpng is C, and jumps.
    }
    png_error(png, "out of memory");
  }

  std::string file_;
  PngFaults faults_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

bool is_png(std::string_view file) { return file.starts_with("\x89PNG"); }

Photo decode_png(std::string_view file) { return PngReader(file).read(); }

std::string encode_png(const Array& picture, const KeptMetadata& metadata) {
  return PngWriter().write(picture, metadata_chunks(metadata));
}

}  // namespace lutra::tools
