// The form of fused per-pixel work: a list of instructions over short lines, which stay in the
// first-level cache. Each channel of each value is a *plane* with a line of its own. So every
// vector is full, and to slice, join or transpose channels takes no work at all.
#pragma once

#include <memory>
#include <vector>

#include "runtime/kernel/kernel.h"

namespace lutra::kernels {

/// A *pass* runs all the instructions on this many pixels at most: one row of a strip, or a few.
inline constexpr int64_t kPassPixels = 512;

struct Pass {
  const KernelCall& call;
  Window window;
  /// False if the last pass had the same columns, and earlier rows.
  bool starts_strip;
  /// The worker's memory.
  std::byte* memory;
  /// A pool with no workers, for the kernels that an instruction calls.
  ThreadPool& this_thread;

  int64_t count() const { return window.rows.size() * window.cols.size(); }
};

/// Where a value's rows and columns lie among its axes. It repeats along one that is kNoAxis.
struct PixelAxes {
  int rows = kNoAxis;
  int cols = kNoAxis;

  bool has_both() const { return rows != kNoAxis && cols == rows + 1; }
  bool has_none() const { return rows == kNoAxis && cols == kNoAxis; }
  /// The shape with one row and one column, whose elements are the planes in order.
  Shape of_planes(Shape shape) const;
  /// The elements of a value of this shape in a window, if each plane is a dense line of its own.
  Layout in_lines(const Shape& shape, const Window& window, int64_t plane_step) const;
  /// The part of a whole value that lies in a window.
  Layout cropped(const Layout& whole, const Window& window) const;
  friend auto operator<=>(const PixelAxes&, const PixelAxes&) = default;
};

class Instruction;
struct PlaneStep;

struct Plane {
  const Instruction* maker;
  int64_t index;
};

using Planes = std::vector<Plane>;

class Instruction {
 public:
  Instruction(DType type, int64_t count, Planes sources = {})
      : dtype(type), planes(count), reads(std::move(sources)) {}
  Instruction(const Instruction&) = delete;
  Instruction& operator=(const Instruction&) = delete;
  virtual ~Instruction() = default;

  virtual Status run(const Pass& pass) const = 0;
  /// Once the lines are placed, an instruction may add itself to the open `run` of arithmetic, and
  /// then gives true and is not run. Otherwise it starts a new run, or ends the last.
  virtual bool join(std::vector<PlaneStep>*& run) {
    run = nullptr;
    return false;
  }

  /// In elements. The gap keeps planes in different sets of the cache.
  int64_t plane_step() const {
    return is_uniform ? 1 : kPassPixels + static_cast<int64_t>(kAlignment) / element_size(dtype);
  }
  size_t bytes() const { return aligned_size(byte_size(dtype, {planes, plane_step()})); }
  std::byte* line(const Pass& pass, int64_t plane = 0) const {
    return pass.memory + offset + plane * plane_bytes;
  }

  DType dtype;
  int64_t planes;
  Planes reads;
  /// Whether each plane is one number for all pixels, and so has a line of one element.
  bool is_uniform = false;
  /// Whether its one line may be that of a plane that it reads.
  bool works_in_place = false;
  /// Whether it only multiplies the two whole lines that it reads, which a sum can do for itself.
  bool is_product = false;
  /// Memory of its own, which lasts from pass to pass.
  size_t state_bytes = 0;
  // The kernel sets these places in a worker's memory.
  size_t offset = 0;
  size_t plane_bytes = 0;
  size_t state_offset = 0;
};

using InstructionPointer = std::unique_ptr<Instruction>;

inline std::byte* line_of(const Plane& plane, const Pass& pass) {
  return plane.maker->line(pass, plane.index);
}

}  // namespace lutra::kernels
