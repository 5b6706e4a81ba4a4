package ai.lutra;

import java.nio.ByteBuffer;

/**
 * Describes pixels that the app owns. Its picture is the crop, turned upright. It is immutable, and
 * whatever uses the pixels checks the description first.
 */
public final class Image extends Input {
  /** The order of a pixel's bytes. Alpha is not premultiplied. */
  public enum Format {
    RGB(3),
    RGBA(4),
    BGRA(4),
    GREY(1);

    final int bytes;

    Format(int bytes) {
      this.bytes = bytes;
    }
  }

  /** The matrix and range of YUV. Limited range puts black at 16 and white at 235. */
  public enum Encoding {
    BT601_FULL,
    BT601_LIMITED,
    BT709_FULL,
    BT709_LIMITED
  }

  /** The remaining bytes of a direct buffer. The last row needs no padding. */
  public static final class Plane {
    final ByteBuffer bytes;
    final int rowStride;
    final int pixelStride;

    public Plane(ByteBuffer bytes, int rowStride, int pixelStride) {
      this.bytes = Native.remainingOf(bytes);
      this.rowStride = rowStride;
      this.pixelStride = pixelStride;
    }
  }

  /** How pixels store alpha, in the order of jni/alpha.h. */
  enum Alpha {
    STRAIGHT,
    PREMULTIPLIED,
    OPAQUE
  }

  static final class Pixels {
    final Alpha alpha;
    final Plane[] planes;

    /** Unless zero, the pixels lie in this native HardwareBuffer, and there are no planes. */
    final long hardware;

    Pixels(Alpha alpha, Plane... planes) {
      this.alpha = alpha;
      this.planes = planes;
      hardware = 0;
    }

    Pixels(long hardware) {
      alpha = Alpha.STRAIGHT;
      planes = new Plane[0];
      this.hardware = hardware;
    }
  }

  /** Finds the pixels for one call, and has {@code arguments} let go of them afterwards. */
  interface Source {
    /** {@code area} is the left, top, width and height of the stored pixels that are used. */
    Pixels open(Arguments arguments, int[] area, boolean writes);
  }

  static final int YUV420 = 4;
  private static final int PLATFORM_BUFFER = 200;

  // The places of its numbers in Arguments. The planes' strides are the last six, or else a
  // hardware buffer's handle is the first of those.
  private static final int FORMAT = 1;
  private static final int WIDTH = 2;
  private static final int HEIGHT = 3;
  private static final int ENCODING = 4;
  private static final int CROP = 5;
  private static final int ORIENTATION = 9;
  private static final int ALPHA = 10;
  private static final int STRIDES = 11;

  private final Source source;
  private final long[] numbers;

  Image(int format, int width, int height, Source source) {
    this(source, new long[Arguments.NUMBERS]);
    numbers[0] = DType.IMAGE.ordinal();
    numbers[FORMAT] = format;
    numbers[WIDTH] = width;
    numbers[HEIGHT] = height;
  }

  private Image(Source source, long[] numbers) {
    this.source = source;
    this.numbers = numbers;
  }

  /** An image whose rows have no padding. */
  public static Image packed(Format format, ByteBuffer pixels, int width, int height) {
    return packed(
        format,
        pixels,
        width,
        height,
        (int) Math.min((long) width * format.bytes, Integer.MAX_VALUE));
  }

  public static Image packed(
      Format format, ByteBuffer pixels, int width, int height, int rowStride) {
    Pixels given = new Pixels(Alpha.STRAIGHT, new Plane(pixels, rowStride, format.bytes));
    return new Image(format.ordinal(), width, height, (arguments, area, writes) -> given);
  }

  /** Three planes wherever they lie, as Android's YUV_420_888 and CameraX give them. */
  public static Image yuv420(Plane y, Plane u, Plane v, int width, int height) {
    Pixels given = new Pixels(Alpha.STRAIGHT, y, u, v);
    return new Image(YUV420, width, height, (arguments, area, writes) -> given);
  }

  public Image encoded(Encoding encoding) {
    return with(ENCODING, encoding.ordinal());
  }

  /** The crop is in stored pixels. */
  public Image cropped(int left, int top, int width, int height) {
    if (width < 1 || height < 1) {
      throw new IllegalArgumentException("the crop is empty");
    }
    return with(CROP, left, top, width, height);
  }

  /** The orientation is EXIF's number, from 1 to 8. */
  public Image oriented(int orientation) {
    return with(ORIENTATION, orientation);
  }

  /** Turns the picture further, clockwise, by a multiple of 90 degrees. */
  public Image rotated(int degrees) {
    return oriented(Native.reorient((int) numbers[ORIENTATION], degrees, false));
  }

  /** Swaps the picture's left and right, as a front camera's preview does. */
  public Image mirrored() {
    return oriented(Native.reorient((int) numbers[ORIENTATION], 0, true));
  }

  /** The picture's width, once it is cropped and upright. */
  public int getWidth() {
    return storedSize(isOnItsSide() ? 1 : 0);
  }

  public int getHeight() {
    return storedSize(isOnItsSide() ? 0 : 1);
  }

  /** The transform from the picture to stored pixels. */
  public Transform toStored() {
    return new Transform(new Records(Native.toStored(numbers, new ByteBuffer[Arguments.BUFFERS])));
  }

  private boolean isOnItsSide() {
    return numbers[ORIENTATION] > 4;
  }

  private int storedSize(int axis) {
    long cropped = numbers[CROP + 2 + axis];
    return (int) (cropped != 0 ? cropped : numbers[WIDTH + axis]);
  }

  private Image with(int place, long... replacements) {
    long[] changed = numbers.clone();
    System.arraycopy(replacements, 0, changed, place, replacements.length);
    return new Image(source, changed);
  }

  @Override
  void addTo(Arguments arguments) {
    addTo(arguments, false);
  }

  void addTo(Arguments arguments, boolean writes) {
    int[] area = {(int) numbers[CROP], (int) numbers[CROP + 1], storedSize(0), storedSize(1)};
    Pixels pixels = source.open(arguments, area, writes);
    Plane[] planes = pixels.planes;
    long[] complete = numbers.clone();
    complete[ALPHA] = pixels.alpha.ordinal();
    if (pixels.hardware != 0) {
      complete[FORMAT] = PLATFORM_BUFFER;
      complete[STRIDES] = pixels.hardware;
    }
    ByteBuffer[] buffers = new ByteBuffer[planes.length];
    for (int index = 0; index < planes.length; ++index) {
      buffers[index] = planes[index].bytes;
      // A read-only buffer may be a mapping, and writing to that would end the process.
      if (writes && buffers[index].isReadOnly()) {
        throw new IllegalArgumentException("a frame's buffer is read-only");
      }
      complete[STRIDES + 2 * index] = planes[index].rowStride;
      complete[STRIDES + 2 * index + 1] = planes[index].pixelStride;
    }
    arguments.add(complete, buffers);
  }
}
