#include "color/table.h"

#include <cmath>

#include "runtime/core/image.h"
#include "runtime/ops/lut.h"
#include "runtime/program/one_node.h"

namespace lutra {

namespace {

/// A straight line needs only the bytes' levels. A deep picture sees every bend of a curve, so that
/// gets many, which include the shaper's own points.
int64_t count_levels(const ColorTableData& table) {
  if (table.shaper.size == 0 && table.cube.min == Triple{0, 0, 0} &&
      table.cube.max == Triple{1, 1, 1}) {
    return ops::GradeImage::kLevels;
  }
  constexpr int64_t kMostSteps = ops::GradeImage::kMostLevels - 1;
  const int64_t steps = table.shaper.size > 0 ? std::min(table.shaper.size - 1, kMostSteps) : 1;
  return kMostSteps / steps * steps + 1;
}

}  // namespace

Status TablePart::allocate(int64_t points, int dimensions) {
  size = points;
  count = dimensions == 1 ? points : points * points * points;
  LUTRA_ASSIGN(entries, Buffer::allocate(3 * count * sizeof(float)));
  return {};
}

double TablePart::place(int channel, double input) const {
  return std::clamp((input - min[channel]) / (double{max[channel]} - min[channel]), 0.0, 1.0);
}

float ColorTableData::level(int channel, double input) const {
  if (shaper.size > 0) {
    const double position = shaper.place(channel, input) * static_cast<double>(shaper.size - 1);
    const int64_t index = std::min(static_cast<int64_t>(position), shaper.size - 2);
    input = std::lerp(double{shaper.at(channel, index)}, double{shaper.at(channel, index + 1)},
                      position - static_cast<double>(index));
  }
  return static_cast<float>(cube.place(channel, input));
}

void fill_identity(int64_t size, std::span<float> entries) {
  auto entry = entries.begin();
  for (const int64_t step : {int64_t{1}, size, size * size}) {
    for (int64_t point = 0; point < size * size * size; ++point) {
      const int64_t index = point / step % size;
      *entry++ = static_cast<float>(index) / static_cast<float>(size - 1);
    }
  }
}

Result<ColorTable> ColorTable::from_entries(std::span<const float> entries, int size) {
  return no_throw([&]() -> Result<ColorTable> {
    LUTRA_TRY(expect_between("the table's size", size, ops::kMinLutSize, ops::kMaxLutSize));
    ColorTableData data;
    LUTRA_TRY(data.cube.allocate(size, 3));
    if (entries.size() != data.cube.values().size()) {
      return invalid("a table of size ", size, " has ", data.cube.values().size(), " entries, not ",
                     entries.size());
    }
    const auto bad = std::ranges::find_if_not(entries, [](float x) { return std::isfinite(x); });
    if (bad != entries.end()) return invalid("entry ", bad - entries.begin(), " is ", *bad);
    std::ranges::copy(entries, data.cube.values().begin());
    return ColorTableData::publish(std::move(data));
  });
}

int ColorTable::size() const { return static_cast<int>(data_->cube.size); }
std::span<const float> ColorTable::entries() const { return data_->cube.values(); }
const std::string& ColorTable::title() const { return data_->title; }

Result<Program> ColorTable::to_program(const GradeOptions& options) const {
  return no_throw([&]() -> Result<Program> {
    if (options.space) LUTRA_TRY(check_color_space(*options.space));
    struct Constants {
      std::shared_ptr<const ColorTableData> table;
      std::vector<float> levels;
      /// The identity cube, for a table that has only a 1D part.
      std::array<float, 3 * 2 * 2 * 2> identity;
    };
    ops::GradeImage grade;
    const TablePart& first = data_->shaper.size > 0 ? data_->shaper : data_->cube;
    grade.least = std::min(std::ranges::min(first.min), 0.0F);
    grade.most = std::max(std::ranges::max(first.max), 1.0F);
    const int64_t count = count_levels(*data_);
    const auto constants =
        std::make_shared<Constants>(Constants{data_, std::vector<float>(3 * count), {}});
    for (int64_t at = 0; at < 3 * count; ++at) {
      const double place = static_cast<double>(at % count) / static_cast<double>(count - 1);
      constants->levels[at] = data_->level(
          static_cast<int>(at / count), std::lerp(double{grade.least}, double{grade.most}, place));
    }
    fill_identity(2, constants->identity);

    grade.clamp = true;
    grade.keep_alpha = true;
    grade.extends = true;
    grade.space = ops::WorkingSpace::of(options.space);
    if (options.tetrahedral) grade.interpolation = ops::LutInterpolation::kTetrahedral;
    const int64_t side = std::max(size(), 2);
    const Operand operands[] = {{DType::kImage, {kUnknown, kUnknown}},
                                {DType::kFloat32, {3, count}, constants->levels.data()},
                                {DType::kFloat32,
                                 {1, 3, side, side, side},
                                 size() > 0 ? entries().data() : constants->identity.data()}};
    return one_node_program(grade, operands, constants);
  });
}

}  // namespace lutra
