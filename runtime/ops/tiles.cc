#include "runtime/ops/tiles.h"

#include <cmath>
#include <numeric>
#include <tuple>

namespace lutra::ops {

namespace {

constexpr int64_t kMaxTiles = 4096;

/// The shape of the tiles of an image whose sizes have passed `check_shape`.
Result<Shape> tiles_of(int64_t channels, Pair sides, int64_t tile_size) {
  LUTRA_TRY(expect_between("tile_size", tile_size, 1, kMaxStep));
  int64_t count = 1;
  for (size_t axis = 0; axis < sides.size(); ++axis) {
    if (is_known(sides[axis]) && sides[axis] % tile_size != 0) {
      return invalid(axis == 0 ? "the height " : "the width ", sides[axis],
                     " is not divisible by the tile size ", tile_size);
    }
    count = dim_product(count, is_known(sides[axis]) ? sides[axis] / tile_size : kUnknown);
  }
  return Shape{count, channels, tile_size, tile_size};
}

/// Both entries are kUnknown until the operand has data.
Result<Pair> read_size(std::string_view role, const Operand& size) {
  LUTRA_TRY(expect_vector(role, size, kIndexTypes, 2));
  if (size.data == nullptr) return Pair{kUnknown, kUnknown};
  const Pair sides{index_at(size, 0), index_at(size, 1)};
  for (const int64_t side : sides) LUTRA_TRY(expect_between(role, side, 1, kMaxResizeSide));
  return sides;
}

/// Calls `visit(canvas, rank)` for each candidate. Between equals, the lower rank wins.
void for_each_canvas(const ChooseCanvas& op, const auto& visit) {
  for (size_t at = 0; at < op.canvases.size(); at += 2) {
    visit(Pair{op.canvases[at], op.canvases[at + 1]}, static_cast<int64_t>(at));
  }
  for (int64_t rows = 1; op.canvases.empty() && rows <= op.max_tiles; ++rows) {
    for (int64_t cols = 1; rows * cols <= op.max_tiles; ++cols) {
      // torchtune lists grids by falling area, then rising height, and moves each up to the
      // largest grid of the same proportions.
      const int64_t common = std::gcd(rows, cols);
      const int64_t unit = rows / common * (cols / common);
      const auto times = static_cast<int64_t>(std::sqrt(op.max_tiles / unit));
      visit(Pair{rows * op.tile_size, cols * op.tile_size},
            rows / common * times - unit * times * times * (kMaxTiles + 1));
    }
  }
}

}  // namespace

Result<Operand> TileCrop::infer(Operands inputs) const {
  const Shape& image = inputs[0].shape;
  LUTRA_TRY(expect_rank("input", inputs[0], 3));
  LUTRA_ASSIGN(const Shape tiles, tiles_of(image[0], {image[1], image[2]}, tile_size));
  return Operand{inputs[0].dtype, tiles};
}

Layout TileCrop::split_image(const Layout& image) const {
  const auto& [shape, strides, offset] = image;
  return {{shape[0], shape[1] / tile_size, tile_size, shape[2] / tile_size, tile_size},
          {strides[0], strides[1] * tile_size, strides[1], strides[2] * tile_size, strides[2]},
          offset};
}

Layout TileCrop::join_tiles(const Layout& tiles, int64_t across) {
  const auto& [shape, strides, offset] = tiles;
  return {{shape[1], shape[0] / across, shape[2], across, shape[3]},
          {strides[1], strides[0] * across, strides[2], strides[0], strides[3]},
          offset};
}

Result<std::array<Operand, 2>> ChooseCanvas::infer(Operands inputs) const {
  LUTRA_TRY(read_size("a side of the picture", inputs[0]).error());
  LUTRA_TRY(expect_between("tile_size", tile_size, 1, kMaxStep));
  if (canvases.empty()) LUTRA_TRY(expect_between("the most tiles", max_tiles, 1, kMaxTiles));
  if (canvases.size() % 2 != 0) return invalid("the canvases are not pairs of height and width");
  for (const int64_t side : canvases) {
    LUTRA_TRY(expect_between("a side of a canvas", side, 1, kMaxResizeSide));
    if (side % tile_size != 0) {
      return invalid("the canvas side ", side, " is not divisible by the tile size ", tile_size);
    }
  }
  const Operand size{DType::kInt64, {2}};
  return std::array{size, size};
}

// Scales are float32 here and double below, as in torchtune. Each decides whole pixels.
Pair ChooseCanvas::canvas_for(Pair picture) const {
  Pair best{};
  std::tuple<bool, float, double, int64_t> best_cost{true, INFINITY, 0, 0};
  for_each_canvas(*this, [&](Pair canvas, int64_t rank) {
    const float scale = std::min(static_cast<float>(canvas[0]) / static_cast<float>(picture[0]),
                                 static_cast<float>(canvas[1]) / static_cast<float>(picture[1]));
    const bool shrinks = scale < 1;
    const std::tuple cost{shrinks, shrinks || fill_largest ? -scale : scale,
                          static_cast<double>(canvas[0]) * static_cast<double>(canvas[1]), rank};
    if (cost < best_cost) std::tie(best_cost, best) = std::pair(cost, canvas);
  });
  return best;
}

Pair ChooseCanvas::target_for(Pair picture, Pair canvas) const {
  const auto bound = [&](int axis) {
    return fill_largest ? canvas[axis] : std::min(std::max(picture[axis], tile_size), canvas[axis]);
  };
  const auto side = [&](int axis) {
    const double scale =
        static_cast<double>(bound(1 - axis)) / static_cast<double>(picture[1 - axis]);
    const auto scaled = static_cast<int64_t>(static_cast<double>(picture[axis]) * scale);
    return std::clamp<int64_t>(scaled, 1, bound(axis));
  };
  return {side(0), side(1)};
}

Result<Operand> ClipTiles::infer(Operands inputs) const {
  const Operand& picture = inputs[0];
  LUTRA_TRY(expect_dtype("input", picture, kFloat32Only | kImageOnly | dtype_set(DType::kUint8)));
  if (picture.dtype != DType::kImage) {
    LUTRA_TRY(expect_rank("input", picture, 3));
    const int64_t channels = picture.shape[0];
    if (!may_equal(channels, 3)) return invalid("input has ", channels, " channels, expected 3");
  }
  LUTRA_TRY(sampling.check(sides_of(picture)));
  LUTRA_TRY(normalization.check());
  LUTRA_ASSIGN(const Pair target, read_size("a side of the target", inputs[1]));
  LUTRA_ASSIGN(const Pair canvas, read_size("a side of the canvas", inputs[2]));
  if (is_known(canvas[0]) && (target[0] > canvas[0] || target[1] > canvas[1])) {
    return invalid("the target ", Shape(target), " is larger than its canvas ", Shape(canvas));
  }
  LUTRA_ASSIGN(const Shape tiles, tiles_of(3, canvas, tile_size));
  return Operand{DType::kFloat32, tiles};
}

Framing ClipTiles::framing(Operands inputs) {
  return {.source = sides_of(inputs[0]),
          .resized = {index_at(inputs[1], 0), index_at(inputs[1], 1)},
          .canvas = {index_at(inputs[2], 0), index_at(inputs[2], 1)}};
}

}  // namespace lutra::ops
