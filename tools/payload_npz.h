// The .npz archive that Vela writes: a zip file of .npy files, with no compression.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace lutra::tools {

/// It refers to the file's bytes. A damaged file, or a missing array, is refused.
class NpzArchive {
 public:
  explicit NpzArchive(std::string_view file);

  /// An array's elements as they are stored, whatever their type.
  std::string_view bytes(std::string_view name) const;
  /// The elements of an int64 array.
  std::vector<int64_t> integers(std::string_view name) const;

 private:
  std::string_view member(std::string_view name) const;

  std::map<std::string_view, std::string_view> members_;
};

}  // namespace lutra::tools
