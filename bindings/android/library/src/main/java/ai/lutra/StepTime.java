package ai.lutra;

/** The time of a node, and those fused into it. */
public final class StepTime {
  public final String ops;
  public final String node;
  public final String kernel;
  public final double milliseconds;

  StepTime(Records records) {
    ops = records.text();
    node = records.text();
    kernel = records.text();
    milliseconds = records.real();
  }

  @Override
  public String toString() {
    return ops + " '" + node + "' by " + kernel + ": " + milliseconds + " ms";
  }
}
