#include "tools/io/output_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "host/error.h"

namespace lutra::tools {

namespace fs = std::filesystem;

namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

void check_written(const fs::path& path, const std::error_code& error) {
  if (error) refuse("cannot write ", path.string(), ": ", error.message());
}

std::error_code write_file(const fs::path& path, std::string_view content, int flags, mode_t mode) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, mode);
  if (file < 0) return last_error();
  std::error_code error;
  while (!content.empty() && !error) {
    // macOS refuses a write of 2 GiB or more.
    constexpr size_t kMaxWrite = size_t{1} << 30;
    const ssize_t written = write(file, content.data(), std::min(content.size(), kMaxWrite));
    if (written >= 0) {
      content.remove_prefix(written);
    } else if (errno != EINTR) {
      error = last_error();
    }
  }
  if (close(file) != 0 && !error) error = last_error();
  return error;
}

/// The file has no name until it is whole, so a kill leaves nothing. Not every system can do that.
std::error_code write_new_file(const fs::path& path, std::string_view content, mode_t mode) {
#ifdef O_TMPFILE
  if (const int unnamed = open(path.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
      unnamed >= 0) {
    const std::string handle = join_text("/proc/self/fd/", unnamed);
    const bool is_named =
        !write_file(handle, content, 0, mode) &&
        linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
    close(unnamed);
    if (is_named) return {};
  }
#endif
  return write_file(path, content, O_CREAT | O_TRUNC, mode);
}

/// Only root may give a file away, and some file systems have no permissions, so none of this must
/// succeed. The file then stays private.
void copy_access(const struct stat& from, const fs::path& to) {
  const bool has_group = chown(to.c_str(), from.st_uid, from.st_gid) == 0 ||
                         chown(to.c_str(), static_cast<uid_t>(-1), from.st_gid) == 0;
  chmod(to.c_str(), from.st_mode & (has_group ? 0777 : 0707));
}

}  // namespace

fs::path resolve_output(const fs::path& path) {
  std::error_code error;
  // The first pass stops following links at a missing folder, which ".." may then cancel.
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (!error) target = fs::weakly_canonical(target, error);
  return error ? path : target;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  const fs::path first = resolve_output(a);
  const fs::path second = resolve_output(b);
  std::error_code absent;
  return first == second || fs::equivalent(first, second, absent);
}

OutputFiles::~OutputFiles() {
  std::error_code ignored;
  for (const Staged& file : staged_) fs::remove(file.temporary, ignored);
  for (const fs::path& folder : new_folders_) fs::remove(folder, ignored);
}

void OutputFiles::protect(const fs::path& input, std::string role) {
  struct stat file{};
  if (stat(input.c_str(), &file) == 0)
    inputs_.insert({{file.st_dev, file.st_ino}, {input, std::move(role)}});
}

std::string OutputFiles::objection_to(const fs::path& path) const {
  const fs::path target = resolve_output(path);
  if (targets_.contains(target)) return "another output goes to the same file";
  struct stat file{};
  if (stat(target.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
  if (const auto input = inputs_.find({file.st_dev, file.st_ino}); input != inputs_.end()) {
    return join_text("the output would overwrite ", input->second.role, ", ",
                     input->second.path.string());
  }
  // Renaming needs only the folder's permission, and would get past the file's.
  return access(target.c_str(), W_OK) == 0 ? "" : "the file is read-only";
}

void OutputFiles::check(const fs::path& path) const {
  if (const std::string objection = objection_to(path); !objection.empty()) {
    refuse(path.string(), ": ", objection);
  }
}

void OutputFiles::add(const fs::path& path, std::string_view content) {
  check(path);
  const fs::path target = resolve_output(path);
  struct stat old{};
  const bool replaces = stat(target.c_str(), &old) == 0;
  // Renaming would replace a device or a pipe, such as /dev/null, instead of writing to it.
  if (replaces && !S_ISREG(old.st_mode)) {
    check_written(path, write_file(target, content, 0, 0));
    return;
  }
  std::error_code error;
  for (fs::path folder = target.parent_path();
       folder.has_relative_path() &&
       fs::symlink_status(folder, error).type() == fs::file_type::not_found;
       folder = folder.parent_path()) {
    new_folders_.insert(folder);
  }
  fs::create_directories(target.parent_path(), error);
  check_written(path, error);
  static std::atomic<int> serial;
  const fs::path temporary =
      target.parent_path() / join_text(".lutra-", getpid(), "-", serial++, ".partial");
  staged_.push_back({temporary, target});
  targets_.insert(target);
  check_written(path, write_new_file(temporary, content, replaces ? 0600 : 0666));
  if (replaces) copy_access(old, temporary);
}

bool OutputFiles::remove(const fs::path& path) {
  if (!objection_to(path).empty()) return false;
  outdated_.push_back(path);
  return true;
}

void OutputFiles::commit() {
  std::error_code error;
  for (const auto& [temporary, target] : staged_) {
    fs::rename(temporary, target, error);
    check_written(target, error);
  }
  staged_.clear();
  targets_.clear();
  new_folders_.clear();
  for (const fs::path& path : std::exchange(outdated_, {})) {
    fs::remove(path, error);
    if (error) refuse("cannot remove ", path.string(), ": ", error.message());
  }
}

}  // namespace lutra::tools
