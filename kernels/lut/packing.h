// Putting tables and vertices into the form that the microkernels read.
#pragma once

#include "kernels/common/scratch.h"
#include "kernels/lut/microkernels.h"
#include "runtime/ops/lut.h"

namespace lutra::kernels {

/// The sizes of tables [B, C, D, D, D].
struct TableShape {
  explicit TableShape(const Shape& shape)
      : batch(shape[0]),
        channels(shape[1]),
        size(shape[2]),
        points(size * size * size),
        packed(ceil_div(channels, Lattice::kGroup) * points * Lattice::kEntry) {}

  int64_t batch;
  int64_t channels;
  int64_t size;
  int64_t points;
  /// The length of one packed table.
  int64_t packed;
};

/// Packs dense tables, one after another.
void pack_tables(const TableShape& shape, const float* tables, float* packed);

/// Packs a table that is constant, and gives an empty buffer for one that is not.
Result<Buffer> pack_if_constant(const Operand& table);

/// The lattices of one call. What was not packed ahead is packed into scratch.
class Lattices {
 public:
  /// `inputs` is the table, then any vertices, all dense. `constant` is from `pack_if_constant`.
  Lattices(std::span<const TensorView> inputs, const Buffer& constant,
           const ops::LutSampling& sampling, ScratchLayout& layout);

  const TableShape& shape() const { return shape_; }
  /// Call `pack` once while running, before any lattice is used.
  Status pack() const;
  Lattice operator[](int64_t image) const;

 private:
  std::span<const TensorView> inputs_;
  const float* constant_;
  ops::LutSampling sampling_;
  TableShape shape_;
  int tree_levels_;
  ScratchArray<float> entries_;
  ScratchArray<VertexTree> trees_;
};

}  // namespace lutra::kernels
