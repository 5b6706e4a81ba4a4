// Decides who computes each node, and when. Done once per executor, before any shape is known.
#pragma once

#include <memory>
#include <vector>

#include "lutra/executor.h"
#include "runtime/executor/backend.h"
#include "runtime/program/program_data.h"

namespace lutra {

/// One CPU node, or a region: a backend's, or a chain of CPU steps.
struct Unit {
  Region region;
  const Kernel* kernel = nullptr;
  /// Set for a region. A single node's kernel belongs to the program.
  std::unique_ptr<Kernel> region_kernel{};

  /// The operator of a CPU node; null for a region.
  const Op* cpu_op() const { return region_kernel ? nullptr : &region.nodes[0]->op; }
};

struct Schedule {
  const Method* method = nullptr;
  /// By node: the kernel of shape arithmetic, which runs while preparing. Otherwise null.
  std::vector<const Kernel*> shape_kernels;
  /// By value: whether its elements decide a shape.
  std::vector<bool> decides_shape;
  /// Everything else, in running order.
  std::vector<Unit> units;
  /// By node.
  std::vector<NodePlacement> placement;
};

Result<Schedule> make_schedule(const ProgramData& program, const Method& method,
                               const ExecutorOptions& options);

}  // namespace lutra
