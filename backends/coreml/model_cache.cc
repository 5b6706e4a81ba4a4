#include "backends/coreml/model_cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "backends/coreml/file_tree.h"
#include "runtime/core/error.h"
#include "runtime/program/file_bytes.h"

namespace lutra::coreml {

namespace {

constexpr const char* kCompiled = "/model.mlmodelc";
/// It lists the digests of the compiled files, since Core ML may crash on damaged ones.
constexpr const char* kSeal = "/seal";
constexpr const char* kStaging = "partial-";
constexpr int kMostCompiles = 3;

Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

std::string seal_for(const std::string& entry) {
  const std::string root = entry + kCompiled;
  std::string seal = "lutra 1\n";
  for (const TreeEntry& each : list_tree(root)) {
    if (each.is_folder) continue;
    const Result<FileBytes> file = FileBytes::map(root + each.path);
    seal += join_text(file ? to_hex(sha256(file->bytes)) : "unreadable", " ", each.path, "\n");
  }
  return seal;
}

bool is_sound(const std::string& entry) {
  const Result<FileBytes> seal = FileBytes::map(entry + kSeal);
  return seal && seal->text() == seal_for(entry);
}

uint64_t size_of_tree(const std::string& root) {
  uint64_t bytes = 0;
  for (const TreeEntry& each : list_tree(root)) bytes += each.bytes;
  return bytes;
}

bool exists(const std::string& path) {
  struct stat facts{};
  return lstat(path.c_str(), &facts) == 0;
}

std::time_t last_use(const std::string& path) {
  struct stat facts{};
  return lstat(path.c_str(), &facts) == 0 ? facts.st_mtime : 0;
}

}  // namespace

ModelCache::ModelCache(Framework& framework, const CoreMlOptions& options)
    : framework_(framework),
      folder_((options.cache_folder.empty() ? framework.cache_folder() : options.cache_folder) +
              "/lutra-coreml"),
      capacity_(options.cache_bytes),
      suffix_(join_text("-", to_hex(sha256(bytes_of(framework.system_version()))).substr(0, 16))) {}

Result<CachedModel> ModelCache::load(const Package& package) {
  const std::lock_guard lock(mutex_);
  CachedModel cached{std::make_shared<const std::string>(to_hex(package.sha256) + suffix_), {}};
  leases_.emplace_back(cached.lease);
  LUTRA_ASSIGN(cached.model, open_or_compile(package, *cached.lease));
  utimensat(AT_FDCWD, path_of(*cached.lease).c_str(), nullptr, 0);
  trim();
  return cached;
}

Result<std::unique_ptr<CompiledModel>> ModelCache::open_or_compile(const Package& package,
                                                                   const std::string& name) {
  const std::string entry = path_of(name);
  // Only what was there is judged: by now, another process may be loading an entry that it added.
  if (exists(entry)) {
    if (is_sound(entry)) {
      if (auto model = framework_.load(entry + kCompiled, package.settings)) return model;
    }
    remove(name);
  }
  // On a full disk, this makes the room.
  trim();
  for (int attempt = 1;; ++attempt) {
    LUTRA_TRY(add(package, name));
    auto model = framework_.load(entry + kCompiled, package.settings);
    if (model) return model;
    // Another process can evict an entry while Core ML reads it.
    if (!exists(entry) && attempt < kMostCompiles) continue;
    remove(name);
    return in_context("Core ML cannot load it", model.error());
  }
}

Status ModelCache::add(const Package& package, const std::string& name) {
  LUTRA_TRY(package.check_digest());
  LUTRA_TRY(make_folder(folder_));
  LUTRA_ASSIGN(const std::string staging, make_unique_folder(path_of(kStaging)));
  const Status built = build(package, staging);
  // If another process was first, its entry is as good.
  if (!built || std::rename(staging.c_str(), path_of(name).c_str()) != 0) remove_tree(staging);
  return built;
}

Status ModelCache::build(const Package& package, const std::string& staging) const {
  const std::string unpacked = staging + "/model.mlpackage";
  for (size_t file = 0; file < kPackageFiles.size(); ++file) {
    LUTRA_TRY(write_file(join_text(unpacked, "/", kPackageFiles[file]), package.files[file]));
  }
  if (const Status status = framework_.compile(unpacked, staging + kCompiled); !status) {
    return in_context("Core ML cannot compile it", status);
  }
  remove_tree(unpacked);
  return write_file(staging + kSeal, bytes_of(seal_for(staging)));
}

void ModelCache::remove(const std::string& name) const {
  const Result<std::string> bin = make_unique_folder(path_of(kStaging));
  // With no room even for a folder, it goes in place.
  if (!bin) return remove_tree(path_of(name));
  std::rename(path_of(name).c_str(), (*bin + "/entry").c_str());
  remove_tree(*bin);
}

/// Drops other systems' entries and what a killed process left, and then the longest unused.
void ModelCache::trim() {
  constexpr std::time_t kLongestCompile = 3600;
  std::erase_if(leases_, [](const auto& lease) { return lease.expired(); });
  const auto is_leased = [&](const std::string& name) {
    return std::ranges::any_of(leases_, [&](const auto& lease) {
      const std::shared_ptr<const std::string> held = lease.lock();
      return held && *held == name;
    });
  };
  uint64_t total = 0;
  std::vector<std::pair<std::time_t, std::string>> idle;
  for (const std::string& name : names_in(folder_)) {
    const std::time_t used = last_use(path_of(name));
    if (name.starts_with(kStaging)) {
      if (std::time(nullptr) - used > kLongestCompile) remove_tree(path_of(name));
    } else if (!name.ends_with(suffix_)) {
      remove(name);
    } else {
      total += size_of_tree(path_of(name));
      if (!is_leased(name)) idle.emplace_back(used, name);
    }
  }
  std::ranges::sort(idle);
  for (const auto& [used, name] : idle) {
    if (total <= capacity_) break;
    total -= std::min(total, size_of_tree(path_of(name)));
    remove(name);
  }
}

}  // namespace lutra::coreml
