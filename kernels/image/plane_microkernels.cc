#include "kernels/image/plane_microkernels.h"

#include "kernels/simd/integers.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

LUTRA_INLINE Vec byte_of(Bits pixels, int lane) {
  return to_floats(as<Ints>(pixels >> (8 * lane) & 0xFF));
}

/// Stores one channel. `level(at, lanes)` gives a vector of it, less its mean.
template <class Level>
LUTRA_INLINE void put_channel(const ChannelScaling& scales, int c, int64_t count, float* out,
                              const Level& level) {
  const Vec deviation = splat(scales.deviations[c]);
  const Vec inverse = 1 / deviation;
  const bool divides = scales.divides;
  for_each_vector(count, [&](int64_t at, int64_t lanes) {
    const Vec centred = level(at, lanes);
    store(out + at, rarely(divides) ? centred / deviation : centred * inverse, lanes);
  });
}

[[gnu::flatten]] void split(const ChannelScaling& scales, const Rgba* rgba, int64_t count,
                            PlaneLines<float> out) {
  for (int c = 0; c < scales.channels; ++c) {
    const int lane = scales.lanes[c];
    const Vec mean = splat(scales.means[c]);
    put_channel(scales, c, count, out.first + c * out.step, [&](int64_t at, int64_t /*lanes*/) {
      return byte_of(load_as<Bits>(rgba + at), lane) - mean;
    });
  }
}

[[gnu::flatten]] void normalize(const ChannelScaling& shared, PlaneLines<const float> colors,
                                const float* coverage, int64_t count, PlaneLines<float> out) {
  const ChannelScaling scales = shared;
  for (int c = 0; c < scales.channels; ++c) {
    put_channel(scales, c, count, out.first + c * out.step, [&](int64_t at, int64_t lanes) {
      const auto color = [&](int lane) {
        return load(colors.first + lane * colors.step + at, lanes);
      };
      const Vec level =
          scales.channels > 1
              ? color(scales.lanes[c])
              : color(0) * scales.luma[0] + color(1) * scales.luma[1] + color(2) * scales.luma[2];
      const Vec share = coverage != nullptr ? load(coverage + at, lanes) : splat(1);
      return level * scales.gain - share * scales.means[c];
    });
  }
}

LUTRA_INLINE const uint8_t* address_of(const StoredPlane& plane, int64_t col, int64_t row) {
  return plane.first + row * plane.row_step + col * plane.col_step;
}

[[gnu::flatten]] void gather(PixelFormat format, const StoredPlane (&planes)[3],
                             const YuvFactors& shared_factors, const ScatteredPixels& shared_pixels,
                             Rgba* rgba) {
  const ScatteredPixels pixels = shared_pixels;
  const StoredPlane first = planes[0];
  const auto each = [&](const auto& read) {
    for (int64_t at = 0; at < pixels.count; ++at)
      rgba[at] = read(address_of(first, pixels.cols[at], pixels.rows[at]), at);
    store_as(rgba + pixels.count, Bits{});
  };
  const auto each_vector = [&](const auto& change) {
    for (int64_t at = 0; at < pixels.count; at += kLanes)
      store_as(rgba + at, change(load_as<Bits>(rgba + at)));
  };
  if (format == PixelFormat::kRgb) {
    return each([](const uint8_t* pixel, int64_t) {
      return load_as<uint16_t>(pixel) | Rgba{pixel[2]} << 16;
    });
  }
  if (format == PixelFormat::kRgba || format == PixelFormat::kBgra) {
    each([](const uint8_t* pixel, int64_t) { return load_as<Rgba>(pixel); });
    if (format == PixelFormat::kBgra)
      each_vector([](Bits v) { return (v & 0xFF00) | (v >> 16 & 0xFF) | (v & 0xFF) << 16; });
    return;
  }
  if (format != PixelFormat::kYuv420) {
    return each([](const uint8_t* pixel, int64_t) { return Rgba{*pixel} * 0x010101; });
  }
  const StoredPlane blue = planes[1];
  const StoredPlane red = planes[2];
  each([&](const uint8_t* luma, int64_t at) {
    const int64_t col = pixels.cols[at] >> 1;
    const int64_t row = pixels.rows[at] >> 1;
    return *luma | Rgba{*address_of(blue, col, row)} << 8 | Rgba{*address_of(red, col, row)} << 16;
  });
  const YuvFactors f = shared_factors;
  each_vector([&](Bits samples) {
    const Ints y = (as<Ints>(samples & 0xFF) - f.black) * f.from_y + YuvFactors::kHalf;
    const Ints u = as<Ints>(samples >> 8 & 0xFF) - YuvFactors::kNeutral;
    const Ints v = as<Ints>(samples >> 16) - YuvFactors::kNeutral;
    return transpose_bytes(
        narrow((y + v * f.red_from_v) >> YuvFactors::kBits,
               (y + u * f.green_from_u + v * f.green_from_v) >> YuvFactors::kBits,
               (y + u * f.blue_from_u) >> YuvFactors::kBits, Ints{}));
  });
}

template <int kChannels, class ColorAt>
LUTRA_INLINE void add_weighted(const float* down, const float* across, int64_t count,
                               ColorLine& sums, float* coverage, const ColorAt& color_at) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const Vec weight = load(down + at) * load(across + at);
    LUTRA_UNROLL
    for (int c = 0; c < kChannels; ++c)
      store(sums.channels[c] + at, fma(color_at(c, at), weight, load(sums.channels[c] + at)));
    store(coverage + at, load(coverage + at) + weight);
  }
}

void add_bytes(const Rgba* rgba, const float* down, const float* across, int64_t count,
               ColorLine& sums, float* coverage) {
  add_weighted<3>(down, across, count, sums, coverage,
                  [&](int c, int64_t at) { return byte_of(load_as<Bits>(rgba + at), c); });
}

void add_colors(const ColorLine& colors, const float* down, const float* across, int64_t count,
                ColorLine& sums, float* coverage) {
  add_weighted<4>(down, across, count, sums, coverage,
                  [&](int c, int64_t at) { return load(colors.channels[c] + at); });
}

}  // namespace

const PlaneMicrokernels kPlanes{split, normalize, gather, add_bytes, add_colors};

}  // namespace lutra::kernels::LUTRA_ISA
