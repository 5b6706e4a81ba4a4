// Lookup tables, and their gradients.
#include "kernels/reference/colors.h"
#include "kernels/reference/reference.h"
#include "runtime/ops/lut.h"

namespace lutra::kernels::reference {

namespace {

constexpr int kAxes = 3;
/// Bit 0 of a corner's number steps along red, bit 1 along green and bit 2 along blue.
constexpr int kCorners = 8;

/// The cell of one table that holds one colour. `lattice` is the table, then any vertices.
class LatticeCell {
 public:
  LatticeCell(std::span<const TensorView> lattice, int64_t image,
              const std::array<float, kAxes>& colour, bool clamp)
      : table_(lattice[0]), image_(image) {
    for (int axis = 0; axis < kAxes; ++axis) {
      const float* vertices =
          lattice.size() > 1 ? &lattice[1].at<float>({image, axis, 0}) : nullptr;
      axes_[axis] = ops::LutCell::find(colour[axis], table_.shape[2], vertices, clamp);
    }
  }

  const ops::LutCell& along(int axis) const { return axes_[axis]; }

  Dims index(int64_t channel, int corner) const {
    const auto at = [&](int axis) { return axes_[axis].index + ((corner >> axis) & 1); };
    return {image_, channel, at(2), at(1), at(0)};
  }
  double entry(int64_t channel, int corner) const {
    return table_.at<float>(index(channel, corner));
  }

  /// A corner's trilinear weight or, given an axis, its derivative by that axis's fraction.
  double weight(int corner, int derived_axis = -1) const {
    double product = 1;
    for (int axis = 0; axis < kAxes; ++axis) {
      const bool high = ((corner >> axis) & 1) != 0;
      const double t = axes_[axis].fraction;
      if (axis == derived_axis) {
        product *= high ? 1 : -1;
      } else {
        product *= high ? t : 1 - t;
      }
    }
    return product;
  }

  double trilinear(int64_t channel, int derived_axis = -1) const {
    double sum = 0;
    for (int corner = 0; corner < kCorners; ++corner) {
      sum += weight(corner, derived_axis) * entry(channel, corner);
    }
    return sum;
  }

  /// Walks from the first corner to the last along three edges, the largest fraction first.
  double tetrahedral(int64_t channel) const {
    double sum = entry(channel, 0);
    for (int corner = 0; corner != kCorners - 1;) {
      int next = -1;
      for (int axis = 0; axis < kAxes; ++axis) {
        if (((corner >> axis) & 1) != 0) continue;
        if (next < 0 || axes_[axis].fraction > axes_[next].fraction) next = axis;
      }
      sum += axes_[next].fraction * (entry(channel, corner | 1 << next) - entry(channel, corner));
      corner |= 1 << next;
    }
    return sum;
  }

  double sample(ops::LutInterpolation interpolation, int64_t channel) const {
    return interpolation == ops::LutInterpolation::kTetrahedral ? tetrahedral(channel)
                                                                : trilinear(channel);
  }

