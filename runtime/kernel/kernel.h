// The contract between the executor and the code that computes.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "runtime/core/tensor_view.h"
#include "runtime/ops/function.h"
#include "runtime/ops/operand.h"
#include "runtime/platform/thread_pool.h"

namespace lutra {

/// Work that follows a kernel's own, done while each result is still in a register:
/// add `residual`, then apply either `slopes` or `activation`.
struct Epilogue {
  /// The residual has the output's shape.
  const TensorView* residual = nullptr;
  /// PReLU slopes of the output's dtype, one for each position on the last axis.
  const void* slopes = nullptr;
  std::optional<UnaryFunction> activation{};
};

/// Enough work to repay the cost of a task, and little enough to stay in the first-level cache.
inline constexpr int64_t kElementsPerTask = 4096;

/// Statistics are summed in blocks of this many rows and columns, counted from the image's corner.
/// A window that is accumulated has whole blocks, so the sums do not depend on the windows.
inline constexpr int64_t kBlockRows = 4;
inline constexpr int64_t kBlockCols = 24;

/// A kernel that needs statistics of its whole input can work in phases, between which it keeps
/// them in its scratch. A norm then takes one image at a time, and its scratch starts as zeros.
enum class Phase : uint8_t {
  kAll,
  kAccumulate,  // Adds a window of the input. Windows go down strips, and those from left to right.
  kFinalize,    // Turns the sums into statistics. A reduction writes its output here.
  kApply,       // Computes a window of a norm. It only reads the scratch, so calls may overlap.
                // Fused per-pixel work, too, heeds its window only in this phase.
};

/// One call of a kernel. The operator's checks have passed for these shapes, and at least one
/// output has elements. A layer's weight may be `kCompressed`.
struct KernelCall {
  std::span<const TensorView> inputs;
  std::span<const TensorView> outputs;
  /// The inputs as the operator's rules take them. Those that decide shapes have data.
  Operands operands;
  /// For a tileable kernel, or an operator with a window rule and an output of rank 4: the part to
  /// compute. The kernel writes nothing else. With a rule, it reads only what `Op::input_window`
  /// gives for `widened` of it.
  Window window{};
  Epilogue epilogue{};
  ThreadPool* threads = nullptr;
  /// `scratch_bytes` bytes, 64-byte aligned, holding anything.
  std::byte* scratch = nullptr;
  Phase phase = Phase::kAll;
};

struct KernelTraits {
  std::string_view name;
  /// The kernel takes inputs and outputs with any positive strides, provided that the last is one.
  /// Otherwise all are dense.
  bool strided = false;
  bool has_epilogue = false;
  /// The kernel is strided, and about as efficient on a small window as on the whole image.
  bool tileable = false;
  /// The kernel heeds `KernelCall::phase`.
  bool has_statistics = false;
  /// The kernel computes squares of this many pixels a side, counted from the image's corner.
  int64_t output_tile = 1;

  /// The squares that a window of the output touches.
  Window widened(const Window& window, const Shape& output) const {
    const auto widen = [&](Range range, ImageAxis axis) {
      return Range{range.begin / output_tile * output_tile,
                   std::min(round_up(range.end, output_tile), output[axis])};
    };
    return {widen(window.rows, kHeight), widen(window.cols, kWidth)};
  }
};

/// Computes one node. A kernel is immutable, so that every executor of a program can share it and
/// its packed weights.
class Kernel {
 public:
  explicit Kernel(const KernelTraits& traits) : traits_(traits) {}
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  const KernelTraits& traits() const { return traits_; }

  /// Called while preparing: shapes, the window and `threads` are set, but addresses are not.
  /// What suffices for a window also suffices for any window inside it.
  virtual size_t scratch_bytes(const KernelCall& /*call*/) const { return 0; }

  /// Must not allocate, and must give the same bits for any number of threads.
  /// Fails only over data, such as an index that is out of range.
  virtual Status run(const KernelCall& call) const = 0;

 private:
  KernelTraits traits_;
};

}  // namespace lutra
