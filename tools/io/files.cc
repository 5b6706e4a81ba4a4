#include "tools/io/files.h"

#include "runtime/program/file_bytes.h"
#include "runtime/program/program_data.h"
#include "tools/io/exif.h"
#include "tools/io/file_names.h"
#include "tools/io/npy.h"
#include "tools/io/output_files.h"
#include "tools/io/pixels.h"

namespace lutra::tools {

namespace fs = std::filesystem;

namespace {

/// Gives the file's content to `decode`, and names the file in any refusal.
auto decode_file(const fs::path& path, const auto& decode) {
  return refusing_at(path.string(), [&] {
    const FileBytes file = or_refuse(FileBytes::map(path.string()));
    if (file.bytes.empty()) refuse("the file is empty");
    return decode(file.text());
  });
}

bool is_picture(std::string_view file) {
  return is_png(file) || is_jpeg(file) || is_webp(file) || is_heif(file);
}

Photo decode_photo(std::string_view file, Extras extras = Extras::kNone) {
  if (!is_picture(file)) refuse("not a ", kPictureKinds, " file");
  if (is_heif(file)) return decode_heif(file, extras);
  const auto as_jpeg = extras == Extras::kGainMap ? decode_jpeg_with_gain_map : decode_jpeg;
  const auto as_other = is_png(file) ? decode_png : decode_webp;
  Photo photo = (is_jpeg(file) ? as_jpeg : as_other)(file);
  const Orientation orientation = Exif(photo.metadata.exif).orientation();
  photo.pixels = turn_upright(std::move(photo.pixels), orientation);
  if (auto& map = photo.gain_map) map->pixels = turn_upright(std::move(map->pixels), orientation);
  return photo;
}

TaggedPicture decode_tagged(std::string_view file, std::string_view other_kind = "") {
  if (!is_picture(file)) refuse("not a ", other_kind, kPictureKinds, " file");
  Photo photo = decode_photo(file);
  return tag_colors(std::move(photo.pixels), photo.metadata);
}

ColorTable table_in_picture(const DeepImage& picture, TableLayout layout) {
  const Result<ColorTable> table = ColorTable::from_picture(picture, layout);
  if (table) return *table;
  std::vector<std::string_view> possible;
  for (const auto& [name, other] : kLayoutNames) {
    if (ColorTable::from_picture(picture, other)) possible.push_back(name);
  }
  refuse(table.error().message(), possible.empty() ? "" : "; pass --lut-layout ",
         join_list(possible, " or "));
}

}  // namespace

Photo read_photo(const fs::path& path, Extras extras) {
  return decode_file(path, [&](std::string_view file) { return decode_photo(file, extras); });
}

Array read_picture(const fs::path& path) {
  return decode_file(path,
                     [](std::string_view file) { return to_8_bits(to_srgb(decode_tagged(file))); });
}

std::string encode_picture(const fs::path& path, const Array& picture,
                           const KeptMetadata& metadata) {
  check_picture_name(path);
  const std::optional<PictureFormat> format = picture_format_of(path);
  if (format == PictureFormat::kWebp) return encode_webp(picture, metadata);
  return format == PictureFormat::kJpeg ? encode_jpeg(picture, metadata)
                                        : encode_png(picture, metadata);
}

void write_picture(const fs::path& path, const Array& picture) {
  OutputFiles files;
  files.add(path, encode_picture(path, picture));
  files.commit();
}

ColorTable read_color_table(const fs::path& path, TableLayout layout) {
  return decode_file(path, [&](std::string_view file) {
    if (is_picture(file)) {
      return table_in_picture(deep_image_of(to_16_bits(decode_photo(file).pixels)), layout);
    }
    if (layout != TableLayout::kAuto) refuse("--lut-layout is only for a picture");
    return or_refuse(ColorTable::parse_cube(file));
  });
}

Array read_input(const fs::path& path, const InputInfo& input, float white) {
  return decode_file(path, [&](std::string_view file) {
    if (is_npy(file)) return decode_npy(file);
    return picture_to_tensor(to_srgb(decode_tagged(file, ".npy, ")), input, white);
  });
}

TaggedPicture read_image_input(const fs::path& path) {
  return decode_file(path, [&](std::string_view file) -> TaggedPicture {
    if (!is_npy(file)) return decode_tagged(file, ".npy, ");
    Array array = decode_npy(file);
    const auto [dtype, shape, data] = array.tensor();
    if (dtype != DType::kUint8 ||
        (shape.rank() != 2 && (shape.rank() != 3 || !contains({1, 3, 4}, shape[2]))) ||
        std::max(shape[0], shape[1]) > INT32_MAX) {
      refuse("the array is ", dtype, " ", shape,
             ", and an image is uint8 [height, width, 1, 3 or 4]");
    }
    return {std::move(array)};
  });
}

fs::path weights_file_of(const Program& program, const fs::path& path, const LoadOptions& options) {
  const std::string& name = ProgramData::of(program).weights_name;
  if (!options.weights_path.empty()) return options.weights_path;
  return name.empty() ? fs::path() : path.parent_path() / name;
}

}  // namespace lutra::tools
