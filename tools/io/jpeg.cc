#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <vector>

// These need <cstdio> first, and in this order.
#include <jpeglib.h>
//
#include <jerror.h>

#include "tools/io/exif.h"
#include "tools/io/gain_map.h"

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
  /// Whether the data ran out before an end marker, and how many bytes before that were not needed.
  bool ran_out_ = false;
  size_t unread_bytes_ = 0;
  bool has_bogus_profile_ = false;

 private:
  static void on_error(j_common_ptr jpeg) {
    auto* codec = static_cast<Codec*>(jpeg->client_data);
    jpeg->err->format_message(jpeg, codec->message_.data());
    std::longjmp(codec->escape_, 1);
  }

  /// libjpeg only warns about missing data, and paints it grey. Cameras often leave stray bytes,
  /// odd headers or no end marker, though, and those lose nothing.
  static void on_message(j_common_ptr jpeg, int level) {
    auto* codec = static_cast<Codec*>(jpeg->client_data);
    const int code = jpeg->err->msg_code;
    if (code == JWRN_JPEG_EOF) codec->ran_out_ = true;
    if (code == JWRN_BOGUS_ICC) codec->has_bogus_profile_ = true;
    if (code == JWRN_EXTRANEOUS_DATA && codec->ran_out_) {
      codec->unread_bytes_ = jpeg->err->msg_parm.i[0];
    }
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_NOT_SEQUENTIAL || code == JWRN_ADOBE_XFORM ||
                          code == JWRN_BOGUS_ICC || code == JWRN_JPEG_EOF;
    if (level < 0 && !harmless) on_error(jpeg);
  }

  jpeg_error_mgr errors_{};
};

/// EXIF and XMP share this marker.
constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr int kProfileMarker = JPEG_APP0 + 2;

class JpegReader : Codec<jpeg_decompress_struct> {
 public:
  std::optional<StoredMetadata> read_header(std::string_view file) {
    if (setjmp(escape_) != 0) return std::nullopt;
    start(file);
    return std::move(metadata_);
  }

  /// What follows the picture that has been read.
  std::string_view trailer(std::string_view file) const {
    return ran_out_ ? std::string_view() : file.substr(file.size() - jpeg_.src->bytes_in_buffer);
  }

  Photo read(std::string_view file) {
    constexpr std::string_view kTruncated = "the JPEG is truncated";
    if (setjmp(escape_) != 0) {
      if (ran_out_) refuse(kTruncated);
      refuse("the JPEG is damaged or unsupported: ", message_.data());
    }
    start(file);
    check_picture_size(jpeg_.image_height, jpeg_.image_width);
    // libjpeg turns YCCK into CMYK, and CMYK into nothing else.
    const bool is_cmyk = jpeg_.out_color_space == JCS_CMYK;
    if (!is_cmyk) jpeg_.out_color_space = JCS_EXT_RGBA;
    jpeg_start_decompress(&jpeg_);
    const int64_t width = jpeg_.output_width;
    Array& picture = picture_.emplace(DType::kUint8, Shape{jpeg_.output_height, width, 4});
    while (jpeg_.output_scanline < jpeg_.output_height) {
      JSAMPROW row = &picture.elements<JSAMPLE>()[jpeg_.output_scanline * width * 4];
      jpeg_read_scanlines(&jpeg_, &row, 1);
    }
    const bool has_all_scans = scans_are_complete();
    jpeg_finish_decompress(&jpeg_);
    if (ran_out_ && (!has_all_scans || decoded_padding(file))) refuse(kTruncated);
    if (is_cmyk) convert_inks(picture.elements<uint8_t>());
    return {std::move(picture), std::move(metadata_)};
  }

 private:
  void start(std::string_view file) {
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_save_markers(&jpeg_, kExifMarker, UINT16_MAX);
    jpeg_save_markers(&jpeg_, kProfileMarker, UINT16_MAX);
    jpeg_read_header(&jpeg_, TRUE);
    read_metadata();
    metadata_.has_lost_profile = has_bogus_profile_;
  }

