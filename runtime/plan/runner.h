// One stage of a method, with its current plan and the arena that the plan uses.
#pragma once

#include <optional>
#include <span>

#include "runtime/plan/mixed_schedule.h"
#include "runtime/plan/plan.h"

namespace lutra {

/// Makes a plan for these inputs. The plan may exceed the allowance, and then takes the least that
/// the planner could find.
using Planner = Result<Plan> (*)(const Schedule& schedule, std::span<const Tensor> inputs,
                                 ThreadPool& threads, const MemoryAllowance& allowance);

class Runner {
 public:
  Runner(Schedule schedule, Planner planner) : schedule_(std::move(schedule)), planner_(planner) {}

  /// The current plan, or null before the first.
  const Plan* plan() const { return plan_ ? &*plan_ : nullptr; }
  bool is_prepared_for(std::span<const Tensor> inputs) const {
    return plan_ && plan_->holds_for(inputs);
  }
  const Schedule& schedule() const { return schedule_; }
  MemoryUse memory_use() const { return plan_ ? plan_->memory_use() : MemoryUse{}; }
  /// The arena is empty if the plan uses the app's.
  std::span<const std::byte> own_arena() const { return {arena_.data(), arena_.size()}; }

  /// Chooses each node's precision, and then does as `Schedule::make_kernels`.
  Status make_kernels();
  /// The runner must not move afterwards.
  Status prepare(std::span<const Tensor> inputs, ThreadPool& threads, MemoryAllowance allowance);
  /// Points the plan at the inputs that it was prepared for.
  Status bind_inputs(std::span<const Tensor> inputs);
  Status bind_frames(std::span<const MutableImage> frames) { return plan_->bind_frames(frames); }
  /// Runs the plan. It gives false if halves overflowed: those nodes are then float32 from now on,
  /// and the caller must prepare, bind and run again.
  Result<bool> run(ThreadPool& threads, Profile* profile);
  /// Waits for what the backends' steps have left queued.
  Status wait() const;
  /// Frees the plan, the arena, and what the backends' steps hold.
  void release_memory();

 private:
  /// The schedule that plans are made from.
  Result<const Schedule*> schedule_in_precision();
  void keep_in_floats(const Step& overflowed);
  /// An arena that is larger by at most `spare` may be kept.
  Status reserve_arena(size_t bytes, size_t spare);

  Schedule schedule_;
  Planner planner_;
  /// By node: whether it may still be in half precision.
  std::vector<bool> may_halve_;
  std::unique_ptr<MixedSchedule> mixed_;
  /// The nodes after an overflow that go to float32 with it.
  size_t margin_ = 0;
  Buffer arena_;
  /// The start of the arena that the plan uses, which may be the app's.
  std::byte* bound_to_ = nullptr;
  std::optional<Plan> plan_;
};

}  // namespace lutra
