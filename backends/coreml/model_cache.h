// Compiled models on disk, each in a folder named for its package and the system's version.
//
// An entry appears and goes by one rename, so processes can share the cache with no lock. iOS kills
// a suspended app that holds one in a shared container.
#pragma once

#include <mutex>

#include "backends/coreml/framework.h"

namespace lutra::coreml {

struct CachedModel {
  /// The entry's name. This cache keeps the entry while a copy exists.
  std::shared_ptr<const std::string> lease;
  std::unique_ptr<CompiledModel> model;
};

class ModelCache {
 public:
  /// The framework must outlive it.
  ModelCache(Framework& framework, const CoreMlOptions& options);

  /// Compiles the package, unless it has a sound entry that loads. Any thread may call it.
  Result<CachedModel> load(const Package& package);

 private:
  std::string path_of(std::string_view name) const { return folder_ + "/" + std::string(name); }
  Result<std::unique_ptr<CompiledModel>> open_or_compile(const Package& package,
                                                         const std::string& name);
  Status add(const Package& package, const std::string& name);
  Status build(const Package& package, const std::string& staging) const;
  void remove(const std::string& name) const;
  void trim();

  Framework& framework_;
  std::string folder_;
  uint64_t capacity_;
  /// What the names of this system's entries end with.
  std::string suffix_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<const std::string>> leases_;
};

}  // namespace lutra::coreml
