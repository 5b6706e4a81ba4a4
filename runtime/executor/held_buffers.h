// Holds the platform buffers among a run's images for as long as the run lasts.
#pragma once

#include "runtime/core/buffer_access.h"
#include "runtime/core/error.h"
#include "runtime/ops/selection.h"

namespace lutra {

/// Gives `run()`, unless a buffer cannot be held or let go. `user` tells executors apart.
template <class Run>
Status holding_buffers(const void* user, std::span<const Tensor> inputs,
                       std::span<const MutableImage> frames, const Run& run) {
  if constexpr (!kHasImages) return run();
  Status status;
  const auto for_each_buffer = [&](const auto& visit) {
    const auto keep_first_error = [&](ImageBuffer* buffer, bool is_drawn) {
      if (buffer == nullptr) return;
      Status own = no_throw([&] { return visit(*buffer, is_drawn); });
      if (status) status = std::move(own);
    };
    for (const Tensor& input : inputs) {
      if (input.dtype != DType::kImage || input.data == nullptr) continue;
      keep_first_error(static_cast<const Image*>(input.data)->buffer, false);
    }
    for (const MutableImage& frame : frames) keep_first_error(frame.buffer, true);
  };
  for_each_buffer([&](ImageBuffer& buffer, bool is_drawn) {
    return BufferAccess::begin_run(buffer, user, is_drawn);
  });
  if (status) status = no_throw(run);
  for_each_buffer([&](ImageBuffer& buffer, bool) { return BufferAccess::end_run(buffer, user); });
  return status;
}

}  // namespace lutra
