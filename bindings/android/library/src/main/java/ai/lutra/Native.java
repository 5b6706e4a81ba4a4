package ai.lutra;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/**
 * The C API. Text crosses as UTF-8, since JNI aborts on bytes that are not its own variant of that.
 * Results with several parts come back as {@link Records}.
 */
final class Native {
  static {
    System.loadLibrary("lutra_jni");
  }

  private Native() {}

  static byte @Nullable [] utf8(@Nullable String text) {
    if (text == null) {
      return null;
    }
    if (text.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("the text has a null character");
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }

  /** A view of the buffer's remaining bytes, which keeps them alive. */
  static ByteBuffer remainingOf(ByteBuffer buffer) {
    if (!buffer.isDirect()) {
      throw new IllegalArgumentException(
          "the buffer must be direct; see ByteBuffer.allocateDirect");
    }
    return buffer.slice();
  }

  /** Loads from the path if there is one, else from the memory, and else from the descriptor. */
  static native long loadProgram(
      byte @Nullable [] path,
      @Nullable ByteBuffer memory,
      int descriptor,
      long offset,
      long length,
      boolean trustsWeights,
      byte @Nullable [] weightsPath,
      @Nullable ByteBuffer weights,
      byte @Nullable [] cacheFolder);

  static native void freeProgram(long program);

  static native byte[] describeProgram(long program);

  static native byte @Nullable [] metadata(long program, byte @Nullable [] key);

  static native long createBackend(byte @Nullable [] name, byte @Nullable [] cacheFolder);

  static native void freeBackend(long backend);

  /** {@code options} holds names and values by turns, each ended by a null. */
  static native long createExecutor(
      long program, byte[] options, long[] backends, @Nullable ByteBuffer arena);

  static native byte[] benchmark(
      long program,
      byte[] options,
      long[] backends,
      long[] values,
      @Nullable ByteBuffer[] buffers,
      double seconds,
      int runs,
      boolean json);

  static native void freeExecutor(long executor);

  /** Describes the outputs in {@code outputs}, as {@link Arguments} does tensors. */
  static native void run(
      long executor,
      boolean onlyPrepares,
      int inputCount,
      long[] values,
      @Nullable ByteBuffer[] buffers,
      long[] outputs,
      @Nullable Object listener);

  /** Fills {@code target} from an output that the latest run described. */
  static native void copyOutput(long address, ByteBuffer target);

  static native byte[] profile(
      long executor, int inputCount, long[] values, @Nullable ByteBuffer[] buffers);

  static native byte[] placement(long executor);

  static native byte[] memoryUse(long executor);

  static native void releaseMemory(long executor);

  static native void resetState(long executor);

  static native byte[] toPicture(long executor, int input);

  static native void cancel(long executor);

  static native int threads(long executor);

  /** The orientation after turning clockwise, and then mirroring if asked. */
  static native int reorient(int orientation, int degrees, boolean mirrors);

  static native byte[] toStored(long[] values, @Nullable ByteBuffer[] buffers);

  static native long loadCube(byte @Nullable [] path);

  static native long parseCube(byte[] bytes);

  static native long tableFromEntries(float[] entries, int size);

  static native long tableFromPicture(long[] values, @Nullable ByteBuffer[] buffers, int layout);

  /** A Hald CLUT from one image, or a fit between two. */
  static native long tableFromImages(
      long[] values, @Nullable ByteBuffer[] buffers, int size, float smoothness, boolean adaptive);

  static native void freeTable(long table);

  static native byte[] describeTable(long table);

  static native byte[] toCube(long table);

  static native long toProgram(long table, boolean tetrahedral, int space);

  /** {@code listener} is a {@link SelfTest.StepListener}. */
  static native byte[] selfTest(double seconds, Object listener);

  /** Whether a view of a buffer from {@link #allocateBuffer} keeps that buffer reachable. */
  static native boolean viewsKeepTheirBuffer();

  /** Zeros on the native heap, whose address {@link #freeBuffer} must be given. */
  static native ByteBuffer allocateBuffer(int bytes);

  static native long addressOf(ByteBuffer direct);

  static native void freeBuffer(long address);

  /** The rows of a Bitmap, valid until it is unlocked. */
  static native ByteBuffer lockBitmap(Object bitmap);

  static native void unlockBitmap(Object bitmap);

  /** Gives zero if this build or this device cannot take a HardwareBuffer of that size. */
  static native long wrapHardwareBuffer(Object buffer, int width, int height);

  static native void freeHardwareBuffer(long handle);
}
