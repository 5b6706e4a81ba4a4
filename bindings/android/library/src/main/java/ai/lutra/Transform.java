package ai.lutra;

/** Maps points between a model's input, a picture and a camera's buffer. */
public final class Transform {
  /** The x axis, the y axis and the origin. */
  private final double[] numbers = new double[6];

  Transform(Records records) {
    for (int index = 0; index < numbers.length; ++index) {
      numbers[index] = records.real();
    }
  }

  /** Gives x and y. They count from the top left corner of the top left pixel. */
  public float[] map(float x, float y) {
    return new float[] {
      (float) (numbers[4] + x * numbers[0] + y * numbers[2]),
      (float) (numbers[5] + x * numbers[1] + y * numbers[3])
    };
  }

  /** Gives left, top, right and bottom. */
  public float[] mapBox(float left, float top, float right, float bottom) {
    float[] a = map(left, top);
    float[] b = map(right, bottom);
    float[] c = map(left, bottom);
    float[] d = map(right, top);
    float[] box = new float[4];
    for (int axis = 0; axis < 2; axis++) {
      box[axis] = Math.min(Math.min(a[axis], b[axis]), Math.min(c[axis], d[axis]));
      box[axis + 2] = Math.max(Math.max(a[axis], b[axis]), Math.max(c[axis], d[axis]));
    }
    return box;
  }
}
