// A plan with its memory and its commands, which runs round by round, or is queued whole.
#pragma once

#include <deque>

#include "backends/vulkan/recording.h"
#include "backends/vulkan/transfers.h"

namespace lutra::vulkan {

/// A flag that a shader raised.
struct Fault {
  int flag;
  const Status* meaning;
};

class PreparedRun {
 public:
  /// The method and the weights must outlive it.
  static Result<std::unique_ptr<PreparedRun>> create(const std::shared_ptr<const Gpu>& gpu,
                                                     const Method& method, Weights& weights,
                                                     RunPlan plan);
  PreparedRun(const std::shared_ptr<const Gpu>& gpu, const Method& method, RunPlan plan);

  size_t bytes() const { return workspace_.plan.bytes(); }

  /// Finds the call's pictures, and decides whether to queue it.
  Status start(const DelegateCall& call);
  /// Waits for the queued runs that stand in that call's way, and gives the first fault of theirs.
  Result<std::optional<Fault>> make_way();
  /// Runs the call that was started, and stops at a fault. It may leave the work queued.
  Result<std::optional<Fault>> run(const ThreadPool& threads, std::vector<StepTime>* profile);
  /// Waits for all queued runs, and gives the first fault of theirs.
  Result<std::optional<Fault>> wait();

  /// The least milliseconds that each step takes on inputs of zeros. The plan must be one round.
  Result<std::vector<double>> time_steps();

 private:
  /// What one run on the GPU needs for itself.
  struct Lane {
    FrameCopier before;
    FrameCopier after;
    bool is_queued = false;
  };

  void load_tables(size_t list);
  std::optional<Fault> find_fault(const DispatchList& list, size_t copy) const;
  Result<std::optional<Fault>> wait_for(size_t lane);
  Result<std::optional<Fault>> run_round(const Round& round, const ThreadPool& threads,
                                         const RunProgress& progress, std::span<double> times);
  Result<std::optional<Fault>> queue();
  Status submit_queued(const Round& round, Lane& lane);

  const Device& device_;
  Workspace workspace_;
  Transfers transfers_;
  /// There is a recording for each list.
  std::deque<Recording> recordings_;
  double work_ = 1;
  size_t loaded_list_ = SIZE_MAX;
  /// The first run is never queued, so that a shortcut that most frames defeat spoils none.
  bool has_run_ = false;
  bool queues_ = false;
  size_t next_lane_ = 0;
  std::array<Lane, RunPlan::kQueuedRuns> lanes_;
};

}  // namespace lutra::vulkan
