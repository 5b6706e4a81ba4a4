package ai.lutra;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tensors and images as jni/arguments.cc reads them. Their pixels are locked until closing. */
final class Arguments implements AutoCloseable {
  static final int NUMBERS = 17;
  static final int BUFFERS = 3;
  static final int MAX_RANK = 8;

  // A tensor's numbers are its dtype, its rank, its shape and, of an output, its address.
  static final int RANK = 1;
  static final int SHAPE = 2;
  static final int ADDRESS = SHAPE + MAX_RANK;

  final long[] values;
  final @Nullable ByteBuffer[] buffers;
  private final List<Runnable> unlocks = new ArrayList<>();
  private final List<Runnable> stores = new ArrayList<>();
  private int count;

  /** Only an executor's run takes a hardware buffer. */
  final boolean isForRun;

  private Arguments(int size, boolean isForRun) {
    this.isForRun = isForRun;
    values = new long[size * NUMBERS];
    buffers = new ByteBuffer[size * BUFFERS];
  }

  static Arguments of(Input[] inputs) {
    return gather(false, inputs);
  }

  static Arguments forRun(Input[] inputs, Image... frames) {
    return gather(true, inputs, frames);
  }

  private static Arguments gather(boolean isForRun, Input[] inputs, Image... frames) {
    Arguments arguments = new Arguments(inputs.length + frames.length, isForRun);
    try {
      for (Input input : inputs) {
        input.addTo(arguments);
      }
      for (Image frame : frames) {
        frame.addTo(arguments, true);
      }
      return arguments;
    } catch (RuntimeException failure) {
      arguments.close();
      throw failure;
    }
  }

  void add(long[] numbers, @Nullable ByteBuffer... data) {
    System.arraycopy(numbers, 0, values, count * NUMBERS, numbers.length);
    System.arraycopy(data, 0, buffers, count++ * BUFFERS, data.length);
  }

  void whenClosed(Runnable unlock) {
    unlocks.add(unlock);
  }

  /** {@code store} moves a frame's pixels from a copy to where they belong. */
  void whenDrawn(Runnable store) {
    stores.add(store);
  }

  /** A run that has succeeded calls this. */
  void storeFrames() {
    for (Runnable store : stores) {
      store.run();
    }
  }

  @Override
  public void close() {
    for (Runnable unlock : unlocks) {
      unlock.run();
    }
  }
}
