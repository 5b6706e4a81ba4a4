package ai.lutra;

import android.graphics.Bitmap;
import android.graphics.Rect;
import android.os.Build;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A Bitmap's pixels: its own if Lutra has its colour space, or else a copy that Android converts.
 */
final class BitmapSource implements Image.Source {
  private final Bitmap bitmap;
  private final int width;
  private final int height;

  BitmapSource(Bitmap bitmap) {
    this.bitmap = bitmap;
    width = bitmap.getWidth();
    height = bitmap.getHeight();
  }

  @Override
  public Image.Pixels open(Arguments arguments, int[] area, boolean writes) {
    if (!writes && !bitmap.isRecycled() && isHardware()) {
      return openHardware(arguments, area);
    }
    check(writes);
    Image.Format format = format();
    ColorSpace space = space();
    if (space != null) {
      return lock(arguments, format, space);
    }
    if (format != Image.Format.RGBA) {
      throw new IllegalArgumentException(
          "Lutra does not know the bitmap's colour space, and would lose its depth in converting"
              + " it");
    }
    return convert(arguments, area, writes);
  }

  private boolean isHardware() {
    return Build.VERSION.SDK_INT >= Build.VERSION_CODES.O
        && bitmap.getConfig() == Bitmap.Config.HARDWARE;
  }

  private Image.Pixels openHardware(Arguments arguments, int[] area) {
    ColorSpace space = space();
    Image.Pixels onGpu = space != null ? HardwareBuffers.of(bitmap, tags(space), arguments) : null;
    if (onGpu != null) {
      return onGpu;
    }
    // Only the buffer says how deep it is, so any space that may be deep gets halves.
    boolean fitsBytes = space == null || space == ColorSpace.DISPLAY_P3 || isPlainSrgb();
    Bitmap copy = bitmap.copy(Bitmap.Config.valueOf(fitsBytes ? "ARGB_8888" : "RGBA_F16"), false);
    if (copy == null) {
      throw new IllegalStateException("the hardware bitmap cannot be copied");
    }
    return new BitmapSource(copy).open(arguments, area, false);
  }

  private void check(boolean writes) {
    if (bitmap.isRecycled()) {
      throw new IllegalStateException("the bitmap is recycled");
    }
    if (writes && !bitmap.isMutable()) {
      throw new IllegalArgumentException("a frame's bitmap must be mutable");
    }
    if (bitmap.getWidth() != width || bitmap.getHeight() != height) {
      throw new IllegalStateException("the bitmap's size has changed");
    }
  }

  // Configs and spaces go by name, since older versions of Android lack the newer ones.
  private Image.Format format() {
    switch (String.valueOf(bitmap.getConfig())) {
      case "ARGB_8888":
        return Image.Format.RGBA;
      case "RGBA_F16":
        return Image.Format.RGBA_F16;
      case "RGBA_1010102":
        return Image.Format.RGBA_1010102;
      case "ALPHA_8":
        return Image.Format.ALPHA;
      default:
        throw new IllegalArgumentException(
            "the bitmap is " + bitmap.getConfig() + "; copy it as ARGB_8888 first");
    }
  }

  /** The name in Android's ColorSpace.Named, or an empty one for a space from a profile. */
  private String spaceName() {
    if (Build.VERSION.SDK_INT < Build.VERSION_CODES.O || bitmap.getColorSpace() == null) {
      return "SRGB";
    }
    int id = bitmap.getColorSpace().getId();
    return id < 0 ? "" : android.graphics.ColorSpace.Named.values()[id].name();
  }

  private boolean isPlainSrgb() {
    return spaceName().equals("SRGB");
  }

  private @Nullable ColorSpace space() {
    switch (spaceName()) {
      case "SRGB":
      case "EXTENDED_SRGB":
        return ColorSpace.SRGB;
      case "LINEAR_SRGB":
      case "LINEAR_EXTENDED_SRGB":
        return ColorSpace.LINEAR_SRGB;
      case "BT709":
        return ColorSpace.BT709;
      case "DISPLAY_P3":
        return ColorSpace.DISPLAY_P3;
      case "BT2020":
        return ColorSpace.BT2020;
      case "BT2020_HLG":
        return ColorSpace.BT2100_HLG;
      case "BT2020_PQ":
        return ColorSpace.BT2100_PQ;
      default:
        return null;
    }
  }

  private int tags(ColorSpace space) {
    return space.tags + alphaTags(bitmap.isPremultiplied());
  }

  private int alphaTags(boolean isPremultiplied) {
    Image.Alpha stored = isPremultiplied ? Image.Alpha.PREMULTIPLIED : Image.Alpha.STRAIGHT;
    return (bitmap.hasAlpha() ? stored : Image.Alpha.OPAQUE).ordinal() * Tags.ALPHA;
  }

  private Image.Pixels lock(Arguments arguments, Image.Format format, ColorSpace space) {
    ByteBuffer rows = Native.lockBitmap(bitmap);
    arguments.whenClosed(() -> Native.unlockBitmap(bitmap));
    return pixelsIn(rows, format, tags(space));
  }

  /** Android's getPixels gives, and its setPixels takes, sRGB colours with straight alpha. */
  private Image.Pixels convert(Arguments arguments, int[] area, boolean writes) {
    ByteBuffer rows = Tensor.allocate(DType.UINT8, height, width, 4).getBuffer();
    Rect crop = new Rect(area[0], area[1], area[0] + area[2], area[1] + area[3]);
    // The run refuses any other crop.
    if (!crop.isEmpty() && new Rect(0, 0, width, height).contains(crop)) {
      if (writes) {
        arguments.whenDrawn(() -> store(rows.asIntBuffer(), crop));
      } else {
        load(rows.asIntBuffer(), crop);
      }
    }
    return pixelsIn(rows, Image.Format.RGBA, alphaTags(false));
  }

  private Image.Pixels pixelsIn(ByteBuffer rows, Image.Format format, int tags) {
    return new Image.Pixels(
        format.code, tags, new Image.Plane(rows, rows.capacity() / height, format.bytes));
  }

  private void load(IntBuffer pixels, Rect crop) {
    int[] line = new int[crop.width()];
    for (int row = crop.top; row < crop.bottom; ++row) {
      bitmap.getPixels(line, 0, line.length, crop.left, row, line.length, 1);
      swapRedAndBlue(line);
      pixels.position(row * width + crop.left);
      pixels.put(line);
    }
  }

  private void store(IntBuffer pixels, Rect crop) {
    int[] line = new int[crop.width()];
    for (int row = crop.top; row < crop.bottom; ++row) {
      pixels.position(row * width + crop.left);
      pixels.get(line);
      swapRedAndBlue(line);
      bitmap.setPixels(line, 0, line.length, crop.left, row, line.length, 1);
    }
  }

  /** Android's colours have blue in the low byte, and RGBA has red there. */
  private static void swapRedAndBlue(int[] line) {
    for (int index = 0; index < line.length; ++index) {
      line[index] = Integer.rotateRight(Integer.reverseBytes(line[index]), 8);
    }
  }
}
