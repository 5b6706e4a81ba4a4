#include "tools/io/output_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>

#include "compiler/ir/error.h"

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

/// The file has no name until it is whole, so a kill leaves nothing. Not every system can do that.
std::error_code write_new_file(const fs::path& path, std::string_view content) {
#ifdef O_TMPFILE
  if (const int unnamed = open(path.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
      unnamed >= 0) {
    const std::string handle = join_text("/proc/self/fd/", unnamed);
    const bool is_named =
        !write_file(handle, content) &&
        linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
    close(unnamed);
    if (is_named) return {};
  }
#endif
  return write_file(path, content);
}

}  // namespace

void protect_input(const fs::path& input, const fs::path& output, std::string_view complaint) {
  if (std::error_code absent; fs::equivalent(input, output, absent))
    refuse(output.string(), ": ", complaint);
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
  static std::atomic<int> serial;
  const fs::path temporary =
      target.parent_path() / join_text(".lutra-", getpid(), "-", serial++, ".partial");
  staged_.push_back({temporary, target});
  check_written(path, write_new_file(temporary, content));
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
