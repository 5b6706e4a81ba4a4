// A step, as a tile loop sees it: how a rectangle of its result follows from those of its inputs.
#pragma once

#include <vector>

#include "runtime/plan/kernel_step.h"

namespace lutra::tiling {

/// Rows or columns. A value's columns lie along the axis after its rows.
enum Direction : uint8_t { kDown, kAcross };

struct Read {
  ValueId value;
  /// The value's axis for each direction, or kNoAxis where every tile reads all of it.
  std::array<int, 2> axes{kNoAxis, kNoAxis};
};

struct TileStage {
  enum class Kind : uint8_t {
    kWhole,      // The step cannot be tiled.
    kWindow,     // A tile needs the operator's window of the first input.
    kPointwise,  // A tile needs the same positions of the inputs that are cut.
    kCopy,       // A tile copies the first input through the rule's maps.
    kJoin,       // A tile takes its share of each input, along the rule's `joined_axis`.
    kDraw,       // As kPointwise, into a frame.
    kNormalize,  // As kPointwise, with statistics as the last read.
    // The last two walk their input, and have a small result.
    kStatistics,
    kReduce,
  };

  // A new stage is kWhole, and cuts no read.
  TileStage(const std::shared_ptr<Step>& whole, Operands values);
  /// For a backend that computes the tiles itself. `nodes` and `abilities` must outlive the stage.
  TileStage(const Region& nodes, const KernelTraits* abilities, Operands values);

  /// Cuts the result, the first input and the residual into tiles whose rows lie along `rows`.
  void cut(Kind how, int rows);
  /// For kNormalize: gives the stage that finds its statistics, and makes this one read them. They
  /// are appended to `values`.
  TileStage split_off_statistics(std::vector<Operand>& values);

  const Node& node() const { return *region->nodes[0]; }
  /// The operands of the node, which leave out the residual.
  Operands inputs() const { return std::span(operands).first(node().inputs.size()); }
  bool has_residual() const { return region->inputs.size() > node().inputs.size(); }
  /// On the CPU, every kind but kWhole is a kernel's.
  const KernelStep& kernel_step() const { return static_cast<const KernelStep&>(*step); }
  const Kernel& kernel() const { return kernel_step().kernel; }
  bool accumulates() const { return kind >= Kind::kStatistics; }
  /// Whether the result can only be the last of a loop.
  bool is_sink() const { return accumulates() || kind == Kind::kDraw; }
  bool keeps_positions() const { return kind == Kind::kPointwise || kind == Kind::kNormalize; }
  int64_t size(Direction direction) const { return image.shape[axis + direction]; }
  int64_t output_tile() const { return traits->output_tile; }

  /// What `part` of the image needs of one read. It may be empty.
  Range needs(size_t read, Direction direction, Range part) const;
  /// For kJoin: where a read lies along the result's joined axis.
  Range share_of(size_t read) const;

  Kind kind = Kind::kWhole;
  /// A node and its epilogue, unless `traits` is null.
  const Region* region;
  const KernelTraits* traits;
  /// The step is null for a backend's stage.
  std::shared_ptr<Step> step;
  std::vector<Read> reads;
  /// The values of `reads`.
  std::vector<Operand> operands;
  /// The step's first result, or the statistics.
  ValueId result;
  /// The value that is cut into tiles, and the axis of its rows. It is the input of a stage that
  /// accumulates, and otherwise the result.
  Operand image;
  int axis = kNoAxis;
  /// Whether the kernel is given whole views and a window. Otherwise its views are cut to the tile.
  bool takes_window = false;
  /// For kReduce: the shape of the result.
  Shape reduced_shape{};
  /// Only the budget policy looks at operators' rules.
  TileRule rule{};
  /// An estimate, in multiply-adds.
  double work = 0;
};

}  // namespace lutra::tiling
