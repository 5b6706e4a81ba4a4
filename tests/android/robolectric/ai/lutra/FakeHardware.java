package ai.lutra;

import android.graphics.PixelFormat;
import android.hardware.HardwareBuffer;
import android.hardware.SyncFence;
import java.nio.ByteBuffer;
import java.util.IdentityHashMap;
import java.util.Map;

/** An RGBA frame that has no planes, for native/android.cc. */
final class FakeHardware extends FakeImage {
  static final int WIDTH = 5;
  static final int HEIGHT = 3;
  private static final Map<Object, ByteBuffer> PIXELS = new IdentityHashMap<>();

  final ByteBuffer pixels = ByteBuffer.allocateDirect(4 * WIDTH * HEIGHT);
  private final long usage;

  FakeHardware(long usage) {
    super(PixelFormat.RGBA_8888, WIDTH, HEIGHT);
    this.usage = usage;
  }

  static Object pixelsOf(Object buffer) {
    return PIXELS.remove(buffer);
  }

  @Override
  public HardwareBuffer getHardwareBuffer() {
    HardwareBuffer buffer =
        HardwareBuffer.create(WIDTH, HEIGHT, HardwareBuffer.RGBA_8888, 1, usage);
    PIXELS.put(buffer, pixels);
    return buffer;
  }

  @Override
  public SyncFence getFence() {
    return SyncFence.createEmpty();
  }

  @Override
  public Plane[] getPlanes() {
    throw new IllegalStateException("the CPU may not lock it");
  }
}
