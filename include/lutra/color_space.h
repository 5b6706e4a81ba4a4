// What a picture's numbers mean as colours.
#pragma once

#include <cstdint>
#include <string_view>

#include "lutra/status.h"

namespace lutra {

/// All three have the white of D65. BT.709 has sRGB's primaries.
enum class Primaries : uint8_t {
  kSrgb = 0,
  kDisplayP3 = 1,
  kBt2020 = 2,
};

/// The curve from a sample to light. HLG and PQ are those of BT.2100, and hold HDR.
enum class TransferFunction : uint8_t {
  kSrgb = 0,
  kLinear = 1,
  /// The camera's curve, which BT.601 and SDR BT.2020 share.
  kBt709 = 2,
  kHlg = 3,
  kPq = 4,
};

struct ColorSpace {
  Primaries primaries = Primaries::kSrgb;
  TransferFunction transfer = TransferFunction::kSrgb;

  /// Takes srgb, linear, display-p3, bt709, bt2020, hlg or pq, or any primaries and transfer
  /// function with a slash between, such as display-p3/linear.
  static Result<ColorSpace> named(std::string_view name);

  constexpr bool is_hdr() const {
    return transfer == TransferFunction::kHlg || transfer == TransferFunction::kPq;
  }
  friend bool operator==(const ColorSpace&, const ColorSpace&) = default;
};

inline constexpr ColorSpace kSrgb{};
inline constexpr ColorSpace kLinearSrgb{Primaries::kSrgb, TransferFunction::kLinear};
inline constexpr ColorSpace kDisplayP3{Primaries::kDisplayP3, TransferFunction::kSrgb};
inline constexpr ColorSpace kBt709{Primaries::kSrgb, TransferFunction::kBt709};
inline constexpr ColorSpace kBt2020{Primaries::kBt2020, TransferFunction::kBt709};
inline constexpr ColorSpace kBt2100Hlg{Primaries::kBt2020, TransferFunction::kHlg};
inline constexpr ColorSpace kBt2100Pq{Primaries::kBt2020, TransferFunction::kPq};

}  // namespace lutra
