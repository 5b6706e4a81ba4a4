package ai.lutra;

import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An immutable colour grade. Its programs outlive closing it. */
public final class ColorTable implements AutoCloseable {
  /** How a picture holds a table of size N. In each layout, red runs from left to right. */
  public enum Layout {
    // The order is that of the C API's constants.
    /** The picture's size and the table's smoothness decide. An ambiguous picture is an error. */
    AUTO,
    /** A square whose pixels, row by row, are the entries in order. */
    HALD,
    /** A grid of N tiles of N by N pixels. Green runs down a tile, and blue from tile to tile. */
    TILES,
    /** One row or one column of such tiles. */
    STRIP,
    /** One row of tiles in which green runs upwards. */
    FLIPPED_STRIP
  }

  private final Handle handle;
  private final int size;
  private final String title;

  private ColorTable(long address) {
    handle = new Handle(this, "colour table", address, Native::freeTable, null);
    Records records = new Records(handle.use(Native::describeTable));
    size = (int) records.integer();
    title = records.text();
  }

  /** The file is in Adobe's or Resolve's form. An error names the line. */
  public static ColorTable loadCube(File file) {
    return new ColorTable(Native.loadCube(Native.utf8(file.getPath())));
  }

  public static ColorTable parseCube(byte[] contents) {
    return new ColorTable(Native.parseCube(Objects.requireNonNull(contents)));
  }

  /** {@code entries} is [3, size, size, size]: the output channel, then blue, green and red. */
  public static ColorTable fromEntries(float[] entries, int size) {
    return new ColorTable(Native.tableFromEntries(Objects.requireNonNull(entries), size));
  }

  /** Reads a Hald CLUT, a grid of tiles or a strip. */
  public static ColorTable fromPicture(Image picture) {
    return fromPicture(picture, Layout.AUTO);
  }

  public static ColorTable fromPicture(Image picture, Layout layout) {
    try (Arguments given = Arguments.of(new Input[] {picture})) {
      return new ColorTable(Native.tableFromPicture(given.values, given.buffers, layout.ordinal()));
    }
  }

  /** A picture that plainly holds tiles is an error. */
  public static ColorTable fromHald(Image picture) {
    return fromImages(0, 0, false, picture);
  }

  /** Learns the smooth table that best turns one picture into another of the same shape. */
  public static ColorTable fit(Image before, Image after) {
    return fit(before, after, 0, 0, false);
  }

  /** A size or a smoothness of zero means the default. {@code adaptive} also learns a shaper. */
  public static ColorTable fit(
      Image before, Image after, int size, float smoothness, boolean adaptive) {
    return fromImages(size, smoothness, adaptive, before, after);
  }

  private static ColorTable fromImages(
      int size, float smoothness, boolean adaptive, Image... images) {
    try (Arguments given = Arguments.of(images)) {
      return new ColorTable(
          Native.tableFromImages(given.values, given.buffers, size, smoothness, adaptive));
    }
  }

  /** The number of points along each axis, or zero where there is only a 1D table. */
  public int getSize() {
    return size;
  }

  public String getTitle() {
    return title;
  }

  public String toCube() {
    return new String(handle.use(Native::toCube), StandardCharsets.UTF_8);
  }

  /** A program for {@link Executor#draw}, which interpolates trilinearly, in sRGB. */
  public Program toProgram() {
    return toProgram(false);
  }

  public Program toProgram(boolean tetrahedral) {
    return toProgram(tetrahedral, ColorSpace.SRGB);
  }

  /** {@code space} is what the table was made for. With null, it works on a picture's numbers. */
  public Program toProgram(boolean tetrahedral, @Nullable ColorSpace space) {
    int tags = space != null ? space.tags : -1;
    return new Program(handle.use(address -> Native.toProgram(address, tetrahedral, tags)), null);
  }

  @Override
  public void close() {
    handle.close();
  }
}
