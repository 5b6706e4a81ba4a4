// Large, aligned allocations whose failure is an error rather than an abort.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "lutra/status.h"

namespace lutra {

/// A buffer at least as large as a huge page starts on one.
inline constexpr size_t kHugePage = size_t{2} << 20;

/// A cache line, and the widest vector. Packed weights, tensors and scratch start on one.
inline constexpr size_t kAlignment = 64;

constexpr size_t aligned_size(size_t bytes) {
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

/// No allocation is this large. Where size_t has 32 bits, sums of sizes stop here rather than wrap.
inline constexpr size_t kTooManyBytes = SIZE_MAX / 2 - kAlignment + 1;

constexpr size_t saturated_size(uint64_t bytes) {
  return static_cast<size_t>(std::min<uint64_t>(bytes, kTooManyBytes));
}

/// Owns uninitialised bytes.
class Buffer {
 public:
  Buffer() = default;
  static Result<Buffer> allocate(uint64_t bytes, size_t alignment = kAlignment);
  static Result<Buffer> allocate_zeroed(uint64_t bytes);

  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(bytes_.get());
  }
  size_t size() const { return bytes_ ? size_ : 0; }

 private:
  struct Free {
    void operator()(std::byte* bytes) const;
  };

  std::unique_ptr<std::byte, Free> bytes_;
  size_t size_ = 0;
};

}  // namespace lutra
