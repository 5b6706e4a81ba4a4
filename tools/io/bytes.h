// A file's content is text to the writers and decoders, and bytes to the compiler.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace lutra::tools {

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

/// The `count` bytes from `at` on, which must exist.
inline uint32_t read_big_endian(std::string_view bytes, size_t at, size_t count) {
  uint32_t number = 0;
  for (const unsigned char byte : bytes.substr(at, count)) number = number << 8 | byte;
  return number;
}

inline std::string big_endian(uint64_t number, int count) {
  std::string bytes;
  while (count-- > 0) bytes += static_cast<char>(number >> (8 * count));
  return bytes;
}

}  // namespace lutra::tools
