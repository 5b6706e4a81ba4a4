#include "tools/io/files.h"

#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "runtime/program/file_bytes.h"
#include "tools/io/npy.h"
#include "tools/io/picture.h"
#include "tools/io/pixels.h"

namespace lutra::tools {

namespace fs = std::filesystem;

namespace {

void check_written(const fs::path& path, const std::error_code& error) {
  if (error) refuse("cannot write ", path.string(), ": ", error.message());
}

std::error_code write_file(const fs::path& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file << content;
  file.close();
  return file ? std::error_code() : std::error_code(errno, std::generic_category());
}

}  // namespace

Array read_input(const fs::path& path, const InputInfo& input, float white) {
  return refusing_at(path.string(), [&] {
    const FileBytes mapped = or_refuse(FileBytes::map(path.string()));
    const std::string_view file(reinterpret_cast<const char*>(mapped.bytes.data()),
                                mapped.bytes.size());
    if (is_npy(file)) return decode_npy(file);
    if (is_png(file)) return picture_to_tensor(decode_png(file), input, white);
    if (is_jpeg(file)) return picture_to_tensor(decode_jpeg(file), input, white);
    refuse(file.empty() ? "the file is empty" : "not a .npy, PNG or JPEG file");
  });
}

OutputFiles::~OutputFiles() {
  std::error_code ignored;
  for (const Staged& file : staged_) fs::remove(file.temporary, ignored);
}

void OutputFiles::add(const fs::path& path, std::string_view content) {
  std::error_code error;
  // Renaming would replace a device or a pipe, such as /dev/null, instead of writing to it.
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    check_written(path, write_file(path, content));
    return;
  }
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  if (!error) fs::create_directories(target.parent_path(), error);
  check_written(path, error);
  const fs::path temporary =
      target.parent_path() / join_text(".lutra-", getpid(), "-", staged_.size(), ".partial");
  staged_.push_back({temporary, target});
  check_written(path, write_file(temporary, content));
}

void OutputFiles::commit() {
  for (const auto& [temporary, target] : staged_) {
    std::error_code error;
    fs::rename(temporary, target, error);
    check_written(target, error);
  }
  staged_.clear();
}

}  // namespace lutra::tools
