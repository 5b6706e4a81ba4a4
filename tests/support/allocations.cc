#include "tests/support/allocations.h"

#include <atomic>
#include <cerrno>
#include <cstddef>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define LUTRA_ASAN
#include <sanitizer/allocator_interface.h>
#endif
#endif

namespace {
std::atomic<int64_t> allocation_count;
}

int64_t lutra::test::allocations_so_far() {
#ifdef LUTRA_ASAN
  [[maybe_unused]] static const int hooks = __sanitizer_install_malloc_and_free_hooks(
      [](const volatile void*, size_t) { ++allocation_count; }, [](const volatile void*) {});
#endif
  return allocation_count;
}

#ifndef LUTRA_ASAN
// These stand in front of glibc's allocator.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t nmemb, size_t size);
void* __libc_realloc(void* ptr, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

void* malloc(size_t size) {
  ++allocation_count;
  return __libc_malloc(size);
}

void* calloc(size_t nmemb, size_t size) {
  ++allocation_count;
  return __libc_calloc(nmemb, size);
}

void* realloc(void* ptr, size_t size) {
  ++allocation_count;
  return __libc_realloc(ptr, size);
}

void* aligned_alloc(size_t alignment, size_t size) {
  ++allocation_count;
  return __libc_memalign(alignment, size);
}

int posix_memalign(void** memptr, size_t alignment, size_t size) {
  *memptr = aligned_alloc(alignment, size);
  return *memptr == nullptr ? ENOMEM : 0;
}
}
// NOLINTEND(readability-identifier-naming)
#endif
