#include "kernels/lut/packing.h"

#include <bit>
#include <cmath>

namespace lutra::kernels {

namespace {

void plant_tree(const float* vertices, int64_t size, int levels, VertexTree& tree) {
  tree = {vertices[0], vertices[size - 1], {}};
  for (int level = 0; level < levels; ++level) {
    for (int64_t node = 0; node < int64_t{1} << level; ++node) {
      const int64_t vertex = (2 * node + 1) << (levels - level - 1);
      tree.nodes[(int64_t{1} << level) + node] = vertex < size - 1 ? vertices[vertex] : INFINITY;
    }
  }
}

}  // namespace

void pack_tables(const TableShape& shape, const float* tables, float* packed) {
  for (int64_t image = 0; image < shape.batch; ++image) {
    for (int64_t channel = 0; channel < shape.channels; channel += Lattice::kGroup) {
      // A group that is not full repeats the last channel.
      const auto plane = [&](int64_t lane) {
        return tables + (image * shape.channels + std::min(channel + lane, shape.channels - 1)) *
                            shape.points;
      };
      const float* planes[] = {plane(0), plane(1), plane(2)};
      for (int64_t point = 0; point < shape.points; ++point, packed += Lattice::kEntry) {
        for (int lane = 0; lane < Lattice::kGroup; ++lane) packed[lane] = planes[lane][point];
        packed[Lattice::kGroup] = 0;
      }
    }
  }
}

Result<Buffer> pack_if_constant(const Operand& table) {
  if (table.data == nullptr) return Buffer();
  const TableShape shape(table.shape);
  LUTRA_ASSIGN(Buffer packed, Buffer::allocate(shape.batch * shape.packed * sizeof(float)));
  pack_tables(shape, static_cast<const float*>(table.data), packed.data<float>());
  return packed;
}

Lattices::Lattices(std::span<const TensorView> inputs, const Buffer& constant,
                   const ops::LutSampling& sampling, ScratchLayout& layout)
    : inputs_(inputs),
      constant_(constant.data<float>()),
      sampling_(sampling),
      shape_(inputs[0].shape),
      tree_levels_(static_cast<int>(std::bit_width(static_cast<uint64_t>(shape_.size - 2)))) {
  if (constant_ == nullptr) entries_ = layout.shared<float>(shape_.batch * shape_.packed);
  if (inputs.size() > 1) trees_ = layout.shared<VertexTree>(3 * shape_.batch);
}

Status Lattices::pack() const {
  if (constant_ == nullptr) pack_tables(shape_, inputs_[0].data<float>(), entries_[0]);
  if (inputs_.size() == 1) return {};
  const float* vertices = inputs_[1].data<float>();
  LUTRA_TRY(ops::check_vertices(inputs_[1].shape, vertices));
  for (int64_t axis = 0; axis < 3 * shape_.batch; ++axis) {
    plant_tree(vertices + axis * shape_.size, shape_.size, tree_levels_, trees_[0][axis]);
  }
  return {};
}

Lattice Lattices::operator[](int64_t image) const {
  return {.entries = (constant_ != nullptr ? constant_ : entries_[0]) + image * shape_.packed,
          .size = static_cast<int32_t>(shape_.size),
          .channels = shape_.channels,
          .trees = inputs_.size() > 1 ? trees_[0] + 3 * image : nullptr,
          .tree_levels = tree_levels_,
          .clamp = sampling_.clamp,
          .tetrahedral = sampling_.interpolation == ops::LutInterpolation::kTetrahedral};
}

}  // namespace lutra::kernels
