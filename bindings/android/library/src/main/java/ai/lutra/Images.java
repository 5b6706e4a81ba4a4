package ai.lutra;

import android.annotation.SuppressLint;
import android.graphics.Bitmap;
import android.graphics.ImageFormat;
import android.graphics.PixelFormat;
import android.graphics.Rect;
import android.os.Build;
import java.nio.ByteBuffer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Android's pictures. For CameraX, see {@link CameraImages}. */
public final class Images {
  private Images() {}

  /**
   * A Bitmap in ARGB_8888, RGBA_F16, RGBA_1010102 or ALPHA_8, to read or, if it is mutable, to draw
   * into. Its colour space and premultiplication go with it, and its pixels are used in place. A
   * hardware bitmap can be read too, and from Android 12 it stays on the GPU.
   */
  public static Image of(Bitmap bitmap) {
    return new Image(bitmap.getWidth(), bitmap.getHeight(), new BitmapSource(bitmap));
  }

  /**
   * A frame in YUV_420_888, YCBCR_P010, RGBA_8888, RGBA_1010102 or RGBA_F16 from a camera or an
   * ImageWriter, with its crop and without a copy. From Android 13, its data space goes with it,
   * and one whose usage allows it stays on the GPU. Keep it open during a run.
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
    int code = codeOf(format);
    return new Image(
            width,
            height,
            (arguments, area, writes) -> {
              android.media.Image frame = inner.get();
              int tags = tagsOf(frame, code);
              Image.Pixels onGpu = HardwareBuffers.of(frame, tags, arguments, writes);
              return onGpu != null ? onGpu : new Image.Pixels(code, tags, planes.get());
            })
        .cropped(crop.left, crop.top, crop.width(), crop.height())
        .rotated(degrees);
  }

  @SuppressLint("InlinedApi") // An older Android has no frames in the newer formats.
  private static int codeOf(int format) {
    switch (format) {
      case ImageFormat.YUV_420_888:
        return Image.YUV420;
      case ImageFormat.YCBCR_P010:
        return Image.YUV420_HIGH10;
      case PixelFormat.RGBA_8888:
        return Image.Format.RGBA.code;
      case PixelFormat.RGBA_1010102:
        return Image.Format.RGBA_1010102.code;
      case PixelFormat.RGBA_F16:
        return Image.Format.RGBA_F16.code;
      default:
        throw new IllegalArgumentException(
            "the image has format "
                + format
                + ", and must be YUV_420_888, YCBCR_P010, RGBA_8888, RGBA_1010102 or RGBA_F16");
    }
  }

  private static int tagsOf(android.media.@Nullable Image frame, int code) {
    int tags =
        frame != null && Build.VERSION.SDK_INT >= Build.VERSION_CODES.TIRAMISU
            ? Tags.ofDataSpace(frame.getDataSpace())
            : 0;
    return tags == 0 && code == Image.YUV420_HIGH10 ? Image.P010_TAGS : tags;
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
