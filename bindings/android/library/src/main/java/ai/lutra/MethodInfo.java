package ai.lutra;

import java.util.List;

/** What one method of a program takes and gives. */
public final class MethodInfo {
  /** Every shape from the least to the greatest. {@link Long#MAX_VALUE} is no bound. */
  public static final class ShapeRange {
    private final DType dtype;
    private final long[] min;
    private final long[] max;

    private ShapeRange(Records records) {
      dtype = DType.of(records.integer());
      min = records.integers((int) records.integer());
      max = records.integers(min.length);
    }

    public long[] getMin() {
      return min.clone();
    }

    public long[] getMax() {
      return max.clone();
    }
  }

  /** An input accepts any shape in one of its ranges. */
  public static final class InputInfo {
    private final String name;
    private final List<ShapeRange> shapes;

    private InputInfo(Records records) {
      name = records.text();
      shapes = records.list(ShapeRange::new);
    }

    public String getName() {
      return name;
    }

    public DType getDtype() {
      return shapes.get(0).dtype;
    }

    public List<ShapeRange> getShapes() {
      return shapes;
    }
  }

  private final String name;
  private final List<InputInfo> inputs;
  private final List<String> outputs;

  MethodInfo(Records records) {
    name = records.text();
    inputs = records.list(InputInfo::new);
    outputs = records.list(Records::text);
  }

  public String getName() {
    return name;
  }

  public List<InputInfo> getInputs() {
    return inputs;
  }

  public List<String> getOutputs() {
    return outputs;
  }
}
