package ai.lutra;

import android.graphics.Bitmap;
import java.nio.ByteBuffer;
import java.util.IdentityHashMap;
import java.util.Map;

/** For native/jnigraphics.cc. It lends a copy of a Bitmap's pixels, as RGBA with padded rows. */
final class FakePixels {
  private static final int PADDING = 12;
  static final Map<Object, ByteBuffer> LOCKED = new IdentityHashMap<>();

  private FakePixels() {}

  static Object describe(Object given) {
    Bitmap bitmap = (Bitmap) given;
    return new int[] {bitmap.getWidth(), bitmap.getHeight(), bitmap.getRowBytes() + PADDING};
  }

  static Object lock(Object given) {
    Bitmap bitmap = (Bitmap) given;
    ByteBuffer rows =
        ByteBuffer.allocateDirect((bitmap.getRowBytes() + PADDING) * bitmap.getHeight());
    for (int y = 0; y < bitmap.getHeight(); ++y, rows.position(rows.position() + PADDING)) {
      for (int x = 0; x < bitmap.getWidth(); ++x) {
        rows.putInt(Integer.rotateLeft(bitmap.getPixel(x, y), 8));
      }
    }
    LOCKED.put(bitmap, rows);
    return rows;
  }

  static Object unlock(Object given) {
    Bitmap bitmap = (Bitmap) given;
    ByteBuffer rows = LOCKED.remove(bitmap).rewind();
    for (int y = 0;
        bitmap.isMutable() && y < bitmap.getHeight();
        ++y, rows.position(rows.position() + PADDING)) {
      for (int x = 0; x < bitmap.getWidth(); ++x) {
        bitmap.setPixel(x, y, Integer.rotateRight(rows.getInt(), 8));
      }
    }
    return rows;
  }
}
