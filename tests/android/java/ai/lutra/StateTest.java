package ai.lutra;

import static org.junit.Assert.assertArrayEquals;

import org.junit.Test;

public final class StateTest {
  @Test
  public void lastsUntilItIsReset() {
    Tensor step = Tensor.of(new float[] {1, 2}, 2);
    try (Executor total = Program.load(Fixtures.file("total.lutra")).executor().build()) {
      total.run(step);
      assertArrayEquals(new float[] {2, 4}, total.run(step).get(0).toFloatArray(), 0);
      total.resetState();
      assertArrayEquals(new float[] {1, 2}, total.run(step).get(0).toFloatArray(), 0);
    }
  }
}
