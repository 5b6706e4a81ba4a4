#include "tests/safety/faults.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the linker names them.
extern "C" {
extern const char __executable_start;
extern const char etext;
int __real_posix_memalign(void** memory, size_t alignment, size_t size);
void* __real_calloc(size_t count, size_t size);
void __real_free(void* memory);
int __real_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                          void* (*start)(void*), void* argument);
}

namespace {

std::atomic<bool> is_armed;
std::atomic<bool> lasts;
std::atomic<bool> spares_libraries;
std::atomic<int64_t> countdown;
std::atomic<int64_t> live;
std::atomic<int> threads_allowed{-1};

bool fails(const void* caller) {
  const bool is_library = caller < &__executable_start || caller >= &etext;
  if (!is_armed || (spares_libraries && is_library)) return false;
  const int64_t left = countdown--;
  return left == 0 || (left < 0 && lasts);
}

void* allocate(const void* caller, size_t size, size_t alignment = alignof(max_align_t)) {
  void* memory = nullptr;
  if (fails(caller) || __real_posix_memalign(&memory, alignment, size) != 0) return nullptr;
  ++live;
  return memory;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

}  // namespace

extern "C" {

int __wrap_posix_memalign(void** memory, size_t alignment, size_t size) {
  *memory = allocate(__builtin_return_address(0), size, alignment);
  return *memory != nullptr ? 0 : ENOMEM;
}

void* __wrap_calloc(size_t count, size_t size) {
  if (fails(__builtin_return_address(0))) return nullptr;
  ++live;
  return __real_calloc(count, size);
}

void __wrap_free(void* memory) {
  if (memory != nullptr) --live;
  __real_free(memory);
}

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                          void* (*start)(void*), void* argument) {
  if (threads_allowed == 0) return EAGAIN;
  if (threads_allowed > 0) --threads_allowed;
  return __real_pthread_create(thread, attributes, start, argument);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

void* operator new(size_t size) { return or_throw(allocate(__builtin_return_address(0), size)); }
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(__builtin_return_address(0), size);
}
void* operator new(size_t size, std::align_val_t alignment) {
  const auto bytes = std::max(static_cast<size_t>(alignment), sizeof(void*));
  return or_throw(allocate(__builtin_return_address(0), size, bytes));
}
void operator delete(void* memory) noexcept { __wrap_free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { __wrap_free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { __wrap_free(memory); }
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  __wrap_free(memory);
}

namespace lutra::test {

FailingAllocations::FailingAllocations(Fault fault) {
  countdown = fault.after;
  lasts = fault.lasts;
  spares_libraries = fault.spares_libraries;
  is_armed = true;
}

FailingAllocations::~FailingAllocations() { is_armed = false; }

bool FailingAllocations::has_struck() { return countdown < 0; }

int64_t live_allocations() { return live; }

void allow_threads(int count) { threads_allowed = count; }

}  // namespace lutra::test
