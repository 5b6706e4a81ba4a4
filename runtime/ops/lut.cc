#include "runtime/ops/lut.h"

#include <cmath>

namespace lutra::ops {

namespace {

Status check_batch(std::string_view role, const Operand& operand, int64_t batch) {
  if (may_equal(operand.shape[0], batch)) return {};
  return invalid(role, " has a batch of ", operand.shape[0], ", and the image has ", batch);
}

/// `lattice` is the table, then the vertices if there are any.
Status check_lattice(Operands lattice, int64_t batch) {
  const Shape& table = lattice[0].shape;
  LUTRA_TRY(expect_floats("table", lattice[0], 5));
  LUTRA_TRY(check_batch("table", lattice[0], batch));
  const int64_t size = std::max({table[2], table[3], table[4]});
  for (const int64_t side : sub_dims(table, 2, 5)) {
    if (!may_equal(side, size)) return invalid("table ", table, " is not a cube");
  }
  if (is_known(size)) LUTRA_TRY(expect_between("the table's size", size, kMinLutSize, kMaxLutSize));
  if (is_known(table[1])) LUTRA_TRY(expect_between("the table's channels", table[1], 1, kMaxStep));
  if (lattice.size() == 1) return {};

  const Operand& vertices = lattice[1];
  LUTRA_TRY(expect_floats("vertices", vertices, 3));
  LUTRA_TRY(check_batch("vertices", vertices, batch));
  if (!may_equal(vertices.shape[1], 3) || !may_equal(vertices.shape[2], size)) {
    return invalid("vertices has shape ", vertices.shape, ", expected ", Shape{batch, 3, size});
  }
  if (vertices.data == nullptr) return {};
  return check_vertices(vertices.shape, static_cast<const float*>(vertices.data));
}

Status check_gradient(Operands inputs) {
  LUTRA_ASSIGN(const Operand output, Lut3d::infer(inputs.subspan(1)));
  LUTRA_TRY(expect_floats("gradient", inputs[0], 4));
  if (may_equal(inputs[0].shape, output.shape)) return {};
  return invalid("gradient has shape ", inputs[0].shape, ", expected ", output.shape);
}

}  // namespace

Result<Operand> Lut3d::infer(Operands inputs) {
  const Shape& image = inputs[0].shape;
  LUTRA_TRY(expect_floats("image", inputs[0], 4));
  if (!may_equal(image[1], 3)) return invalid("image has ", image[1], " channels, expected 3");
  LUTRA_TRY(check_lattice(inputs.subspan(1), image[0]));
  return Operand{DType::kFloat32, {image[0], inputs[1].shape[1], image[2], image[3]}};
}

Result<std::array<Operand, 2>> Lut3dBackward::infer(Operands inputs) {
  LUTRA_TRY(check_gradient(inputs));
  return std::array{inputs[1], inputs[2]};
}

Result<std::array<Operand, 3>> AdaptiveLut3dBackward::infer(Operands inputs) {
  LUTRA_TRY(check_gradient(inputs));
  return std::array{inputs[1], inputs[2], inputs[3]};
}

Result<Operand> GradeImage::infer(Operands inputs) const {
  LUTRA_TRY(expect_dtype("input", inputs[0], kImageOnly));
  LUTRA_TRY(expect_floats("levels", inputs[1], 2));
  const Shape& levels = inputs[1].shape;
  if (levels[0] != 3 || levels[1] < kLevels || levels[1] > kMostLevels) {
    return invalid("levels has shape ", levels, ", expected 3 rows of ", kLevels, " to ",
                   kMostLevels);
  }
  if (!std::isfinite(most - least) || least > 0 || most < 1) {
    return invalid("the levels run from ", least, " to ", most, ", and must span 0 to 1");
  }
  LUTRA_TRY(check_lattice(inputs.subspan(2), 1));
  const int64_t channels = inputs[2].shape[1];
  if (!may_equal(channels, 3)) return invalid("table has ", channels, " channels, expected 3");
  return inputs[0];
}

GradeFrames::GradeFrames(const GradeImage& grade, const Image& given_source,
                         const Image& given_target)
    : source(given_source),
      target(given_target),
      space(grade.space.for_image(source)),
      target_space(target.format == PixelFormat::kAlpha ? space : target.color_space),
      clamps_source(!grade.extends && grade.space.clamps(source)),
      clamps_result(!grade.extends && grade.space.clamps(target)),
      restores(grade.extends && source.color_space == target_space && space != target_space) {
  const bool shares_grid = share_chroma_grid(source, target);
  if (shares_grid) source.siting = target.siting = ChromaSiting::kNone;
  // Much of YUV lies outside RGB's cube, and an identity must leave that as it is.
  const bool keeps_yuv = grade.extends && shares_grid && is_deep(source.format) &&
                         is_deep(target.format) && source.color_space == target_space;
  clamps_target = !keeps_yuv && target.format != PixelFormat::kRgbaHalf;
}

float GradeImage::level(std::span<const float> levels, double color) const {
  const auto steps = static_cast<double>(levels.size() - 1);
  const double place = (color - least) / (double{most} - least) * steps;
  // A byte's own level stays as it is, whatever its neighbours hold.
  const double nearest = std::round(place);
  if (std::fabs(place - nearest) < 1e-9 && nearest >= 0 && nearest <= steps) {
    return levels[static_cast<size_t>(nearest)];
  }
  const auto index = static_cast<size_t>(place > 0 ? std::min(place, steps - 1) : 0);
  return static_cast<float>(std::lerp(double{levels[index]}, double{levels[index + 1]},
                                      place - static_cast<double>(index)));
}

Status check_vertices(const Shape& shape, const float* vertices) {
  constexpr std::string_view kAxes[] = {"red", "green", "blue"};
  const int64_t size = shape[2];
  for (int64_t at = 0; at < shape.element_count(); ++at) {
    const float vertex = vertices[at];
    const bool falls = at % size > 0 && vertex < vertices[at - 1];
    if (std::isfinite(vertex) && !falls) continue;
    const std::string which =
        join_text(kAxes[at / size % 3], " vertex ", at % size, " of image ", at / size / 3);
    if (!falls) return invalid(which, " is ", vertex);
    return invalid("vertices must not fall, but ", which, " is ", vertex, " after ",
                   vertices[at - 1]);
  }
  return {};
}

LutCell LutCell::find(float value, int64_t size, const float* vertices, bool clamp) {
  LutCell cell;
  if (vertices == nullptr) {
    // The cell comes from a float32 product, as PyTorch's does. Gradients jump between cells.
    const auto cells = static_cast<float>(size - 1);
    cell.index = value > 0 ? static_cast<int64_t>(std::min(value * cells, cells - 1)) : 0;
    cell.width = 1 / double{cells};
    cell.fraction = double{value} * cells - static_cast<double>(cell.index);
  } else {
    cell.index = std::lower_bound(vertices + 1, vertices + size - 1, value) - (vertices + 1);
    cell.width = double{vertices[cell.index + 1]} - vertices[cell.index] + kLutCellSlack;
    cell.fraction = (double{value} - vertices[cell.index]) / cell.width;
  }
  if (clamp && !std::isnan(value)) cell.fraction = std::clamp(cell.fraction, 0.0, 1.0);
  return cell;
}

}  // namespace lutra::ops
