package ai.lutra;

import android.graphics.Bitmap;
import android.graphics.ImageFormat;
import android.graphics.PixelFormat;
import android.graphics.Rect;
import java.nio.ByteBuffer;

/** Android's pictures, without copies. */
public final class Images {
  private Images() {}

  /** An ARGB_8888 Bitmap, to read or, if it is mutable, to draw into. Its bytes count as stored. */
  public static Image of(Bitmap bitmap) {
    int width = bitmap.getWidth();
    int height = bitmap.getHeight();
    return new Image(
        Image.Format.RGBA.ordinal(),
        width,
        height,
        (arguments, writes) -> {
          check(bitmap, writes);
          if (bitmap.getWidth() != width || bitmap.getHeight() != height) {
            throw new IllegalStateException("the bitmap's size has changed");
          }
          ByteBuffer rows = Native.lockBitmap(bitmap);
          arguments.whenClosed(() -> Native.unlockBitmap(bitmap));
          return new Image.Plane[] {new Image.Plane(rows, rows.capacity() / height, 4)};
        });
  }

  /**
   * A camera's frame in YUV_420_888 or RGBA_8888, with its crop. With CameraX, pass {@code
   * proxy.getImage()} and {@code proxy.getImageInfo().getRotationDegrees()}. Keep it open during a
   * run.
   */
  public static Image of(android.media.Image frame, int rotationDegrees) {
    boolean isYuv = frame.getFormat() == ImageFormat.YUV_420_888;
    if (!isYuv && frame.getFormat() != PixelFormat.RGBA_8888) {
      throw new IllegalArgumentException(
          "the image has format " + frame.getFormat() + ", and must be YUV_420_888 or RGBA_8888");
    }
    int format = isYuv ? Image.YUV420 : Image.Format.RGBA.ordinal();
    Rect crop = frame.getCropRect();
    // Asking for the planes at each use throws once the frame is closed, and its memory gone.
    return new Image(
            format, frame.getWidth(), frame.getHeight(), (arguments, writes) -> planesOf(frame))
        .cropped(crop.left, crop.top, crop.width(), crop.height())
        .rotated(rotationDegrees);
  }

  private static void check(Bitmap bitmap, boolean writes) {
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
  }

  private static Image.Plane[] planesOf(android.media.Image frame) {
    android.media.Image.Plane[] given = frame.getPlanes();
    Image.Plane[] planes = new Image.Plane[given.length];
    for (int index = 0; index < given.length; ++index) {
      // Another reader may have moved its position.
      ByteBuffer bytes = given[index].getBuffer().duplicate();
      bytes.rewind();
      planes[index] =
          new Image.Plane(bytes, given[index].getRowStride(), given[index].getPixelStride());
    }
    return planes;
  }
}
