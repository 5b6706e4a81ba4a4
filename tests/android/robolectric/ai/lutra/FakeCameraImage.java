package ai.lutra;

import android.graphics.ImageFormat;
import java.nio.ByteBuffer;

/** Like a real one, it refuses to give its planes once it is closed. */
final class FakeCameraImage extends android.media.Image {
  final CameraFrame frame = new CameraFrame();
  int format = ImageFormat.YUV_420_888;
  private boolean isClosed;

  FakeCameraImage() {
    mIsImageValid = true;
  }

  private static Plane plane(ByteBuffer bytes, int pixelStride) {
    // As if something had read it already.
    ByteBuffer consumed = bytes.duplicate().position(bytes.limit());
    return new Plane() {
      @Override
      public ByteBuffer getBuffer() {
        return consumed;
      }

      @Override
      public int getRowStride() {
        return CameraFrame.STRIDE;
      }

      @Override
      public int getPixelStride() {
        return pixelStride;
      }
    };
  }

  @Override
  public Plane[] getPlanes() {
    if (isClosed) {
      throw new IllegalStateException("Image is already closed");
    }
    return new Plane[] {plane(frame.y, 1), plane(frame.u, 2), plane(frame.v, 2)};
  }

  @Override
  public int getFormat() {
    return format;
  }

  @Override
  public int getWidth() {
    return CameraFrame.WIDTH;
  }

  @Override
  public int getHeight() {
    return CameraFrame.HEIGHT;
  }

  @Override
  public long getTimestamp() {
    return 0;
  }

  @Override
  public int getTransform() {
    return 0;
  }

  @Override
  public int getScalingMode() {
    return 0;
  }

  @Override
  public void close() {
    isClosed = true;
  }
}
