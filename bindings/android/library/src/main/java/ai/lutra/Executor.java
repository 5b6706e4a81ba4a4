package ai.lutra;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Runs one method of a program. A call that overlaps another throws {@link
 * LutraException.Code#BUSY}; for concurrent runs, build several. Any thread may cancel or close it
 * at any time.
 */
public final class Executor implements AutoCloseable {
  /** An executor's options. {@link Program#executor} makes a builder. */
  public static final class Builder {
    private final Program program;

    /** The options that are not at their defaults, by their names in bindings/common/options.h. */
    private final Map<String, String> named = new HashMap<>();

    private Backend[] backends = {};
    private boolean reusesOutputs;
    private @Nullable ByteBuffer arena;
    private @Nullable ProgressListener listener;

    /** A native call that takes these options. */
    interface Call<T> {
      T apply(long program, byte[] options, long[] backends);
    }

    Builder(Program program) {
      this.program = program;
    }

    /** The method to run, which is the first by default. */
    public Builder method(String name) {
      return set("method", name);
    }

    /** The default is one thread for each performance core. The count never changes a result. */
    public Builder threads(int count) {
      return set("threads", count == 0 ? null : count);
    }

    /** Saves power rather than time, with few threads that keep to efficient cores. */
    public Builder economy(boolean savesPower) {
      return set("economy", savesPower);
    }

    /** The backends to try, best first. Nodes that they decline run on the CPU. */
    public Builder backends(Backend... inOrder) {
      backends = inOrder.clone();
      return this;
    }

    /**
     * The most bytes to take beyond inputs, outputs and weights. A picture that needs more runs in
     * tiles. Zero means no limit.
     */
    public Builder memoryBudget(long bytes) {
      if (bytes < 0) {
        throw new IllegalArgumentException("the budget is negative");
      }
      return set("memory_budget", bytes == 0 ? null : bytes);
    }

    /**
     * Lends the remaining bytes to the next executor that is built. Nothing else may touch them
     * until that is closed.
     */
    public Builder arena(ByteBuffer direct) {
      if (direct.isReadOnly() || !direct.hasRemaining()) {
        throw new IllegalArgumentException("the arena is read-only or empty");
      }
      arena = Native.remainingOf(direct);
      return this;
    }

    public Builder onProgress(ProgressListener progress) {
      listener = progress;
      return this;
    }

    /**
     * Has each run overwrite the tensors that the run before gave, where their shapes are the same.
     * A camera loop then allocates no buffers, and must be done with one result before the next.
     */
    public Builder reuseOutputs(boolean reuses) {
      reusesOutputs = reuses;
      return this;
    }

    /** Lets the network compute in half precision, where the device has it. */
    public Builder fp16(boolean allowed) {
      return set("fp16", allowed);
    }

    /** Fails, rather than falling back to the CPU. */
    public Builder strict(boolean isStrict) {
      return set("strict", isStrict);
    }

    /** Answers on the CPU until a backend has proved to agree with it, and to be faster. */
    public Builder checked(boolean isChecked) {
      return set("checked", isChecked);
    }

    public Executor build() {
      ByteBuffer lent = arena;
      arena = null;
      return call(
          (loaded, options, chosen) ->
              new Executor(
                  Native.createExecutor(loaded, options, chosen, lent),
                  new Object[] {program.handle.borrowed(), lent},
                  outputCount(),
                  reusesOutputs,
                  listener));
    }

    /** A benchmark of an executor with these options. */
    public Benchmark benchmark() {
      return new Benchmark(this);
    }

    /** A null value restores the default. */
    private Builder set(String name, @Nullable Object value) {
      if (value == null) {
        named.remove(name);
      } else {
        named.put(name, value.toString());
      }
      return this;
    }

    private byte[] encodeOptions() {
      ByteArrayOutputStream encoded = new ByteArrayOutputStream();
      for (Map.Entry<String, String> option : named.entrySet()) {
        for (String text : new String[] {option.getKey(), option.getValue()}) {
          byte[] bytes = Native.utf8(text);
          encoded.write(bytes, 0, bytes.length);
          encoded.write(0);
        }
      }
      return encoded.toByteArray();
    }

    private int outputCount() {
      for (MethodInfo info : program.getMethods()) {
        if (info.getName().equals(named.get("method"))) {
          return info.getOutputs().size();
        }
      }
      return program.getMethods().get(0).getOutputs().size();
    }

    <T> T call(Call<T> call) {
      Backend[] chosen = backends;
      long[] handles = new long[chosen.length];
      int acquired = 0;
      try {
        for (; acquired < chosen.length; ++acquired) {
          handles[acquired] = chosen[acquired].handle.acquire();
        }
        return program.handle.use(loaded -> call.apply(loaded, encodeOptions(), handles));
      } finally {
        while (acquired > 0) {
          chosen[--acquired].handle.release();
        }
      }
    }
  }

  private static final Image[] NO_FRAMES = {};

  private final Handle handle;
  private final AtomicBoolean isBusy = new AtomicBoolean();
  private final @Nullable ProgressListener listener;
  private final long[] described;
  private final boolean reusesOutputs;

  /** The latest run's outputs, if they are reused. */
  private final @Nullable Tensor[] outputs;

  private Executor(
      long address,
      @Nullable Object borrowed,
      int outputCount,
      boolean reusesOutputs,
      @Nullable ProgressListener listener) {
    this.reusesOutputs = reusesOutputs;
    this.listener = listener;
    handle = new Handle(this, "executor", address, Native::freeExecutor, borrowed);
    described = new long[outputCount * Arguments.NUMBERS];
    outputs = new Tensor[outputCount];
  }

  /**
   * Inputs are read in place. The outputs are new tensors and the caller's to keep, unless the
   * executor was built with {@link Builder#reuseOutputs}.
   */
  public List<Tensor> run(Input... inputs) {
    return run(inputs, NO_FRAMES, false, null);
  }

  /**
   * Outputs that are images are drawn straight into {@code frames}, in order. Their tensors have
   * only a height and a width. A frame that overlaps an input is refused, except that a {@link
   * ColorTable}'s program may draw an image over itself.
   */
  public List<Tensor> run(List<? extends Input> inputs, List<Image> frames) {
    return run(inputs.toArray(new Input[0]), frames.toArray(NO_FRAMES), false, null);
  }

  /**
   * Once {@code cancellation} is cancelled, this run soon throws {@link
   * LutraException.Code#CANCELLED}.
   */
  public List<Tensor> run(
      List<? extends Input> inputs, List<Image> frames, Cancellation cancellation) {
    Objects.requireNonNull(cancellation);
    return run(inputs.toArray(new Input[0]), frames.toArray(NO_FRAMES), false, cancellation);
  }

  /** Runs a method with one input and one image to draw. */
  public List<Tensor> draw(Input input, Image frame) {
    return run(new Input[] {input}, new Image[] {frame}, false, null);
  }

  /** Plans ahead of the first run, and gives the outputs' shapes with no data. */
  public List<Tensor> prepare(Input... inputs) {
    return run(inputs, NO_FRAMES, true, null);
  }

  /** Runs once, and times each step. */
  public List<StepTime> profile(List<? extends Input> inputs, List<Image> frames) {
    Input[] given = inputs.toArray(new Input[0]);
    try (Arguments arguments = Arguments.forRun(given, frames.toArray(NO_FRAMES))) {
      byte[] steps =
          exclusively(
              address ->
                  Native.profile(address, given.length, arguments.values, arguments.buffers));
      arguments.storeFrames();
      return new Records(steps).list(StepTime::new);
    }
  }

  /** Where each node runs now. A backend's failure or a new input size can change that. */
  public List<NodePlacement> placement() {
    return new Records(exclusively(Native::placement)).list(NodePlacement::new);
  }

  /** The memory of the current plan. {@link #prepare} makes a plan without touching its memory. */
  public MemoryUse memoryUse() {
    return new MemoryUse(new Records(exclusively(Native::memoryUse)));
  }

  /** Frees the arena, and lets go of any outputs that it reuses. The next run plans again. */
  public void releaseMemory() {
    exclusively(
        address -> {
          Native.releaseMemory(address);
          Arrays.fill(outputs, null);
          return this;
        });
  }

  /** Returns what the model carries from run to run to its first values. */
  public void resetState() {
    exclusively(
        address -> {
          Native.resetState(address);
          return this;
        });
  }

  /** The transform from the pixels that the model last saw to the picture of an image input. */
  public Transform toPicture(int input) {
    return new Transform(new Records(exclusively(address -> Native.toPicture(address, input))));
  }

  public int getThreads() {
    return handle.use(Native::threads);
  }

  /** A run in progress soon throws {@link LutraException.Code#CANCELLED}. Later ones work. */
  public void cancel() {
    long address = handle.tryAcquire();
    if (address != 0) {
      Native.cancel(address);
      handle.release();
    }
  }

  /** Closing cancels a run in progress, and does not wait for it. */
  @Override
  public void close() {
    cancel();
    handle.close();
  }

  private <T> T exclusively(LongFunction<T> call) {
    if (isBusy.getAndSet(true)) {
      throw new LutraException(LutraException.Code.BUSY, "the executor is busy on another thread");
    }
    try {
      return handle.use(call);
    } finally {
      isBusy.set(false);
    }
  }

  private List<Tensor> run(
      Input[] inputs, Image[] frames, boolean onlyPrepares, @Nullable Cancellation cancellation) {
    try (Arguments arguments = Arguments.forRun(inputs, frames)) {
      return exclusively(
          address -> {
            cancellably(
                cancellation,
                progress ->
                    Native.run(
                        address,
                        onlyPrepares,
                        inputs.length,
                        arguments.values,
                        arguments.buffers,
                        described,
                        progress));
            arguments.storeFrames();
            List<Tensor> results = new ArrayList<>(outputs.length);
            for (int index = 0; index < outputs.length; ++index) {
              results.add(output(index, onlyPrepares));
            }
            return Collections.unmodifiableList(results);
          });
    }
  }

  /** The caller has the executor to itself, so the cancellation can reach no other run. */
  private void cancellably(
      @Nullable Cancellation cancellation, Consumer<@Nullable ProgressListener> run) {
    if (cancellation == null) {
      run.accept(listener);
      return;
    }
    cancellation.attach(this);
    try {
      // The runtime forgets a cancel that comes just before it starts, and this listener does not.
      run.accept(
          done -> {
            cancellation.throwIfCancelled();
            if (listener != null) {
              listener.onProgress(done);
            }
          });
    } finally {
      cancellation.detach(this);
    }
  }

  private Tensor output(int index, boolean onlyShape) {
    int first = index * Arguments.NUMBERS;
    DType dtype = DType.of(described[first]);
    int start = first + Arguments.SHAPE;
    long[] shape =
        Arrays.copyOfRange(described, start, start + (int) described[first + Arguments.RANK]);
    if (onlyShape || dtype == DType.IMAGE) {
      return Tensor.shaped(dtype, shape);
    }
    Tensor tensor = outputs[index];
    if (tensor == null || !tensor.holds(dtype, shape)) {
      tensor = Tensor.allocate(dtype, shape);
    }
    if (reusesOutputs) {
      outputs[index] = tensor;
    }
    Native.copyOutput(described[first + Arguments.ADDRESS], tensor.data());
    return tensor;
  }
}
