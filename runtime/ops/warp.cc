#include "runtime/ops/warp.h"

namespace lutra::ops {

namespace {

Status expect_pixels(const Shape& image) {
  if (!contains(sub_dims(image, 1, image.rank() - 1), 0)) return {};
  return invalid("input ", image, " has no pixels to sample");
}

}  // namespace

Result<Operand> GridSample::infer(Operands inputs) const {
  if (filter == ResizeFilter::kLanczos) return unsupported("a grid has no Lanczos filter");
  const Shape& image = inputs[0].shape;
  const int rank = image.rank();
  LUTRA_TRY(expect_dtype("input", inputs[0], kFloatTypes));
  LUTRA_TRY(expect_between("the input's rank", rank, 4, 5));
  LUTRA_TRY(expect_pixels(image));
  LUTRA_TRY(expect_floats("grid", inputs[1], rank, float_type_of(inputs[0])));
  if (inputs.size() > 2) LUTRA_TRY(expect_vector("reach", inputs[2], kFloat32Only, 1));
  const Dims sides = sub_dims(inputs[1].shape, 1, rank - 1);
  LUTRA_TRY(expect_shape("grid", inputs[1], join_dims({{image[kBatch]}, sides, {rank - 2}})));
  return Operand{inputs[0].dtype, join_dims({{image[kBatch]}, sides, {image[rank - 1]}})};
}

Result<Operand> RoiAlign::infer(Operands inputs) const {
  LUTRA_TRY(expect_floats("input", inputs[0], 4));
  LUTRA_TRY(expect_pixels(inputs[0].shape));
  LUTRA_TRY(expect_floats("boxes", inputs[1], 2));
  const int64_t boxes = inputs[1].shape[0];
  LUTRA_TRY(expect_shape("boxes", inputs[1], {boxes, 4}));
  LUTRA_TRY(expect_vector("the boxes' images", inputs[2], kIndexTypes, boxes));
  LUTRA_TRY(expect_between("samples", samples, 0, kMaxSamples));
  for (const int64_t side : size) LUTRA_TRY(expect_between("an output size", side, 1, kMaxStep));
  return Operand{DType::kFloat32, {boxes, size[0], size[1], inputs[0].shape[kChannels]}};
}

TileRule GridSample::tile_rule(Operands inputs, const Shape& result) {
  const int last = result.rank() - 1;
  TileRule rule = TileRule::pointwise(result, {kBatch, last});
  rule.row_axis = last - 2;
  rule.input_sources = {filled_dims(result.rank(), kNoAxis), rule.sources};
  if (inputs.size() > 2 && inputs[2].data != nullptr && keeps_sides(inputs[0].shape, result)) {
    rule.input_sources[0] = rule.sources;
    rule.input_range = [reach = *static_cast<const float*>(inputs[2].data), result](
                           size_t input, int direction, Range part) {
      return input == 0 ? within_reach(reach, result[kHeight + direction], part) : part;
    };
  }
  return rule;
}

Range GridSample::within_reach(float reach, int64_t side, Range part) {
  // Conventions for the identity differ by a pixel, and a cubic filter reads two more.
  constexpr int64_t kMargin = 4;
  const float share = std::abs(reach) < 2 ? std::abs(reach) / 2 : 1;
  const int64_t pixels = static_cast<int64_t>(share * static_cast<float>(side)) + kMargin;
  return Range{part.begin - pixels, part.end + pixels}.clipped_to({0, side});
}

Status GridSample::out_of_reach() {
  return invalid("a position of the grid is NaN or beyond its reach, so it cannot run in tiles");
}

Result<Operand> SampleImage::infer(Operands inputs) const {
  LUTRA_ASSIGN(Operand pixels, decoding.infer(inputs[0]));
  LUTRA_TRY(expect_rank("grid", inputs[1], 4));
  if (inputs.size() > 2) LUTRA_TRY(expect_vector("region", inputs[2], kFloat32Only, 5));
  pixels.shape[kBatch] = inputs[1].shape[kBatch];
  return GridSample::infer(std::array{pixels, inputs[1]});
}

Transform SampleImage::to_picture(const Region& region, Pair sides) {
  const auto [x, y, width, height, angle] = region;
  const Transform turn{
      {std::cos(angle), std::sin(angle)}, {-std::sin(angle), std::cos(angle)}, {x, y}};
  const Transform centred{{width / static_cast<float>(sides[1]), 0},
                          {0, height / static_cast<float>(sides[0])},
                          {-width / 2, -height / 2}};
  return centred.then(turn);
}

Result<Operand> RoiAlignImage::infer(Operands inputs) const {
  LUTRA_ASSIGN(const Operand pixels, decoding.infer(inputs[0]));
  return RoiAlign::infer(std::array{pixels, inputs[1], inputs[2]});
}

BoxAxis::BoxAxis(const RoiAlign& op, const float* box, int64_t size, ImageAxis axis)
    : size_(static_cast<float>(size)) {
  const float offset = op.half_pixel ? 0.5F : 0;
  const int low = axis == kHeight ? 1 : 0;
  start_ = box[low] * op.scale - offset;
  const float length = box[low + 2] * op.scale - offset - start_;
  part_ = (op.half_pixel ? length : std::max(length, 1.0F)) /
          static_cast<float>(op.size[axis - kHeight]);
  samples_ = op.samples > 0 ? static_cast<float>(op.samples) : std::ceil(part_);
}

}  // namespace lutra::ops
