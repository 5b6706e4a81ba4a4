#include "runtime/core/pixel_format.h"

#include <cstring>

#include "runtime/core/float16.h"

namespace lutra {

namespace {

double clamp_number(double number, double least, double most) {
  return std::isnan(number) ? 0 : std::clamp(number, least, most);
}

}  // namespace

double read_sample(PixelFormat format, const uint8_t* pixel, int sample) {
  const SampleLayout layout = layout_of(format);
  uint64_t bits = 0;
  std::memcpy(&bits, pixel, pixel_bytes(format));
  bits >>= sample * layout.pitch + layout.shift;
  if (!layout.holds_halves) return static_cast<double>(bits & full_scale(format, sample));
  return clamp_number(Float16{static_cast<uint16_t>(bits)}.to_float(), -Float16::kLargest,
                      Float16::kLargest);
}

void write_samples(PixelFormat format, const std::array<double, 4>& samples, uint8_t* pixel) {
  const SampleLayout layout = layout_of(format);
  uint64_t bits = 0;
  for (int sample = 0; sample < layout.samples; ++sample) {
    const double most = layout.holds_halves ? Float16::kLargest : 1.0 * full_scale(format, sample);
    const double number = clamp_number(samples[sample], layout.holds_halves ? -most : 0, most);
    const uint64_t code =
        layout.holds_halves ? Float16::from(static_cast<float>(number)).bits : std::lround(number);
    bits |= code << (sample * layout.pitch + layout.shift);
  }
  std::memcpy(pixel, &bits, pixel_bytes(format));
}

}  // namespace lutra
