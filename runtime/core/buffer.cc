#include "runtime/core/buffer.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/core/error.h"

namespace lutra {

namespace {

uint64_t physical_bytes() {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? pages * sysconf(_SC_PAGESIZE) : UINT64_MAX;
}

}  // namespace

Result<Buffer> Buffer::allocate(uint64_t bytes, size_t alignment) {
  const bool huge = bytes >= kHugePage;
  // Android would promise any amount, and kill the app when it touches too much.
  if (huge && bytes > physical_bytes()) {
    return make_error(ErrorCode::kOutOfMemory, "cannot allocate ", bytes,
                      " bytes on a device that has ", physical_bytes());
  }
  void* memory = nullptr;
  if (bytes >= kTooManyBytes ||
      posix_memalign(&memory, huge ? kHugePage : alignment, std::max<size_t>(bytes, 1)) != 0) {
    return make_error(ErrorCode::kOutOfMemory, "cannot allocate ", bytes, " bytes");
  }
  Buffer buffer;
  buffer.bytes_.reset(static_cast<std::byte*>(memory));
  buffer.size_ = bytes;
  return buffer;
}

Result<Buffer> Buffer::allocate_zeroed(uint64_t bytes) {
  LUTRA_ASSIGN(Buffer buffer, allocate(bytes));
  std::memset(buffer.data(), 0, bytes);
  return buffer;
}

void Buffer::Free::operator()(std::byte* bytes) const { std::free(bytes); }

}  // namespace lutra
