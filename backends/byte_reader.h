// Reads a payload without trusting the offsets in it.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "runtime/core/error.h"

namespace lutra {

using Bytes = std::span<const std::byte>;

/// A read outside the bytes gives zeros or nothing, and is remembered. So a parser reads on, and
/// asks once at its end.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : bytes_(bytes) {}

  bool has_strayed() const { return has_strayed_; }

  Bytes part(uint64_t offset, uint64_t size) {
    if (offset <= bytes_.size() && size <= bytes_.size() - offset) {
      return bytes_.subspan(offset, size);
    }
    has_strayed_ = true;
    return {};
  }

  template <class T>
  T read(uint64_t offset) {
    T value{};
    const Bytes source = part(offset, sizeof(T));
    if (!source.empty()) std::memcpy(static_cast<void*>(&value), source.data(), sizeof(T));
    return value;
  }

  template <class T>
  std::vector<T> read_list(uint64_t offset, uint32_t count) {
    const Bytes source = part(offset, uint64_t{count} * sizeof(T));
    std::vector<T> list(source.size() / sizeof(T));
    if (!list.empty()) std::memcpy(static_cast<void*>(list.data()), source.data(), source.size());
    return list;
  }

 private:
  Bytes bytes_;
  bool has_strayed_ = false;
};

inline bool is_aligned(const void* address, size_t alignment) {
  return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

template <class... Parts>
Status damaged_payload(const Parts&... parts) {
  return make_error(ErrorCode::kInvalidProgram, "its payload is damaged: ", parts...);
}

}  // namespace lutra
