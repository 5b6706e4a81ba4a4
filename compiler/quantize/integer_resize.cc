#include "compiler/quantize/integer_resize.h"

#include <cmath>
#include <map>

#include "compiler/ir/graph.h"

namespace lutra::compiler::int8 {

namespace {

/// Many settings spell the same sampling, so this compares what they do.
bool samples_alike(const ops::ResizeAxis& resize, const ops::IntUpsample& upsample,
                   const Shape& image, ImageAxis axis) {
  constexpr float kTolerance = 0x1p-10F;
  const int64_t factor = upsample.factors[axis - kHeight];
  std::vector<float> weights(resize.max_taps());
  for (int64_t out = 0; out < image[axis] * factor; ++out) {
    const auto [first, second, weight] = upsample.taps(image, axis, out);
    const float share = static_cast<float>(weight) / static_cast<float>(2 * factor);
    std::map<int64_t, float> differences{{first, 1 - share}};
    differences[second] += share;
    const Range taps = resize.taps(out);
    if (!taps.empty()) resize.weights(out, weights.data());
    for (int64_t tap = 0; tap < taps.size(); ++tap) differences[taps.begin + tap] -= weights[tap];
    for (const auto& [pixel, difference] : differences) {
      if (std::fabs(difference) > kTolerance) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<ops::IntUpsample> upsample_like(const ops::Resize& resize,
                                              std::vector<Operand> inputs) {
  // Whole scales treat every size alike, so one that has edges and a middle stands for all.
  constexpr int64_t kStandInSize = 7;
  Shape& image = inputs[0].shape;
  if (inputs[1].data == nullptr || inputs.size() > 2 || contains(image, 0)) return std::nullopt;
  const bool is_open = !is_known(image[kHeight]) || !is_known(image[kWidth]);
  const auto is_whole = [](float scale) { return scale == std::floor(scale); };
  if (is_open && (inputs[1].dtype != DType::kFloat32 ||
                  !std::ranges::all_of(elements_of<float>(inputs[1]), is_whole))) {
    return std::nullopt;
  }
  std::ranges::replace(image, kUnknown, kStandInSize);
  const Result<Operand> output = resize.infer(inputs);
  if (!output) return std::nullopt;

  const ops::IntUpsample upsample{
      {output->shape[kHeight] / image[kHeight], output->shape[kWidth] / image[kWidth]},
      resize.sampling.filter != ops::ResizeFilter::kNearest};
  const Result<Operand> enlarged = upsample.infer(std::array{Operand{DType::kInt8, image}});
  const auto agrees = [&](ImageAxis axis) {
    return samples_alike(resize.resolve(inputs, axis), upsample, image, axis);
  };
  if (!enlarged || enlarged->shape != output->shape || !agrees(kHeight) || !agrees(kWidth)) {
    return std::nullopt;
  }
  return upsample;
}

}  // namespace lutra::compiler::int8
