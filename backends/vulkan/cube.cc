#include "backends/vulkan/cube.h"

#include <cmath>
#include <functional>

#include "runtime/core/float16.h"
#include "runtime/ops/lut.h"

namespace lutra::vulkan {

namespace {

std::span<const float> floats_in(const Operand& constant) {
  return {static_cast<const float*>(constant.data),
          static_cast<size_t>(constant.shape.element_count())};
}

/// The most by which halves and the filter's coarse positions can change one channel.
float filter_error(std::span<const float> channel, int64_t side, uint32_t filter_bits) {
  // The entries are rounded to halves, and the filter's result may be too.
  constexpr float kRounding = 0x1p-10F;
  float largest = 0;
  for (const float entry : channel) largest = std::max(largest, std::fabs(entry));
  float error = largest * kRounding;
  for (const int64_t step : {int64_t{1}, side, side * side}) {
    float steepest = 0;
    for (int64_t at = 0; at < std::ssize(channel); ++at) {
      if (at / step % side == 0) continue;
      steepest = std::max(steepest, std::fabs(channel[at] - channel[at - step]));
    }
    error += std::ldexp(steepest, -static_cast<int>(filter_bits));
  }
  return error;
}

/// Gives the function that writes a table's three planes as quads.
template <class Real>
auto interleaving(const Operand& table, auto convert) {
  return [convert, planes = floats_in(table)](std::byte* target) {
    const size_t entries = planes.size() / 3;
    for (size_t at = 0; at < planes.size(); ++at) {
      reinterpret_cast<Real*>(target)[at % entries * 4 + at / entries] = convert(planes[at]);
    }
  };
}

}  // namespace

bool suits_filter(const Op& op, Operands inputs, const GpuTraits& gpu) {
  constexpr float kHalfLevel = 0.5F / 255;
  const Operand& levels = inputs[1];
  const Operand& table = inputs[2];
  if (levels.data == nullptr || table.data == nullptr || !all_finite(levels) ||
      !all_finite(table)) {
    return false;
  }
  // A texture cannot extend the slope of its last cell.
  const auto [lowest, highest] = std::ranges::minmax(floats_in(levels));
  if (!op.get<ops::GradeImage>().clamp && (inputs.size() > 3 || lowest < 0 || highest > 1)) {
    return false;
  }
  const int64_t side = table.shape[2];
  const auto entries = static_cast<size_t>(side * side * side);
  return std::ranges::all_of(std::array<size_t, 3>{0, 1, 2}, [&](size_t channel) {
    return filter_error(floats_in(table).subspan(channel * entries, entries), side,
                        gpu.filter_bits) < kHalfLevel;
  });
}

Place keep_cube(DispatchList& list, const Operand& table) {
  const int64_t side = table.shape[2];
  return list.keep({{table.data, static_cast<int>(side)},
                    {4 * side * side * side, kHalves},
                    interleaving<Float16>(table, Float16::from),
                    side});
}

Place keep_corners(DispatchList& list, const Operand& table) {
  const int64_t side = table.shape[2];
  return list.keep({{table.data, static_cast<int>(side + ops::kMaxLutSize)},
                    {4 * side * side * side},
                    interleaving<float>(table, std::identity())});
}

}  // namespace lutra::vulkan
