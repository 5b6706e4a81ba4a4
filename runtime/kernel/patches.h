// Cuts a loop over several strided tensors of one shape into two-dimensional patches.
#pragma once

#include <array>
#include <initializer_list>

#include "runtime/kernel/kernel.h"

namespace lutra {

struct Patch {
  static constexpr int kMaxTensors = 4;
  /// The place of one tensor's part of the patch, in elements.
  struct Part {
    int64_t position;
    int64_t row_step;
    int64_t col_step;
  };

  int64_t rows;
  int64_t cols;
  std::array<Part, kMaxTensors> parts;
};

class Patches {
 public:
  /// Columns run along the last axis. If the first layout is contiguous along some other axis,
  /// rows run along that one, so that a patch of a transpose is compact on both sides.
  Patches(std::initializer_list<Layout> layouts);

  Patch operator[](int64_t index) const;

  template <class Body>
  void for_each(ThreadPool& threads, const Body& body) const {
    threads.parallel_for(count_, [&](int64_t index, int /*worker*/) { body((*this)[index]); });
  }

 private:
  struct Axis {
    int64_t size = 1;
    std::array<int64_t, Patch::kMaxTensors> steps{};
    /// How much of the axis one patch covers, and how many patches that makes.
    int64_t span = 1;
    int64_t pieces = 1;
  };

  /// The axes are innermost first: columns, rows, and then the rest.
  std::array<Axis, Shape::kMaxRank> axes_{};
  int rank_ = 0;
  std::array<int64_t, Patch::kMaxTensors> offsets_{};
  int64_t count_ = 1;
};

}  // namespace lutra
