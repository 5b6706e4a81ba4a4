// The geometry of a chain: its tiles, and what each of them needs from every step.
#pragma once

#include <array>
#include <vector>

#include "runtime/executor/chains.h"

namespace lutra {

/// One step of a chain, with its actual shapes.
struct Link {
  const Op* op;
  const Kernel* kernel;
  std::vector<Operand> operands;
  Operand output;
  Epilogue epilogue;
  size_t read_count;

  Window input_window(const Window& window) const {
    return op->input_window(operands, kernel->traits().widened(window, output.shape));
  }
};

/// By link: a window of its output.
using ChainWindows = std::array<Window, kMaxChainLength>;

/// What one tile takes.
struct ChainWork {
  /// What each link's buffer holds afterwards.
  ChainWindows held;
  /// The last rows of that, which are computed. The rest stay from the tile before.
  ChainWindows fresh;
};

/// Tiles go down strips of the chain's output, so that each can keep rows from the one above.
class ChainTiles {
 public:
  /// `links` must outlive this.
  ChainTiles(std::span<const Link> links, int threads);

  /// In one image.
  int64_t count() const { return down_ * ceil_div(shape()[kWidth], cols_); }
  ChainWork work_for(int64_t tile, const ChainWindows& held) const;

 private:
  const Shape& shape() const { return links_.back().output.shape; }

  std::span<const Link> links_;
  /// Tiles start on a multiple of this many rows.
  int64_t grain_ = 1;
  int64_t cols_ = 1;
  int64_t down_ = 1;
};

}  // namespace lutra
