#include "compiler/tflite/sparse.h"

#include <numeric>

namespace lutra::compiler::tflite {

namespace {

using Numbers = std::vector<int64_t>;

Numbers read_positions(fb::Positions type, const void* table) {
  const auto read = [&]<class Table>(const Table* own) {
    const std::vector numbers = numbers_of(own->values());
    return Numbers(numbers.begin(), numbers.end());
  };
  if (table == nullptr) return {};
  if (type == fb::Positions::Words) return read(static_cast<const fb::Words*>(table));
  if (type == fb::Positions::Shorts) return read(static_cast<const fb::Shorts*>(table));
  return type == fb::Positions::Bytes ? read(static_cast<const fb::Bytes*>(table)) : Numbers();
}

/// One axis of the tensor, counted in blocks, or one axis of a block.
struct Axis {
  int64_t size;
  /// In elements of the dense tensor.
  int64_t step;
};

/// The tensor's axes, and then the block's.
std::vector<Axis> find_axes(const fb::Sparsity& sparsity, const Shape& shape,
                            const Numbers& order) {
  std::vector<Axis> axes(shape.rank());
  int64_t step = 1;
  for (int axis = shape.rank() - 1; axis >= 0; step *= shape[axis--])
    axes[axis] = {shape[axis], step};
  const Numbers blocked = integers_of(sparsity.blocked_axes());
  Numbers all(axes.size() + blocked.size());
  std::iota(all.begin(), all.end(), 0);
  if (std::ssize(blocked) > shape.rank() || !std::ranges::is_permutation(order, all) ||
      length_of(sparsity.levels()) != std::ssize(order)) {
    refuse("its sparse levels do not match its axes");
  }
  for (const int64_t axis : blocked) {
    or_refuse(expect_between("a blocked axis", axis, 0, shape.rank() - 1));
    const auto level = std::ranges::find(order, std::ssize(axes)) - order.begin();
    const int64_t side = sparsity.levels()->Get(level)->size();
    if (side < 1 || axes[axis].size % side != 0)
      refuse("blocks of ", side, " do not divide an axis of ", axes[axis].size);
    axes.push_back({side, axes[axis].step});
    axes[axis] = {axes[axis].size / side, axes[axis].step * side};
  }
  return axes;
}

/// Extends each dense position of the levels so far by one more level.
Numbers descend(const Numbers& positions, const fb::SparseLevel& level, Axis axis) {
  Numbers deeper;
  if (!level.is_compressed()) {
    for (const int64_t position : positions) {
      for (int64_t index = 0; index < axis.size; ++index)
        deeper.push_back(position + index * axis.step);
    }
    return deeper;
  }
  const Numbers starts = read_positions(level.run_starts_type(), level.run_starts());
  const Numbers indices = read_positions(level.indices_type(), level.indices());
  if (starts.size() != positions.size() + 1 || starts[0] != 0 || !std::ranges::is_sorted(starts) ||
      starts.back() > std::ssize(indices)) {
    refuse("the runs of its sparse indices are out of place");
  }
  for (size_t run = 0; run < positions.size(); ++run) {
    or_refuse(expect_between("a run's length", starts[run + 1] - starts[run], 0, axis.size));
    for (int64_t at = starts[run]; at < starts[run + 1]; ++at) {
      or_refuse(expect_between("a sparse index", indices[at], 0, axis.size - 1));
      deeper.push_back(positions[run] + indices[at] * axis.step);
    }
  }
  return deeper;
}

}  // namespace

std::vector<std::byte> densify(const fb::Sparsity& sparsity, const Shape& shape,
                               size_t element_bytes, std::span<const std::byte> values) {
  // No small file may unfold into a huge one.
  constexpr int64_t kMostGrowth = 256;
  const auto stored = static_cast<int64_t>(values.size() / element_bytes);
  or_refuse(expect_between("the number of its elements, for so few that are stored,",
                           shape.element_count(), 1, kMostGrowth * (stored + 1024)));
  const Numbers order = integers_of(sparsity.order());
  const std::vector<Axis> axes = find_axes(sparsity, shape, order);
  Numbers positions{0};
  for (size_t level = 0; level < order.size(); ++level)
    positions = descend(positions, *sparsity.levels()->Get(level), axes[order[level]]);
  if (std::ssize(positions) > stored)
    refuse("it holds ", stored, " elements, and its sparse indices need ", positions.size());

  std::vector<std::byte> dense(shape.element_count() * element_bytes);
  for (size_t at = 0; at < positions.size(); ++at)
    std::ranges::copy(values.subspan(at * element_bytes, element_bytes),
                      &dense[positions[at] * element_bytes]);
  return dense;
}

}  // namespace lutra::compiler::tflite
