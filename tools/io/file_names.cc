#include "tools/io/file_names.h"

#include <algorithm>
#include <cctype>

#include "host/error.h"

namespace lutra::tools {

namespace fs = std::filesystem;

namespace {

/// Lutra's own files may have any extension, such as .bin, that does not stand for another format.
void check_own_name(const fs::path& path, std::string_view own, std::string_view content) {
  constexpr std::string_view kTaken[] = {
      // Models and arrays.
      ".lutra", ".weights", ".onnx", ".ort", ".tflite", ".pb", ".pt", ".pt2", ".pte", ".pth",
      ".ckpt", ".safetensors", ".gguf", ".h5", ".keras", ".pkl", ".mlmodel", ".mlmodelc",
      ".mlpackage", ".mnn", ".param", ".engine", ".tosa", ".vgf", ".npy", ".npz",
      // Pictures and tables.
      ".bmp", ".exr", ".gif", ".svg", ".tif", ".tiff", ".cube", ".3dl",
      // Text, code and archives.
      ".txt", ".csv", ".json", ".xml", ".yaml", ".yml", ".dot", ".pdf", ".c", ".cc", ".cpp", ".h",
      ".py", ".o", ".a", ".so", ".zip", ".tar", ".gz", ".xz", ".zst"};
  const std::string extension = lowercase_extension(path);
  if (extension != own && (picture_format_of(path) || std::ranges::count(kTaken, extension) > 0)) {
    refuse(path.string(), ": ", content, " is not a ", extension, " file; end its name in ", own);
  }
}

}  // namespace

std::string lowercase_extension(const fs::path& path) {
  const std::string name = path.filename();
  std::string extension = name.substr(std::min(name.rfind('.'), name.size()));
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  return extension;
}

std::optional<PictureFormat> picture_format_of(const fs::path& path) {
  constexpr std::string_view kJpeg[] = {".jpg", ".jpeg", ".jpe", ".jfif"};
  constexpr std::string_view kHeif[] = {".heic", ".heif", ".hif", ".avif"};
  const std::string extension = lowercase_extension(path);
  if (extension == ".webp") return PictureFormat::kWebp;
  if (std::ranges::count(kHeif, extension) > 0) return PictureFormat::kHeif;
  if (extension == ".png") return PictureFormat::kPng;
  if (std::ranges::count(kJpeg, extension) > 0) return PictureFormat::kJpeg;
  return std::nullopt;
}

void check_picture_name(const fs::path& path) {
  const std::string extension = lowercase_extension(path);
  if (extension.empty() ||
      picture_format_of(path).value_or(PictureFormat::kHeif) != PictureFormat::kHeif)
    return;
  refuse(path.string(), ": Lutra writes no ", extension,
         " pictures; end the name in .png, .jpg or .webp");
}

void check_cube_name(const fs::path& path) {
  const std::string extension = lowercase_extension(path);
  if (extension.empty() || extension == ".cube") return;
  refuse(path.string(), ": Lutra writes no ", extension, " tables; end the name in .cube");
}

void check_program_name(const fs::path& path) { check_own_name(path, ".lutra", "a program"); }

void check_weights_name(const fs::path& path) {
  check_own_name(path, ".weights", "a file of weights");
}

}  // namespace lutra::tools
