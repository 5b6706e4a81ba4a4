// Who computes each node of a method, and when. It is made once, before any shape is known.
#pragma once

#include <string>
#include <vector>

#include "runtime/kernel/cpu_kernels.h"
#include "runtime/plan/step.h"

namespace lutra {

/// The nodes that compute sizes, and so run while preparing.
struct ShapeArithmetic {
  /// By node: whether it is one of them.
  std::vector<bool> nodes;
  /// By value: whether its elements decide a shape.
  std::vector<bool> values;
};

ShapeArithmetic find_shape_arithmetic(const Method& method);

struct Schedule {
  /// A node for the CPU, or else a backend's step, which every plan shares.
  struct Unit {
    const Node* node = nullptr;
    std::shared_ptr<Step> step{};
  };

  /// Gives every node to the CPU. `whole` and `cpu` must outlive the schedule.
  Schedule(const Method& whole, CpuKernels& cpu, ShapeArithmetic sizes);

  /// The nodes of the CPU's units.
  std::vector<const Node*> cpu_nodes() const;
  /// Finds a missing kernel now, and packs the weights of each whose choice waits for no size.
  Status make_kernels() const;
  /// Chooses the kernels for these actual shapes, and fuses what it can.
  Result<Steps> make_steps(Operands values) const;
  /// Appends where each node runs now.
  void list_placement(std::vector<NodePlacement>& placement) const;

  const Method* method;
  CpuKernels* kernels;
  ShapeArithmetic arithmetic;
  /// All that is not shape arithmetic, in running order.
  std::vector<Unit> units;
  /// By node: why the backends that come before its own did not take it. Empty without backends.
  std::vector<std::string> reasons;
};

}  // namespace lutra
