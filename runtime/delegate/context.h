// What all the parts of one executor share.
#pragma once

#include <unistd.h>

#include "runtime/kernel/cpu_kernels.h"
#include "runtime/platform/background.h"

namespace lutra {

struct Context {
  Context(Program loaded, ExecutorOptions chosen, Isa isa, ThreadPool pool)
      : program(std::move(loaded)),
        options(std::move(chosen)),
        threads(std::move(pool)),
        kernels(ProgramData::of(program), options, isa) {
    threads.stop_when(is_cancelled);
  }

  /// Whether this process was forked from the one that made it.
  bool is_inherited() const { return process != getpid(); }

  const pid_t process = getpid();
  const Program program;
  const ExecutorOptions options;
  std::atomic<bool> is_cancelled{false};
  ThreadPool threads;
  CpuKernels kernels;
  Background background;
  /// The working memory that backends' regions hold: on a device, or to run on the CPU instead.
  size_t region_bytes = 0;
  /// The regions whose backends keep to the budget. Each may take an equal share of it.
  size_t budgeted_regions = 0;
};

/// One holder's part of `Context::region_bytes`.
class RegionBytes {
 public:
  explicit RegionBytes(Context& context) : context_(context) {}

  size_t get() const { return bytes_; }
  void set(size_t bytes) { context_.region_bytes += bytes - std::exchange(bytes_, bytes); }

 private:
  Context& context_;
  size_t bytes_ = 0;
};

}  // namespace lutra
