// Colour spaces as the code points of ITU-T H.273, which HEIF, PNG and ICC profiles all use.
#pragma once

#include "host/error.h"
#include "lutra/color_space.h"

namespace lutra::tools {

struct Cicp {
  int primaries;
  int transfer;

  static Cicp of(ColorSpace space) {
    constexpr int kPrimaries[] = {1, 12, 9};
    constexpr int kTransfers[] = {13, 8, 1, 18, 16};
    return {kPrimaries[static_cast<int>(space.primaries)],
            kTransfers[static_cast<int>(space.transfer)]};
  }

  /// Unspecified, which is 2, counts as sRGB. So do BT.601's primaries, which are close to it.
  ColorSpace to_space() const {
    const auto is_any = [](int code, auto... choices) { return ((code == choices) || ...); };
    ColorSpace space;
    if (is_any(primaries, 9, 12)) {
      space.primaries = primaries == 9 ? Primaries::kBt2020 : Primaries::kDisplayP3;
    } else if (!is_any(primaries, 1, 2, 5, 6)) {
      refuse("the colour space is unknown: its primaries have H.273's code ", primaries);
    }
    if (is_any(transfer, 1, 6, 14, 15)) {
      space.transfer = TransferFunction::kBt709;
    } else if (is_any(transfer, 16, 18)) {
      space.transfer = transfer == 16 ? TransferFunction::kPq : TransferFunction::kHlg;
    } else if (transfer == 8) {
      space.transfer = TransferFunction::kLinear;
    } else if (!is_any(transfer, 2, 13)) {
      refuse("the colour space is unknown: its transfer function has H.273's code ", transfer);
    }
    return space;
  }
};

}  // namespace lutra::tools
