package ai.lutra;

import android.annotation.SuppressLint;
import android.hardware.DataSpace;

/** The C API's {@code encoding} of an image. Each constant is the unit of a group of four bits. */
final class Tags {
  static final int MATRIX = 1;
  static final int PRIMARIES = 1 << 8;
  static final int TRANSFER = 1 << 12;
  static final int ALPHA = 1 << 16;
  static final int SITING = 1 << 20;
  static final int DITHER = 1 << 24;

  private Tags() {}

  static int groupOf(int unit) {
    return 15 * unit;
  }

  /** The tags that a frame's data space gives, apart from alpha. */
  @SuppressLint("InlinedApi") // They are constants, and an older Android has no data space.
  static int ofDataSpace(int space) {
    final int standardMask = 63 << 16;
    final int transferMask = 31 << 22;
    final int rangeMask = 7 << 27;
    final int oldJfif = 0x101;
    if (space == DataSpace.DATASPACE_JFIF || space == oldJfif) {
      // It names a video's curve, but cameras fill it with a JPEG's sRGB.
      return Image.Siting.CENTER.ordinal() * SITING;
    }
    if ((space & standardMask) == DataSpace.STANDARD_UNSPECIFIED) {
      return 0;
    }
    boolean isLimited = (space & rangeMask) == DataSpace.RANGE_LIMITED;
    return ofStandard(space & standardMask, space)
        + (isLimited ? MATRIX : 0)
        + transferOf(space & transferMask, space) * TRANSFER
        + (isLimited ? Image.Siting.LEFT : Image.Siting.CENTER).ordinal() * SITING;
  }

  @SuppressLint("InlinedApi")
  private static int ofStandard(int standard, int space) {
    switch (standard) {
      case DataSpace.STANDARD_BT601_625:
      case DataSpace.STANDARD_BT601_625_UNADJUSTED:
      case DataSpace.STANDARD_BT601_525:
      case DataSpace.STANDARD_BT601_525_UNADJUSTED:
        return Image.Encoding.BT601_FULL.ordinal();
      case DataSpace.STANDARD_BT709:
        return Image.Encoding.BT709_FULL.ordinal();
      case DataSpace.STANDARD_DCI_P3:
        return Image.Encoding.BT601_FULL.ordinal() + PRIMARIES;
      case DataSpace.STANDARD_BT2020:
        return Image.Encoding.BT2020_FULL.ordinal() + 2 * PRIMARIES;
      default:
        throw unknown(space, "primaries");
    }
  }

  @SuppressLint("InlinedApi")
  private static int transferOf(int transfer, int space) {
    switch (transfer) {
      case DataSpace.TRANSFER_UNSPECIFIED:
      case DataSpace.TRANSFER_SRGB:
      case DataSpace.TRANSFER_GAMMA2_2:
        return 0;
      case DataSpace.TRANSFER_LINEAR:
        return 1;
      case DataSpace.TRANSFER_SMPTE_170M:
        return 2;
      case DataSpace.TRANSFER_HLG:
        return 3;
      case DataSpace.TRANSFER_ST2084:
        return 4;
      default:
        throw unknown(space, "transfer function");
    }
  }

  private static IllegalArgumentException unknown(int space, String part) {
    return new IllegalArgumentException(
        "the image has data space " + space + ", and Lutra does not know its " + part);
  }
}
