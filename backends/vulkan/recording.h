// A dispatch list's recorded commands.
#pragma once

#include "backends/vulkan/bindings.h"
#include "backends/vulkan/pipelines.h"
#include "backends/vulkan/submissions.h"
#include "runtime/platform/thread_pool.h"

namespace lutra::vulkan {

class Recording {
 public:
  Recording(const Device& device, Pipelines& pipelines, const Workspace& workspace,
            const DispatchList& list);
  /// Binds the list's memory, and records it.
  Status create(Weights& weights);

  /// An estimate in multiply-adds.
  double work() const;

  /// Waits for each submission in turn. Between them it shows `progress`, and stops if `threads`
  /// are cancelled. If there are `times`, it adds the GPU's milliseconds to that of each step.
  Status run(const ThreadPool& threads, const RunProgress& progress, std::span<double> times);
  /// Makes all the submissions, and waits for none. The caller must, before this object ends.
  Status queue();

 private:
  Status record_piece(const Commands& commands, const Submission::Piece& piece) const;
  /// With `queries`, there is a timestamp before the first step and after each.
  Result<std::vector<Commands>> record(VkQueryPool queries, VkCommandBufferUsageFlags usage) const;
  Status record_timed();
  Status read_times(std::span<double> times) const;

  const Device& device_;
  Pipelines& pipelines_;
  const DispatchList& list_;
  Bindings bindings_;
  std::vector<Submission> submissions_;
  /// The commands of each submission.
  std::vector<Commands> commands_;
  // Timestamps slow a phone's GPU, and so may commands that can be queued twice. So each have
  // commands of their own.
  Owned<VkQueryPool> queries_;
  std::vector<Commands> timed_commands_;
  std::vector<Commands> queued_commands_;
};

}  // namespace lutra::vulkan