  void read_metadata() {
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      for (const auto& [label, part] : {std::pair(kExifLabel, &metadata_.exif),
                                        {kXmpLabel, &metadata_.xmp},
                                        {kIsoGainMapLabel, &metadata_.iso_gain_map}}) {
        if (part->empty() && data.starts_with(label)) *part = data.substr(label.size());
      }
    }
    JOCTET* profile = nullptr;
    unsigned size = 0;
    if (jpeg_read_icc_profile(&jpeg_, &profile, &size) == FALSE) return;
    const std::unique_ptr<JOCTET, decltype(&std::free)> owner(profile, std::free);
    metadata_.profile.assign(profile, profile + size);
  }

  /// libjpeg notices a cut inside a Huffman-coded scan, but not one between scans. An
  /// arithmetic-coded scan may end anywhere, so only an end marker shows that it is whole.
  bool scans_are_complete() const {
    for (int component = 0; component < jpeg_.num_components; ++component) {
      // A component gets its table when its first scan starts.
      if (jpeg_.comp_info[component].quant_table == nullptr) return false;
      const auto lacks_bits = [](int missing) { return missing != 0; };
      if (jpeg_.coef_bits != nullptr && std::ranges::any_of(jpeg_.coef_bits[component], lacks_bits))
        return false;
    }
    return jpeg_.arith_code == FALSE;
  }

  /// A download that broke off may be filled up with zeros, which decode without an error.
  bool decoded_padding(std::string_view file) const {
    constexpr size_t kReadAhead = 8;
    const size_t zeros = file.size() - 1 - file.find_last_not_of('\0');
    return unread_bytes_ > 0 && zeros > unread_bytes_ + kReadAhead;
  }

  /// Files with Adobe's marker, which is nearly all, have 255 for no ink. The others have 0.
  void convert_inks(std::span<uint8_t> pixels) {
    if (jpeg_.saw_Adobe_marker == FALSE) {
      for (uint8_t& ink : pixels) ink = UINT8_MAX - ink;
    }
    cmyk_to_rgba(pixels, std::exchange(metadata_.profile, {}));
  }

  StoredMetadata metadata_;
  std::optional<Array> picture_;
};

class JpegWriter : Codec<jpeg_compress_struct> {
 public:
  ~JpegWriter() { std::free(file_); }

  std::string write(const Array& picture, const KeptMetadata& metadata) {
    if (setjmp(escape_) != 0) refuse("cannot encode a JPEG: ", message_.data());
    const Shape& shape = picture.shape();
    jpeg_create_compress(&jpeg_);
    jpeg_mem_dest(&jpeg_, &file_, &size_);
    jpeg_.image_height = static_cast<JDIMENSION>(shape[0]);
    jpeg_.image_width = static_cast<JDIMENSION>(shape[1]);
    jpeg_.input_components = shape[2] == 1 ? 1 : 3;
    jpeg_.in_color_space = shape[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg_);
    jpeg_set_quality(&jpeg_, kLossyQuality, TRUE);
    jpeg_start_compress(&jpeg_, TRUE);
    write_metadata(metadata);
    while (jpeg_.next_scanline < jpeg_.image_height) {
      JSAMPROW row = &picture.elements<JSAMPLE>()[jpeg_.next_scanline * shape[1] * shape[2]];
      if (shape[2] == 4) row = lay_on_white(row, shape[1]);
      jpeg_write_scanlines(&jpeg_, &row, 1);
    }
    jpeg_finish_compress(&jpeg_);
    return {reinterpret_cast<const char*>(file_), size_};
  }

 private:
  void write_metadata(const KeptMetadata& metadata) {
    const auto octets = [](const std::string& text) {
      return reinterpret_cast<const JOCTET*>(text.data());
    };
    if (!metadata.exif.empty()) {
      exif_.assign(kExifLabel).append(metadata.exif);
      jpeg_write_marker(&jpeg_, kExifMarker, octets(exif_), exif_.size());
    }
    if (!metadata.profile.empty()) {
      jpeg_write_icc_profile(&jpeg_, octets(metadata.profile), metadata.profile.size());
    }
    for (const auto& [number, content] : metadata.segments) {
      jpeg_write_marker(&jpeg_, JPEG_APP0 + number, octets(content), content.size());
    }
  }

  JSAMPROW lay_on_white(const JSAMPLE* rgba, int64_t width) {
    row_.resize(3 * width);
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t c = 0; c < 3; ++c) {
        row_[3 * x + c] = 255 - ((255 - rgba[4 * x + c]) * rgba[4 * x + 3] + 127) / 255;
      }
    }
    return row_.data();
  }

  std::string exif_;
  std::vector<JSAMPLE> row_;
  unsigned char* file_ = nullptr;
  unsigned long size_ = 0;
};

}  // namespace

bool is_jpeg(std::string_view file) { return file.starts_with("\xFF\xD8\xFF"); }

Photo decode_jpeg(std::string_view file) { return JpegReader().read(file); }

Photo decode_jpeg_with_gain_map(std::string_view file) {
  JpegReader reader;
  Photo photo = reader.read(file);
  photo.gain_map = find_gain_map(reader.trailer(file));
  return photo;
}

std::optional<StoredMetadata> read_jpeg_header(std::string_view file) {
  return JpegReader().read_header(file);
}

std::string encode_jpeg(const Array& picture, const KeptMetadata& metadata) {
  return JpegWriter().write(picture, metadata);
}

}  // namespace lutra::tools
