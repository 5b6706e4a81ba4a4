// What a plan is made of.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lutra/executor.h"
#include "runtime/kernel/kernel.h"
#include "runtime/program/region.h"

namespace lutra {

/// The memory that a new plan may take.
struct MemoryAllowance {
  size_t budget = SIZE_MAX;
  /// The part of the budget that other plans hold.
  size_t taken = 0;
  /// Whether the plan's outputs are the app's, which the budget leaves out.
  bool excuses_outputs = false;
  /// The app's own memory, if it lends any.
  std::optional<std::span<std::byte>> arena{};
};

using Profile = std::vector<StepTime>;

struct StepTraits {
  /// The name that a profile shows.
  std::string_view name;
  /// As `KernelTraits::strided`.
  bool strided = false;
  /// The output may take the memory of one of the first so many inputs.
  size_t overwritable_inputs = 0;
  /// False if the step runs on threads or a device of its own, while the workers sleep.
  bool uses_workers = true;
  /// False if an image that lies in a buffer must be mapped for the step.
  bool takes_buffers = false;
};

/// A kernel, a tile loop or a backend's region. Its calls have a view for each of the region's
/// inputs and outputs.
class Step {
 public:
  Step(Region covered, const StepTraits& own_traits)
      : region(std::move(covered)), traits(own_traits) {}
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  /// As `Kernel::scratch_bytes`. A planner also asks this of steps that it then drops.
  virtual size_t scratch_bytes(const KernelCall& /*call*/) const { return 0; }
  /// Gets ready for these shapes, once the plan is final. `allowance` is what the plan leaves.
  virtual Status prepare(Operands /*inputs*/, const MemoryAllowance& /*allowance*/) { return {}; }
  /// An error names its node. A step that can time its parts appends them to `profile`, if any.
  virtual Status run(const KernelCall& call, Profile* profile) = 0;

  /// Waits for any work that `run` left queued.
  virtual Status wait() { return {}; }
  /// Frees what the step holds outside the plan's arena.
  virtual void release_memory() {}
  /// Changes a node's placement, if the step does not run it on the CPU.
  virtual void describe(NodePlacement& /*placement*/) const {}

  const Region region;
  StepTraits traits;
  /// The operator of a KernelStep. It is null for any other step.
  const Op* op = nullptr;
  /// Whether it reads only constants, sizes and the results of other such steps.
  bool is_invariant = false;
  /// An estimate in multiply-adds, for showing progress.
  double work = 1;
};

/// Steps are listed in running order.
using Steps = std::vector<std::shared_ptr<Step>>;

/// A step's line in a profile, without its time.
StepTime describe_step(const Region& region, std::string_view kernel, const Shape& output);

}  // namespace lutra
