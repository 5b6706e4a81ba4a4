package ai.lutra;

import android.graphics.Bitmap;
import android.graphics.ColorSpace;
import android.graphics.Rect;
import android.os.Build;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;

/** A Bitmap's pixels: its own if they are sRGB, and otherwise a copy that Android converts. */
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
    return isSrgb() ? lock(arguments) : convert(arguments, area, writes);
  }

  private boolean isHardware() {
    return Build.VERSION.SDK_INT >= Build.VERSION_CODES.O
        && bitmap.getConfig() == Bitmap.Config.HARDWARE;
  }

  /** The GPU would read a translucent or a wide bitmap's bytes as if they were straight sRGB. */
  private Image.Pixels openHardware(Arguments arguments, int[] area) {
    Image.Pixels onGpu =
        bitmap.hasAlpha() || !isSrgb() ? null : HardwareBuffers.of(bitmap, arguments);
    if (onGpu != null) {
      return onGpu;
    }
    Bitmap copy = bitmap.copy(Bitmap.Config.ARGB_8888, false);
    if (copy == null) {
      throw new IllegalStateException("the hardware bitmap cannot be copied");
    }
    return new BitmapSource(copy).open(arguments, area, false);
  }

  private void check(boolean writes) {
    if (bitmap.isRecycled()) {
      throw new IllegalStateException("the bitmap is recycled");
    }
    if (bitmap.getConfig() != Bitmap.Config.ARGB_8888) {
      throw new IllegalArgumentException(
          "the bitmap is " + bitmap.getConfig() + "; copy it as ARGB_8888 first");
    }
    if (writes && !bitmap.isMutable()) {
      throw new IllegalArgumentException("a frame's bitmap must be mutable");
    }
    if (bitmap.getWidth() != width || bitmap.getHeight() != height) {
      throw new IllegalStateException("the bitmap's size has changed");
    }
  }

  private boolean isSrgb() {
    if (Build.VERSION.SDK_INT < Build.VERSION_CODES.O) {
      return true;
    }
    ColorSpace space = bitmap.getColorSpace();
    return space == null || space.isSrgb();
  }

  private Image.Pixels lock(Arguments arguments) {
    ByteBuffer rows = Native.lockBitmap(bitmap);
    arguments.whenClosed(() -> Native.unlockBitmap(bitmap));
    return pixelsIn(
        rows, bitmap.isPremultiplied() ? Image.Alpha.PREMULTIPLIED : Image.Alpha.STRAIGHT);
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
    return pixelsIn(rows, Image.Alpha.STRAIGHT);
  }

  private Image.Pixels pixelsIn(ByteBuffer rows, Image.Alpha alpha) {
    return new Image.Pixels(
        bitmap.hasAlpha() ? alpha : Image.Alpha.OPAQUE,
        new Image.Plane(rows, rows.capacity() / height, 4));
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
