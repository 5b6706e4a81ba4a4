package ai.lutra;

import android.graphics.Bitmap;
import android.graphics.ImageFormat;
import android.graphics.PixelFormat;
import android.graphics.Rect;
import java.nio.ByteBuffer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Android's pictures. For CameraX, see {@link CameraImages}. */
public final class Images {
  private Images() {}

  /**
   * An ARGB_8888 Bitmap, to read or, if it is mutable, to draw into. A program sees and draws sRGB
   * colours with straight alpha, whatever the bitmap stores. An opaque sRGB one is never copied. A
   * hardware bitmap can be read too, and from Android 12 an opaque sRGB one stays on the GPU.
   */
  public static Image of(Bitmap bitmap) {
    return new Image(
        Image.Format.RGBA.ordinal(),
        bitmap.getWidth(),
        bitmap.getHeight(),
        new BitmapSource(bitmap));
  }

  /**
   * A frame in YUV_420_888 or RGBA_8888 from a camera or an ImageWriter, with its crop and without
   * a copy. From Android 13, one whose usage allows it stays on the GPU. Keep it open during a run.
   */
  public static Image of(android.media.Image frame, int rotationDegrees) {
    return frame(
        frame.getFormat(),
        frame.getWidth(),
        frame.getHeight(),
        frame.getCropRect(),
        rotationDegrees,
        () -> frame,
        () -> planesOf(frame));
  }

  /** The planes are asked for at each use, which throws once the frame and its memory are gone. */
  static Image frame(
      int format,
      int width,
      int height,
      Rect crop,
      int degrees,
      Supplier<android.media.@Nullable Image> inner,
      Supplier<Image.Plane[]> planes) {
    boolean isYuv = format == ImageFormat.YUV_420_888;
    if (!isYuv && format != PixelFormat.RGBA_8888) {
      throw new IllegalArgumentException(
          "the image has format " + format + ", and must be YUV_420_888 or RGBA_8888");
    }
    return new Image(
            isYuv ? Image.YUV420 : Image.Format.RGBA.ordinal(),
            width,
            height,
            (arguments, area, writes) -> {
              Image.Pixels onGpu = HardwareBuffers.of(inner.get(), arguments, writes);
              return onGpu != null ? onGpu : new Image.Pixels(Image.Alpha.STRAIGHT, planes.get());
            })
        .cropped(crop.left, crop.top, crop.width(), crop.height())
        .rotated(degrees);
  }

  static Image.Plane plane(ByteBuffer buffer, int rowStride, int pixelStride) {
    // Another reader may have moved its position.
    ByteBuffer bytes = buffer.duplicate();
    bytes.rewind();
    return new Image.Plane(bytes, rowStride, pixelStride);
  }

  private static Image.Plane[] planesOf(android.media.Image frame) {
    android.media.Image.Plane[] given = frame.getPlanes();
    Image.Plane[] planes = new Image.Plane[given.length];
    for (int index = 0; index < given.length; ++index) {
      android.media.Image.Plane plane = given[index];
      planes[index] = plane(plane.getBuffer(), plane.getRowStride(), plane.getPixelStride());
    }
    return planes;
  }
}
