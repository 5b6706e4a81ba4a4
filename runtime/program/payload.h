// What an offline compiler made of a region. The portable nodes stay in the file beside it.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

namespace lutra {

/// Every node of the region points to it. Its inputs and outputs are in the order that
/// `Region::around` gives.
struct Payload {
  /// "coreml", "tosa", "vgf" or "ethos-u".
  std::string format;
  /// What it is for, such as "ethos-u55-128" or "ios16". Empty if it suits any.
  std::string target;
  size_t node_count = 0;
  /// Mapped from the program's file.
  std::span<const std::byte> bytes;
  /// For people: the producer's version, its estimates and so on.
  std::map<std::string, std::string> details;
};

}  // namespace lutra