 private:
  const TensorView& table_;
  int64_t image_;
  std::array<ops::LutCell, kAxes> axes_{};
};

Status check_lattice(std::span<const TensorView> lattice) {
  return lattice.size() > 1 ? ops::check_vertices(lattice[1].shape, lattice[1].data<float>())
                            : Status();
}

/// `inputs` is the image, then the lattice. Calls `body(cell, at)`, where `at(channel)` is the
/// pixel's index.
template <class Body>
void for_each_pixel(std::span<const TensorView> inputs, bool clamp, const Body& body) {
  const TensorView& image = inputs[0];
  Box(image.shape).with(1, {0, 1}).for_each([&](const Dims& index) {
    const auto at = [&](int64_t channel) { return Dims{index[0], channel, index[2], index[3]}; };
    const std::array colour{image.at<float>(at(0)), image.at<float>(at(1)), image.at<float>(at(2))};
    body(LatticeCell(inputs.subspan(1), index[0], colour, clamp), at);
  });
}

template <class LutOp>
Status look_up(const LutOp& sampling, const KernelCall& call) {
  const TensorView& output = call.outputs[0];
  LUTRA_TRY(check_lattice(call.inputs.subspan(1)));
  for_each_pixel(call.inputs, sampling.clamp, [&](const LatticeCell& cell, const auto& at) {
    for (int64_t channel = 0; channel < output.shape[1]; ++channel) {
      output.at<float>(at(channel)) =
          static_cast<float>(cell.sample(sampling.interpolation, channel));
    }
  });
  return {};
}

Color look_up_color(const ops::GradeImage& grade, const KernelCall& call, Color color) {
  const auto count = static_cast<size_t>(call.inputs[1].shape[1]);
  const auto level = [&](int axis) {
    return grade.level({&call.inputs[1].at<float>({axis, 0}), count}, color[axis]);
  };
  const LatticeCell cell(call.inputs.subspan(2), 0, {level(0), level(1), level(2)}, grade.clamp);
  for (int c = 0; c < 3; ++c) color[c] = cell.sample(grade.interpolation, c);
  return color;
}

Color look_up_extended(const ops::GradeImage& grade, const KernelCall& call, const Color& color) {
  Color edge = color;
  double reach = 1;
  for (int c = 0; c < 3; ++c) {
    edge[c] = std::clamp<double>(color[c], grade.least, grade.most);
    reach = std::max(reach, 2 * std::fabs(color[c] - edge[c]) / (grade.most - grade.least));
  }
  Color inside = edge;
  for (int c = 0; c < 3; ++c) inside[c] -= (color[c] - edge[c]) / reach;
  Color result = look_up_color(grade, call, edge);
  if (edge == color) return result;
  const Color within = look_up_color(grade, call, inside);
  for (int c = 0; c < 3; ++c) result[c] += reach * (result[c] - within[c]);
  return result;
}

Status grade_image(const ops::GradeImage& grade, const KernelCall& call) {
  LUTRA_TRY(check_lattice(call.inputs.subspan(2)));
  const ops::GradeFrames frames(grade, call.inputs[0].image(), call.outputs[0].image());
  draw(frames.target, [&](Position at) {
    Color original = straighten(frames.source, read_color(frames.source, at));
    if (!grade.keep_alpha) original[3] = 1;
    Color before = convert_color(original, frames.source.color_space, frames.space);
    if (frames.clamps_source) before = clamp_color(before);
    Color after =
        grade.extends ? look_up_extended(grade, call, before) : look_up_color(grade, call, before);
    const auto has_moved = [&](int c) { return std::fabs(after[c] - before[c]) >= kUnmoved; };
    if (frames.restores && !has_moved(0) && !has_moved(1) && !has_moved(2)) {
      after = original;
    } else {
      after = convert_color(frames.clamps_result ? clamp_color(after) : after, frames.space,
                            frames.target_space);
    }
    return frames.clamps_target ? clamp_color(after) : after;
  });
  return {};
}

/// The table's gradient, then the vertices', as doubles.
size_t sums_scratch(const Op& /*op*/, const KernelCall& call) {
  size_t count = 0;
  for (const TensorView& output : call.outputs.subspan(1)) count += output.shape.element_count();
  return count * sizeof(double);
}

Status backward(const Op& op, const KernelCall& call) {
  LUTRA_TRY(check_lattice(call.inputs.subspan(2)));
  const TensorView& gradient = call.inputs[0];
  const Layout table = Layout::dense(call.inputs[2].shape);
  auto* sums = reinterpret_cast<double*>(call.scratch);
  double* vertex_sums = sums + table.shape.element_count();
  std::fill_n(sums, sums_scratch(op, call) / sizeof(double), 0.0);

  for_each_pixel(call.inputs.subspan(1), false, [&](const LatticeCell& cell, const auto& at) {
    std::array<double, kAxes> slopes{};
    for (int64_t channel = 0; channel < gradient.shape[1]; ++channel) {
      const double g = gradient.at<float>(at(channel));
      for (int corner = 0; corner < kCorners; ++corner) {
        sums[table.position(cell.index(channel, corner))] += g * cell.weight(corner);
      }
      for (int axis = 0; axis < kAxes; ++axis) slopes[axis] += g * cell.trilinear(channel, axis);
    }
    for (int axis = 0; axis < kAxes; ++axis) {
      const auto [index, width, fraction] = cell.along(axis);
      const double slope = slopes[axis] / width;
      call.outputs[0].at<float>(at(axis)) = static_cast<float>(slope);
      if (call.outputs.size() < 3) continue;
      double* vertex = vertex_sums + (at(0)[0] * kAxes + axis) * table.shape[2] + index;
      vertex[0] -= slope * (1 - fraction);
      vertex[1] -= slope * fraction;
    }
  });
  for (const TensorView& output : call.outputs.subspan(1)) {
    const int64_t count = output.shape.element_count();
    std::transform(sums, sums + count, output.data<float>(),
                   [](double sum) { return static_cast<float>(sum); });
    sums += count;
  }
  return {};
}

}  // namespace

void add_lookups(KernelRegistry& registry) {
  using namespace ops;
  using enum Strides;
  add<look_up<Lut3d>, kDense>(registry);
  add<look_up<AdaptiveLut3d>, kDense>(registry);
  add<grade_image, kDense>(registry);
  add<backward, kDense, sums_scratch>(registry, kOpDef<Lut3dBackward>);
  add<backward, kDense, sums_scratch>(registry, kOpDef<AdaptiveLut3dBackward>);
}

}  // namespace lutra::kernels::reference
