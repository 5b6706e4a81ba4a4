package ai.lutra;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;

/** Noise, as a camera holds it: padded rows, V and U interleaved, and no padding after the last. */
final class CameraFrame {
  static final int WIDTH = 37;
  static final int HEIGHT = 21;
  static final int STRIDE = 64;

  final ByteBuffer y = noise((HEIGHT - 1) * STRIDE + WIDTH);
  private final ByteBuffer chroma = noise(HEIGHT / 2 * STRIDE + WIDTH + 1);
  final ByteBuffer v = chroma.duplicate().limit(chroma.capacity() - 1).slice();
  final ByteBuffer u = chroma.duplicate().position(1).slice();

  private static ByteBuffer noise(int size) {
    byte[] bytes = new byte[size];
    new Random(size).nextBytes(bytes);
    return ByteBuffer.allocateDirect(size).put(bytes).flip();
  }

  Image image() {
    return Image.yuv420(
        new Image.Plane(y, STRIDE, 1),
        new Image.Plane(u, STRIDE, 2),
        new Image.Plane(v, STRIDE, 2),
        WIDTH,
        HEIGHT);
  }

  /** Red, green and blue, by BT.601 in full range. */
  double[] colorAt(int column, int row) {
    int at = row / 2 * STRIDE + column / 2 * 2;
    double luma = y.get(row * STRIDE + column) & 255;
    double blue = (u.get(at) & 255) - 128;
    double red = (v.get(at) & 255) - 128;
    double[] color = {
      luma + 1.402 * red, luma - 0.344136 * blue - 0.714136 * red, luma + 1.772 * blue
    };
    return Arrays.stream(color).map(level -> Math.max(0, Math.min(level, 255))).toArray();
  }
}
