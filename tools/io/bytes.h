// A file's content is text to the writers and decoders, and bytes to the compiler.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace lutra::tools {

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

}  // namespace lutra::tools
