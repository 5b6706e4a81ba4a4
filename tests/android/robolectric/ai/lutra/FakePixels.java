package ai.lutra;

import android.graphics.Bitmap;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Map;

/**
 * For native/jnigraphics.cc. It lends a copy of a Bitmap's bytes as Skia stores them, and so
 * premultiplied and in the bitmap's colour space, as RGBA with padded rows.
 */
final class FakePixels {
  private static final int PADDING = 12;

  /** As on Android, all the locks on one bitmap give the same memory. */
  static final Map<Object, Deque<ByteBuffer>> LOCKED = new IdentityHashMap<>();

  private FakePixels() {}

  static byte[] storedBytes(Bitmap bitmap) {
    ByteBuffer bytes = ByteBuffer.allocate(bitmap.getByteCount());
    bitmap.copyPixelsToBuffer(bytes);
    return swappedForSkia(bitmap, bytes.array());
  }

  static void store(Bitmap bitmap, byte[] rgba) {
    bitmap.copyPixelsFromBuffer(ByteBuffer.wrap(swappedForSkia(bitmap, rgba.clone())));
  }

  /** Skia stores RGBA on Android, and BGRA on Linux. */
  private static byte[] swappedForSkia(Bitmap bitmap, byte[] pixels) {
    for (int at = 0; bitmap.getConfig() == Bitmap.Config.ARGB_8888 && at < pixels.length; at += 4) {
      byte first = pixels[at];
      pixels[at] = pixels[at + 2];
      pixels[at + 2] = first;
    }
    return pixels;
  }

  static Object describe(Object given) {
    Bitmap bitmap = (Bitmap) given;
    return new int[] {bitmap.getWidth(), bitmap.getHeight(), bitmap.getRowBytes() + PADDING};
  }

  static Object lock(Object given) {
    Deque<ByteBuffer> locks = LOCKED.computeIfAbsent(given, bitmap -> new ArrayDeque<>());
    locks.push(locks.isEmpty() ? paddedRows((Bitmap) given) : locks.peek());
    return locks.peek();
  }

  private static ByteBuffer paddedRows(Bitmap bitmap) {
    int length = bitmap.getRowBytes();
    byte[] stored = storedBytes(bitmap);
    ByteBuffer rows = ByteBuffer.allocateDirect((length + PADDING) * bitmap.getHeight());
    for (int y = 0; y < bitmap.getHeight(); ++y) {
      rows.put(y * (length + PADDING), stored, y * length, length);
    }
    return rows;
  }

  static Object unlock(Object given) {
    Bitmap bitmap = (Bitmap) given;
    ByteBuffer rows = LOCKED.get(bitmap).pop();
    LOCKED.values().removeIf(Deque::isEmpty);
    int length = bitmap.getRowBytes();
    byte[] stored = new byte[bitmap.getByteCount()];
    for (int y = 0; y < bitmap.getHeight(); ++y) {
      rows.get(y * (length + PADDING), stored, y * length, length);
    }
    if (bitmap.isMutable()) {
      store(bitmap, stored);
    }
    return rows;
  }
}
