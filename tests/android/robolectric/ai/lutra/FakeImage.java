package ai.lutra;

import java.nio.ByteBuffer;

/** The parts of a frame that do not depend on where its pixels are. */
abstract class FakeImage extends android.media.Image {
  int format;
  private final int width;
  private final int height;

  FakeImage(int format, int width, int height) {
    this.format = format;
    this.width = width;
    this.height = height;
    mIsImageValid = true;
  }

  static Plane plane(ByteBuffer bytes, int rowStride, int pixelStride) {
    // As if something had read it already.
    ByteBuffer consumed = bytes.duplicate().position(bytes.limit());
    return new Plane() {
      @Override
      public ByteBuffer getBuffer() {
        return consumed;
      }

      @Override
      public int getRowStride() {
        return rowStride;
      }

      @Override
      public int getPixelStride() {
        return pixelStride;
      }
    };
  }

  @Override
  public int getFormat() {
    return format;
  }

  @Override
  public int getWidth() {
    return width;
  }

  @Override
  public int getHeight() {
    return height;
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
  public void close() {}
}
