// A CVPixelBuffer with padded rows, which counts its references and its locks.
#pragma once

#include <CoreVideo/CoreVideo.h>

#include <atomic>
#include <map>
#include <vector>

namespace lutra::test {

struct FakePixelBuffer {
  struct Plane {
    size_t rows;
    size_t row_bytes;
    size_t stride = row_bytes + 12;
    std::vector<uint8_t> bytes = std::vector<uint8_t>(rows * stride, 0xEE);
  };

  FakePixelBuffer(OSType pixel_format, size_t columns, size_t rows);

  CVPixelBufferRef ref() { return reinterpret_cast<CVPixelBufferRef>(this); }
  uint8_t& at(size_t plane, size_t row, size_t byte) {
    return planes[plane].bytes[row * planes[plane].stride + byte];
  }

  OSType format;
  size_t width;
  size_t height;
  std::vector<Plane> planes;
  std::map<CFStringRef, CFStringRef> attachments;
  bool refuses_locks = false;
  std::atomic<int> references = 0;
  std::atomic<int> read_locks = 0;
  std::atomic<int> write_locks = 0;
  std::atomic<int> times_written = 0;

  /// Copies of attachments that are not released yet.
  static std::atomic<int>& copied_attachments();
};

}  // namespace lutra::test
