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
  int64_t done = 0;
  if (scales.channels == 3 && !scales.divides) {
    // Each byte stays in its place, and the power of two that this adds goes into its constants.
    Bits masks[3];
    Vec means[3];
    Vec factors[3];
    for (int c = 0; c < 3; ++c) {
      const uint32_t place = 1U << 8 * scales.lanes[c];
      masks[c] = Bits{} + 0xFF * place;
      means[c] = splat(scales.means[c] * static_cast<float>(place));
      factors[c] = splat(1 / scales.deviations[c] / static_cast<float>(place));
    }
    for (; done + kLanes <= count; done += kLanes) {
      const auto pixels = load_as<Bits>(rgba + done);
      LUTRA_UNROLL
      for (int c = 0; c < 3; ++c)
        store(out.first + c * out.step + done,
              (to_floats(as<Ints>(pixels & masks[c])) - means[c]) * factors[c]);
    }
  }
  for (int c = 0; done < count && c < scales.channels; ++c) {
    const int lane = scales.lanes[c];
    const Vec mean = splat(scales.means[c]);
    put_channel(scales, c, count - done, out.first + c * out.step + done,
                [&](int64_t at, int64_t /*lanes*/) {
                  return byte_of(load_as<Bits>(rgba + done + at), lane) - mean;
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

LUTRA_INLINE Rgba yuv_at(const StoredPlane (&planes)[3], int64_t col, int64_t row) {
  return *address_of(planes[0], col, row) | Rgba{*address_of(planes[1], col >> 1, row >> 1)} << 8 |
         Rgba{*address_of(planes[2], col >> 1, row >> 1)} << 16;
}

/// Turns words of samples, in the order in which the format stores them, into colours.
[[gnu::noinline]] void decode_words(PixelFormat format, const YuvFactors& shared_factors,
                                    int64_t count, Rgba* rgba) {
  const auto each_vector = [&](const auto& change) {
    for (int64_t at = 0; at < count; at += kLanes)
      store_as(rgba + at, change(load_as<Bits>(rgba + at)));
  };
  if (format == PixelFormat::kRgb || format == PixelFormat::kRgba) return;
  if (format == PixelFormat::kBgra)
    return each_vector([](Bits v) { return (v & 0xFF00) | (v >> 16 & 0xFF) | (v & 0xFF) << 16; });
  if (format != PixelFormat::kYuv420)
    return each_vector([](Bits v) { return v | v << 8 | v << 16; });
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

LUTRA_INLINE bool has_four_bytes(PixelFormat format) {
  return format == PixelFormat::kRgba || format == PixelFormat::kBgra;
}

void gather(PixelFormat format, const StoredPlane (&shared_planes)[3], const YuvFactors& factors,
            const ScatteredPixels& shared_pixels, Rgba* rgba) {
  const ScatteredPixels pixels = shared_pixels;
  const StoredPlane planes[] = {shared_planes[0], shared_planes[1], shared_planes[2]};
  const auto each = [&](const auto& read) {
    for (int64_t at = 0; at < pixels.count; ++at)
      rgba[at] = read(address_of(planes[0], pixels.cols[at], pixels.rows[at]), at);
  };
  if (format == PixelFormat::kRgb) {
    each([](const uint8_t* pixel, int64_t) {
      return load_as<uint16_t>(pixel) | Rgba{pixel[2]} << 16;
    });
  } else if (has_four_bytes(format)) {
    each([](const uint8_t* pixel, int64_t) { return load_as<Rgba>(pixel); });
  } else if (format == PixelFormat::kYuv420) {
    each([&](const uint8_t*, int64_t at) {
      return yuv_at(planes, pixels.cols[at], pixels.rows[at]);
    });
  } else {
    each([](const uint8_t* pixel, int64_t) { return Rgba{*pixel}; });
  }
  store_as(rgba + pixels.count, Bits{});
  decode_words(format, factors, pixels.count, rgba);
}

/// Blends a vector of squares, whose top left, top right, bottom left and bottom right are given.
LUTRA_INLINE void blend_corners(const Bits (&corners)[4], const PixelSquares& squares, int64_t at,
                                float* const (&sums)[4]) {
  const Vec down[] = {load(squares.down[0] + at), load(squares.down[1] + at)};
  const Vec across[] = {load(squares.across[0] + at), load(squares.across[1] + at)};
  Vec colors[3] = {};
  LUTRA_UNROLL
  for (int corner = 0; corner < 4; ++corner) {
    const Vec weight = down[corner / 2] * across[corner % 2];
    // A byte stays where it is until the end, which saves a shift and loses no bit.
    LUTRA_UNROLL
    for (int c = 0; c < 3; ++c)
      colors[c] = fma(to_floats(as<Ints>(corners[corner] & 0xFFU << 8 * c)), weight, colors[c]);
  }
  LUTRA_UNROLL
  for (int c = 0; c < 3; ++c) store(sums[c] + at, colors[c] * (1 / static_cast<float>(1 << 8 * c)));
  store(sums[3] + at, (down[0] + down[1]) * (across[0] + across[1]));
}

/// Loads eight bytes at each offset, and gives their two pixels.
LUTRA_INLINE void load_neighbours(const uint8_t* row, const uint32_t* offsets, int64_t pixel_bytes,
                                  Bits* pixels) {
  const auto load_half = [&](int first) {
    Pairs pairs{};
    LUTRA_UNROLL
    for (int lane = 0; lane < kLanes / 2; ++lane)
      pairs[lane] = load_as<uint64_t>(row + offsets[first + lane / 2 * 4 + lane % 2]);
    return as<Bits>(pairs);
  };
  const Bits halves[] = {load_half(0), load_half(2)};
  const Bits high = shuffle_quads<1, 3, 5, 7>(halves[0], halves[1]);
  pixels[0] = shuffle_quads<0, 2, 4, 6>(halves[0], halves[1]);
  pixels[1] = pixel_bytes == 4 ? high : pixels[0] >> 24 | high << 8;
}

LUTRA_INLINE void blend_packed(const StoredPlane plane, const PixelSquares& squares,
                               float* const (&sums)[4]) {
  const auto [cols, rows, count] = squares.corners;
  alignas(Vec) uint32_t offsets[PixelSquares::kLength];
  for (int64_t at = 0; at < count; at += kLanes) {
    store_as(offsets + at, load_as<Bits>(rows + at) * static_cast<uint32_t>(plane.row_step) +
                               load_as<Bits>(cols + at) * static_cast<uint32_t>(plane.col_step));
  }
  for (int64_t at = 0; at < count; at += kLanes) {
    Bits corners[4];
    if (rarely(any(load_as<Ints>(cols + at) >= squares.wide_cols))) {
      alignas(Vec) Rgba words[4][kLanes];
      LUTRA_KEEP_LOOP
      for (int lane = 0; lane < kLanes; ++lane) {
        // The right pixel is loaded a byte early, so that no load passes its end.
        const uint8_t* top = address_of(plane, cols[at + lane], rows[at + lane]);
        LUTRA_UNROLL
        for (int corner = 0; corner < 4; ++corner) {
          const uint8_t* pixel =
              top + corner / 2 * plane.row_step + corner % 2 * (plane.col_step - 1);
          words[corner][lane] = load_as<Rgba>(pixel) >> 8 * (corner % 2);
        }
      }
      LUTRA_UNROLL
      for (int corner = 0; corner < 4; ++corner) corners[corner] = load_as<Bits>(words[corner]);
    } else {
      load_neighbours(plane.first, offsets + at, plane.col_step, corners);
      load_neighbours(plane.first + plane.row_step, offsets + at, plane.col_step, corners + 2);
    }
    blend_corners(corners, squares, at, sums);
  }
}

LUTRA_INLINE void blend_planar(PixelFormat format, const StoredPlane (&shared_planes)[3],
                               const YuvFactors& factors, const PixelSquares& squares,
                               float* const (&sums)[4]) {
  const StoredPlane planes[] = {shared_planes[0], shared_planes[1], shared_planes[2]};
  const auto [cols, rows, count] = squares.corners;
  alignas(Vec) Rgba words[4][PixelSquares::kLength + kRgbaSlack];
  for (int64_t at = 0; at < count; ++at) {
    const int64_t left = cols[at];
    const int64_t top = rows[at];
    LUTRA_UNROLL
    for (int corner = 0; corner < 4; ++corner) {
      const int64_t col = left + corner % 2;
      const int64_t row = top + corner / 2;
      words[corner][at] = format == PixelFormat::kYuv420 ? yuv_at(planes, col, row)
                                                         : *address_of(planes[0], col, row);
    }
  }
  LUTRA_KEEP_LOOP
  for (Rgba* corner : words) {
    store_as(corner + count, Bits{});
    decode_words(format, factors, count, corner);
  }
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto corner = [&](int which) { return load_as<Bits>(words[which] + at); };
    blend_corners({corner(0), corner(1), corner(2), corner(3)}, squares, at, sums);
  }
}

[[gnu::flatten]] void blend_squares(PixelFormat format, const StoredPlane (&planes)[3],
                                    const YuvFactors& factors, const PixelSquares& shared_squares,
                                    ColorLine& line, float* coverage) {
  const PixelSquares squares = shared_squares;
  const int red = format == PixelFormat::kBgra ? 2 : 0;
  float* const sums[] = {line.channels[red], line.channels[1], line.channels[2 - red], coverage};
  if (format == PixelFormat::kRgb || has_four_bytes(format))
    return blend_packed(planes[0], squares, sums);
  blend_planar(format, planes, factors, squares, sums);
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

const PlaneMicrokernels kPlanes{split, normalize, gather, blend_squares, add_bytes, add_colors};

}  // namespace lutra::kernels::LUTRA_ISA
