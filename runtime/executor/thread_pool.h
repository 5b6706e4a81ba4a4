// Parallel loops for kernels.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "lutra/status.h"
#include "runtime/core/buffer.h"

struct pthreadpool;

namespace lutra {

/// Runs tasks with denormals flushed to zero, since some CPUs take a hundred times longer over
/// them. Each thread's floating-point mode is put back afterwards.
class ThreadPool {
 public:
  static constexpr int kMaxThreads = 256;

  /// Runs everything on the calling thread.
  ThreadPool() : shares_(1) {}
  static Result<ThreadPool> create(int threads);

  int size() const { return static_cast<int>(shares_.size()); }

  /// Calls `body(task, worker)` for each task below `count`. `worker` is below `size()`, and
  /// no two calls that overlap share one, so it can index per-thread scratch.
  template <class Body>
  void parallel_for(int64_t count, const Body& body) {
    dispatch(count, &body, [](const void* erased, int64_t task, int worker) {
      (*static_cast<const Body*>(erased))(task, worker);
    });
  }

  /// Lets the workers sleep at once, rather than spin in wait for another loop.
  void rest();

 private:
  using Invoke = void (*)(const void* body, int64_t task, int worker);

  /// One worker's consecutive tasks. Keeping to the same part of an image from layer to layer
  /// keeps it in that core's cache.
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next{0};
    int64_t end = 0;
  };
  struct Destroy {
    void operator()(pthreadpool* pool) const;
  };

  void dispatch(int64_t count, const void* body, Invoke invoke);

  std::unique_ptr<pthreadpool, Destroy> pool_;
  std::vector<Share> shares_;
};

}  // namespace lutra
