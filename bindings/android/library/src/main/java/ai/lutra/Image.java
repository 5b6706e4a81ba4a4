package ai.lutra;

import java.nio.ByteBuffer;

/**
 * Describes pixels that the app owns. Its picture is the crop, turned upright. It is immutable, and
 * whatever uses the pixels checks the description first.
 */
public final class Image extends Input {
  /** The order of a pixel's samples. Those over a byte are little-endian. */
  public enum Format {
    RGB(0, 3),
    RGBA(1, 4),
    BGRA(2, 4),
    GREY(3, 1),
    RGB_16(5, 6),
    RGBA_16(6, 8),
    GREY_16(7, 2),
    RGBA_F16(8, 8),
    /** A word of 32 bits, with red lowest. */
    RGBA_1010102(9, 4),
    /** A mask, which takes a result's alpha, or else its grey. */
    ALPHA(13, 1);

    /** The C API's number. */
    final int code;

    final int bytes;

    Format(int code, int bytes) {
      this.code = code;
      this.bytes = bytes;
    }
  }

  /** The matrix and range of YUV. Limited range puts black at 16 and white at 235. */
  public enum Encoding {
    BT601_FULL,
    BT601_LIMITED,
    BT709_FULL,
    BT709_LIMITED,
    BT2020_FULL,
    BT2020_LIMITED
  }

  /** Where a sample of U and V lies among its four pixels. With none, it is not interpolated. */
  public enum Siting {
    NONE,
    CENTER,
    LEFT,
    TOP_LEFT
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

  /** How pixels store alpha. An opaque frame shows a translucent result over black. */
  public enum Alpha {
    STRAIGHT,
    PREMULTIPLIED,
    OPAQUE
  }

  /** What a source finds. The image's own tags outrank these. */
  static final class Pixels {
    final int format;
    final int tags;
    final Plane[] planes;

    /** Unless zero, the pixels lie in this native HardwareBuffer, and there are no planes. */
    final long hardware;

    Pixels(int format, int tags, Plane... planes) {
      this.format = format;
      this.tags = tags;
      this.planes = planes;
      hardware = 0;
    }

    Pixels(long hardware, int tags) {
      format = PLATFORM_BUFFER;
      this.tags = tags;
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
  static final int YUV420_HIGH10 = 11;
  static final int P010_TAGS =
      Encoding.BT2020_LIMITED.ordinal() + Siting.LEFT.ordinal() * Tags.SITING;
  private static final int PLATFORM_BUFFER = 200;

  // The places of its numbers in Arguments. The planes' strides are the last six, or else a
  // hardware buffer's handle is the first of those.
  private static final int FORMAT = 1;
  private static final int WIDTH = 2;
  private static final int HEIGHT = 3;
  private static final int ENCODING = 4;
  private static final int CROP = 5;
  private static final int ORIENTATION = 9;
  private static final int STATED_TAGS = 10;
  private static final int STRIDES = 11;

  private final Source source;
  private final long[] numbers;

  Image(int width, int height, Source source) {
    this(source, new long[Arguments.NUMBERS]);
    numbers[0] = DType.IMAGE.ordinal();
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
    Pixels given = new Pixels(format.code, 0, new Plane(pixels, rowStride, format.bytes));
    return new Image(width, height, (arguments, area, writes) -> given);
  }

  /** Three planes wherever they lie, as Android's YUV_420_888 and CameraX give them. */
  public static Image yuv420(Plane y, Plane u, Plane v, int width, int height) {
    Pixels given = new Pixels(YUV420, 0, y, u, v);
    return new Image(width, height, (arguments, area, writes) -> given);
  }

  /** The same with 10 bits in the top of 16. It starts as limited BT.2020, sited left. */
  public static Image p010(Plane y, Plane u, Plane v, int width, int height) {
    Pixels given = new Pixels(YUV420_HIGH10, P010_TAGS, y, u, v);
    return new Image(width, height, (arguments, area, writes) -> given);
  }

  public Image encoded(Encoding encoding) {
    return tagged(Tags.groupOf(Tags.MATRIX), encoding.ordinal());
  }

  /** An image is in sRGB, unless Android or this says otherwise. */
  public Image inColorSpace(ColorSpace space) {
    return tagged(Tags.groupOf(Tags.PRIMARIES) | Tags.groupOf(Tags.TRANSFER), space.tags);
  }

  public Image withAlpha(Alpha alpha) {
    return tagged(Tags.groupOf(Tags.ALPHA), alpha.ordinal() * Tags.ALPHA);
  }

  public Image sited(Siting siting) {
    return tagged(Tags.groupOf(Tags.SITING), siting.ordinal() * Tags.SITING);
  }

  /** Drawing into 8 bits then adds an ordered dither, which hides banding. */
  public Image dithered() {
    return tagged(Tags.DITHER, Tags.DITHER);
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

  private Image tagged(int groups, int tags) {
    return with(ENCODING, numbers[ENCODING] & ~groups | tags)
        .with(STATED_TAGS, numbers[STATED_TAGS] | groups);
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
    complete[FORMAT] = pixels.format;
    complete[ENCODING] |= pixels.tags & ~numbers[STATED_TAGS];
    complete[STRIDES] = pixels.hardware;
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
