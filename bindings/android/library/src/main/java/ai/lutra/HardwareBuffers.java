package ai.lutra;

import android.graphics.Bitmap;
import android.hardware.HardwareBuffer;
import android.hardware.SyncFence;
import android.os.Build;
import org.jspecify.annotations.Nullable;

/** Finds the HardwareBuffer behind a picture. Each gives null where the GPU cannot use one. */
final class HardwareBuffers {
  private HardwareBuffers() {}

  static Image.@Nullable Pixels of(Bitmap bitmap, int tags, Arguments arguments) {
    if (!arguments.isForRun || Build.VERSION.SDK_INT < Build.VERSION_CODES.S) {
      return null;
    }
    try (HardwareBuffer buffer = bitmap.getHardwareBuffer()) {
      return wrap(buffer, bitmap.getWidth(), bitmap.getHeight(), tags, arguments);
    }
  }

  static Image.@Nullable Pixels of(
      android.media.@Nullable Image frame, int tags, Arguments arguments, boolean writes) {
    // Earlier versions do not say when a frame is ready, except by locking it.
    if (frame == null
        || !arguments.isForRun
        || Build.VERSION.SDK_INT < Build.VERSION_CODES.TIRAMISU) {
      return null;
    }
    long usage =
        writes ? HardwareBuffer.USAGE_GPU_COLOR_OUTPUT : HardwareBuffer.USAGE_GPU_SAMPLED_IMAGE;
    try (HardwareBuffer buffer = frame.getHardwareBuffer()) {
      if (buffer == null || (buffer.getUsage() & usage) == 0) {
        return null;
      }
      try (SyncFence ready = frame.getFence()) {
        ready.awaitForever();
      }
      return wrap(buffer, frame.getWidth(), frame.getHeight(), tags, arguments);
    } catch (java.io.IOException | UnsupportedOperationException unavailable) {
      return null;
    }
  }

  private static Image.@Nullable Pixels wrap(
      @Nullable Object buffer, int width, int height, int tags, Arguments arguments) {
    long handle = buffer != null ? Native.wrapHardwareBuffer(buffer, width, height) : 0;
    if (handle == 0) {
      return null;
    }
    arguments.whenClosed(() -> Native.freeHardwareBuffer(handle));
    return new Image.Pixels(handle, tags);
  }
}
