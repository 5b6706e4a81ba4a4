#include "runtime/delegate/agreement.h"

#include <cmath>

#include "runtime/core/dtype.h"
#include "runtime/core/error.h"
#include "runtime/core/image.h"

namespace lutra {

namespace {

template <class T>
std::span<const T> elements_of(const Tensor& tensor) {
  return {static_cast<const T*>(tensor.data), byte_size(tensor.dtype, tensor.shape) / sizeof(T)};
}

double float_difference(std::span<const float> actual, std::span<const float> expected) {
  // A result that is nearly all cancellation is no yardstick for its own rounding.
  double scale = 1e-3;
  double largest = 0;
  for (size_t index = 0; index < expected.size(); ++index) {
    const double got = actual[index];
    const double wanted = expected[index];
    if (std::isfinite(got) && std::isfinite(wanted)) {
      scale = std::max(scale, std::fabs(wanted));
      largest = std::max(largest, std::fabs(got - wanted));
    } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      return HUGE_VAL;
    }
  }
  return largest / scale;
}

double image_difference(const Image& actual, const Image& expected) {
  const auto [left, top, width, height] = stored_area(expected);
  const PixelFormat format = expected.format;
  double largest = 0;
  for (int plane = 0; plane < plane_count(format); ++plane) {
    for (int64_t y = top; y < top + height; ++y) {
      for (int64_t x = left; x < left + width; ++x) {
        for (int sample = 0; sample < layout_of(format).samples; ++sample) {
          const double got = read_sample(format, sample_at(actual, plane, {x, y}), sample);
          const double wanted = read_sample(format, sample_at(expected, plane, {x, y}), sample);
          // Rounding may differ by a level. No backend keeps more than a half's digits.
          const double scale = std::max<double>(full_scale(format, sample), std::fabs(wanted));
          const double level = std::max(layout_of(format).holds_halves ? 0.0 : 1.0, scale / 1024);
          largest = std::max(largest, (std::fabs(got - wanted) - level) / scale);
        }
      }
    }
  }
  return largest;
}

}  // namespace

double difference(const Tensor& actual, const Tensor& expected) {
  if (expected.dtype == DType::kFloat32) {
    return float_difference(elements_of<float>(actual), elements_of<float>(expected));
  }
  if (expected.dtype == DType::kImage) {
    return image_difference(*static_cast<const Image*>(actual.data),
                            *static_cast<const Image*>(expected.data));
  }
  const bool same = std::ranges::equal(elements_of<char>(actual), elements_of<char>(expected));
  return same ? 0 : HUGE_VAL;
}

Status check_difference(double difference, double allowed) {
  if (difference <= allowed) return {};
  if (std::isinf(difference)) return unsupported("it gave NaN, or values that are plainly wrong");
  return unsupported("its result is off by ", static_cast<float>(difference), " of its range");
}

bool has_blown_up(const Tensor& tensor) {
  if (tensor.dtype != DType::kFloat32) return false;
  // With no early exit, the compiler can use vectors.
  int sound = 1;
  for (const float value : elements_of<float>(tensor)) sound &= value < INFINITY ? 1 : 0;
  return sound == 0;
}

}  // namespace lutra
