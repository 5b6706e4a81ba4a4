#include "tools/io/files.h"

#include <cctype>

#include "runtime/program/file_bytes.h"
#include "tools/io/npy.h"
#include "tools/io/output_files.h"
#include "tools/io/picture.h"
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

Array decode_picture(std::string_view file, std::string_view kinds) {
  if (is_png(file)) return decode_png(file);
  if (is_jpeg(file)) return decode_jpeg(file);
  refuse("not a ", kinds, " file");
}

}  // namespace

std::string lowercase_extension(const fs::path& path) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  return extension;
}

Array read_picture(const fs::path& path) {
  return decode_file(path,
                     [](std::string_view file) { return decode_picture(file, "PNG or JPEG"); });
}

void write_picture(const fs::path& path, const Array& picture) {
  const std::string extension = lowercase_extension(path);
  OutputFiles files;
  files.add(path, extension == ".jpg" || extension == ".jpeg" ? encode_jpeg(picture)
                                                              : encode_png(picture));
  files.commit();
}

ColorTable read_color_table(const fs::path& path) {
  return decode_file(path, [](std::string_view file) {
    if (is_jpeg(file)) return or_refuse(ColorTable::from_hald(image_of(decode_jpeg(file))));
    if (!is_png(file)) return or_refuse(ColorTable::parse_cube(file));
    const Array hald = decode_deep_png(file);
    return or_refuse(ColorTable::from_hald(hald.elements<uint16_t>(),
                                           static_cast<int>(hald.shape()[1]),
                                           static_cast<int>(hald.shape()[0])));
  });
}

Array read_input(const fs::path& path, const InputInfo& input, float white) {
  return decode_file(path, [&](std::string_view file) {
    if (is_npy(file)) return decode_npy(file);
    Array picture = decode_picture(file, ".npy, PNG or JPEG");
    return input.dtype == DType::kImage ? std::move(picture)
                                        : picture_to_tensor(picture, input, white);
  });
}

}  // namespace lutra::tools
