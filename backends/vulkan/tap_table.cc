#include "backends/vulkan/tap_table.h"

#include <bit>

#include "backends/claims.h"

namespace lutra::vulkan {

Status check_sides(const ShaderContext& at) {
  constexpr int64_t kMaxSide = 1 << 20;
  const auto fits = [](int64_t side) { return side <= kMaxSide; };
  return expect(
      std::ranges::all_of(at.inputs[0].shape, fits) && std::ranges::all_of(at.shape, fits),
      "a side is too long for its table of taps");
}

TapTable::TapTable(Range inputs, Range outputs, int64_t max_taps)
    : inputs_(inputs), outputs_(outputs), max_taps_(max_taps), words_(outputs.size() * pitch()) {}

TapTable TapTable::identity(int64_t size) {
  TapTable table({0, size}, {0, size}, 1);
  for (int64_t output = 0; output < size; ++output) table.set(output, {output, output + 1});
  return table;
}

TapTable TapTable::of(const ops::ResizeAxis& axis, Range inputs, Range outputs, Range covered,
                      int64_t corner) {
  TapTable table(inputs, outputs, axis.max_taps());
  std::vector<float> weights(axis.max_taps());
  for (int64_t output = covered.begin; output < covered.end; ++output) {
    axis.weights(output - corner, weights.data());
    table.set(output, axis.taps(output - corner), weights);
  }
  return table;
}

void TapTable::set(int64_t output, Range taps, std::span<const float> weights) {
  const std::span entry = std::span(words_).subspan((output - outputs_.begin) * pitch());
  entry[0] = static_cast<int32_t>(taps.begin - inputs_.begin);
  entry[1] = static_cast<int32_t>(taps.size());
  for (int64_t tap = 0; tap < taps.size(); ++tap) {
    const float weight = weights.empty() ? 1 / static_cast<float>(taps.size()) : weights[tap];
    entry[2 + tap] = std::bit_cast<int32_t>(weight);
  }
}

Place TapTable::upload(DispatchList& list) const {
  return list.share({{std::ssize(words_)}, words_});
}

}  // namespace lutra::vulkan
